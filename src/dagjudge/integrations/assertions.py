"""A metric as an assertion, for any test runner."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from textwrap import indent
from typing import TYPE_CHECKING, Any

from dagjudge.errors import DagjudgeError
from dagjudge.integrations import running_tests
from dagjudge.model.result import Result, own_steps
from dagjudge.model.values import as_text, brief, printable

if TYPE_CHECKING:
    from dagjudge.api.rules import Metric
    from dagjudge.judges.base import Judge
    from dagjudge.readers.case import Case


def assert_passes(
    metric: Metric,
    case: Case | Mapping[str, Any] | None = None,
    /,
    *,
    judge: Judge | str | None = None,
    judges: Mapping[str, Judge | str] | None = None,
    **fields: Any,
) -> Result:
    """Measure the case, and return the result if it passes or the metric does not apply.

    A low score and a label alone raise AssertionError. A case that could not be judged raises
    DagjudgeError, so that nothing which expects a failure can take it for one. In pytest, a test
    in which no assertion applied is reported as skipped.
    """
    from dagjudge.api.rules import rule_of
    from dagjudge.running.scoring import as_case
    from dagjudge.running.tool_names import ToolNames

    __tracebackhide__ = True
    names, case = ToolNames([rule_of(metric)]), as_case(case, fields)
    names.see(case)
    if slips := names.misspelt():
        raise DagjudgeError(printable(slips[0]))
    result = metric.measure(case, judge=judge, judges=judges)
    is_skipped = result.status == "skipped"
    for skips in running_tests:
        skips.append(printable(f"`{metric.name}`: {result.reason}") if is_skipped else None)
    raise_if_error(metric.name, result)
    if result.passed or is_skipped:
        return result
    if result.score is None:
        outcome = f"gave only the label {brief(result.label)}, which neither passes nor fails"
    else:
        label = f" ({brief(result.label)})" if result.label else ""
        outcome = f"failed: its score {as_text(result.score)}{label} is below "
        outcome += as_text(metric.threshold)
    raise AssertionError(f"`{printable(metric.name)}` {outcome}.\n{account_of(result)}")


def raise_if_error(name: str, result: Result) -> None:
    __tracebackhide__ = True
    if result.error:
        error = DagjudgeError(printable(f"`{name}` could not be judged. {result.error}"))
        error.add_note(_path_of(result))
        if result.error.detail:
            error.add_note(printable(result.error.detail))
        raise error


def account_of(result: Result) -> str:
    """The path, the places and the reason, each under its title."""
    places = f"places: {printable(', '.join(map(str, result.places)))}\n" if result.places else ""
    return (
        f"{_path_of(result)}\n{places}reason: {indent(printable(result.reason), ' ' * 8).lstrip()}"
    )


def _path_of(result: Result) -> str:
    # Under `on`, a node may take both branches. Then neither is named.
    pairs = {(step.node, step.branch) for step in own_steps(result.steps) if step.branch}
    times = Counter(node for node, _ in pairs)
    taken = {node: f" [{branch}]" for node, branch in pairs if times[node] == 1}
    return printable("path:   " + " -> ".join(name + taken.get(name, "") for name in result.path))
