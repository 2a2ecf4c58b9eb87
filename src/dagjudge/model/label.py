"""A label: what someone says that the result for one case should be."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

RANDOM = "random"


@dataclass(frozen=True, slots=True)
class Label:
    """What the result for one case should be.

    Args:
        id: The case's id.
        label: Yes or no, a grade or a class. None takes an earlier label back.
        metric: The metric that it is for. Without it, the label is for any metric.
        node: With it, the label is the right answer of this node, and not of the metric.
        note: Why. `tune` uses it in examples and to reword a question.
        drawn: How the case was chosen. Anything but "random" keeps it out of the estimates.
        digest: What `output_digest` gave for the case. The label then holds for no other output,
            and follows its case if the id is a row number and the rows move.
    """

    id: str
    label: Any
    _: KW_ONLY
    metric: str | None = None
    node: str | None = None
    note: str = ""
    drawn: str = RANDOM
    digest: str | None = None
