"""A run: its cases with their results, and what is needed to explain them without the rules."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from dagjudge.errors import DagjudgeError, suggest
from dagjudge.model.case_result import CaseResult
from dagjudge.model.notebook import notebook_html
from dagjudge.model.result import Result
from dagjudge.model.summary import Summary
from dagjudge.model.values import plain

if TYPE_CHECKING:
    import networkx as nx

    from dagjudge.model.case import MetricCall

LIVE = "watched calls"
"""The `dataset` of a run that holds live results."""


@dataclass(frozen=True)
class MetricRecord:
    """The metric behind a result's name. For cases' own metrics, as the first case called it."""

    metric: str
    threshold: float
    arguments: dict[str, Any]
    digest: str
    """Of its nodes, the metrics it uses and its Python functions; not of comments or layout."""
    sources: dict[str, str] = field(repr=False)
    """The text of each rule file that it needs, its own first."""
    graph: nx.DiGraph[str] = field(repr=False, compare=False)


@dataclass(kw_only=True)
class Run:
    cases: list[CaseResult] = field(default_factory=list, repr=False)
    """In the order of the input."""
    summary: Summary = field(default_factory=Summary)
    metrics: dict[str, MetricRecord] = field(default_factory=dict, repr=False)
    dataset: str = ""
    judges: list[str] = field(default_factory=list)
    task: str | None = None
    started: str = ""
    stopped: str | None = None
    """Why not every case was judged, if that is so."""
    report_evaluators: list[MetricCall] = field(default_factory=list, repr=False)
    """Those that the dataset asks for."""
    id: str = ""
    tags: dict[str, str] = field(default_factory=dict)
    commit: str | None = None
    """The git commit of the project, with `-dirty` after it if files differed from it."""
    variant: dict[str, Any] = field(default_factory=dict)
    """The keyword arguments that the task was given."""
    repeat: int = 1

    @property
    def is_live(self) -> bool:
        """Whether it holds a service's results. Such a run has no end, and is never stopped."""
        return self.dataset == LIVE

    @property
    def passed(self) -> bool:
        """Whether the run is whole, no case failed or erred, and one passed or had no units."""
        summary = self.summary
        has_pass = summary.passed > 0 or summary.had_nothing_to_judge
        return has_pass and not (self.stopped or summary.failed or summary.errors)

    def __bool__(self) -> bool:
        return self.passed

    def _repr_html_(self) -> str | None:
        return notebook_html(self)

    def case(self, id: str) -> CaseResult:
        found = [case for case in self.cases if case.id == id]
        if len(found) > 1:
            raise DagjudgeError(f"{len(found)} cases of the run have the id `{id}`.")
        if not found:
            hint = suggest(id, (case.id for case in self.cases))
            raise DagjudgeError(f"The run has no case `{id}`. {hint}")
        return found[0]

    def rows(self) -> list[dict[str, Any]]:
        """A row for each result of each case, with the same keys: `DataFrame(run.rows())`.

        A case without results still has a row. Metadata is spread over `metadata.KEY` columns.
        """
        rows = [row for case in self.cases for row in case_rows(case)]
        blank = dict.fromkeys(key for row in rows for key in row)
        return [blank | row for row in rows]


def case_rows(case: CaseResult) -> Iterator[dict[str, Any]]:
    fields = {n: plain(getattr(case.case, n, None)) for n in ("input", "output", "expected_output")}
    if case.case and case.case.metadata:
        fields |= _flat("metadata", plain(case.case.metadata))
    nothing = Result(status="error" if case.problem else "skipped", reason=case.problem or "")
    results: list[tuple[str | None, Result]] = [*case.all_results()] or [(None, nothing)]
    for name, result in results:
        parts = ("status", "score", "passed", "label", "value", "reason")
        own = {part: getattr(result, part) for part in parts}
        where = {"path": " > ".join(result.path), "places": "; ".join(map(str, result.places))}
        attempt = {"attempt": case.attempt} if case.attempt else {}
        yield {"id": case.id, **attempt, "metric": name, **own, **where, **fields}


def _flat(name: str, value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        return {name: value}
    return {k: v for key, item in value.items() for k, v in _flat(f"{name}.{key}", item).items()}


class RunStopped(DagjudgeError):
    """A judge is unavailable or a budget is spent. `run` holds the cases that were finished."""

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.run = run

    def __str__(self) -> str:
        return self.run.stopped or ""
