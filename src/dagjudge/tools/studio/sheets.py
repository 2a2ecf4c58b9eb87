"""The results that the page is showing."""

from collections import OrderedDict
from dataclasses import dataclass, field

from dagjudge.engine.graph import BoundMetric
from dagjudge.errors import DagjudgeError
from dagjudge.model.case_result import CaseResult
from dagjudge.model.result import Result, named_steps

_KEPT_SHEETS = 4


@dataclass
class Sheet:
    """The results of one version of one metric, by the number of their case."""

    rule: BoundMetric
    scored: dict[int, CaseResult] = field(default_factory=dict)

    def judged(self) -> list[CaseResult]:
        """In the order of the cases, without those that wait for the judge."""
        rows = (self.scored[index] for index in sorted(self.scored))
        return [row for row in rows if not is_pending(result_of(row))]


class Sheets:
    """The last few, so that undoing an edit brings its results straight back."""

    def __init__(self) -> None:
        self._sheets: OrderedDict[str, Sheet] = OrderedDict()

    def open(self, key: str, rule: BoundMetric) -> Sheet:
        self._sheets[key] = sheet = self._sheets.pop(key, None) or Sheet(rule)
        if len(self._sheets) > _KEPT_SHEETS:
            self._sheets.popitem(last=False)
        return sheet

    def __getitem__(self, key: str) -> Sheet:
        if key not in self._sheets:
            raise DagjudgeError("These results are out of date. Reload the page.")
        return self._sheets[key]


def result_of(row: CaseResult) -> Result:
    (result,) = row.results.values()
    return result


def is_pending(result: Result) -> bool:
    """It needs an answer that the judge has not been asked for."""
    erred = (part for part in (result, *result.reported.values()) if part.error)
    steps = (step for part in erred for _, step in named_steps(part.steps))
    return any(step.error and step.error.kind == "not_asked" for step in steps)
