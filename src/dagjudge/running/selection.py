"""Which metrics a case gets, and what their results are called."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from dagjudge.compiler.library import STANDARD
from dagjudge.config import Config
from dagjudge.engine.graph import BoundMetric, Definition
from dagjudge.errors import DagjudgeError, suggest
from dagjudge.judges.registry import JudgeRegistry
from dagjudge.model.case import MetricCall
from dagjudge.model.result import Failure, Result
from dagjudge.model.run import MetricRecord
from dagjudge.readers.case import Case
from dagjudge.running.store.digests import metric_record

Chosen = dict[str, BoundMetric | Result]
"""By result name. A metric that cannot run is there as its error, never left out."""


@dataclass(frozen=True)
class MetricSet:
    """The metrics to run, those that a case may name for itself, and their configuration."""

    chosen: Sequence[BoundMetric]
    catalog: Mapping[str, BoundMetric]
    config: Config


def find_rule(
    call: MetricCall, own: Mapping[str, BoundMetric], places: Sequence[Any] = ()
) -> BoundMetric:
    """The user's metric of that name or else the standard one, with the call's arguments."""
    standard = call.metric.removeprefix("std.")
    if call.metric in own:
        rule = own[call.metric]
    elif standard in STANDARD:
        rule = BoundMetric.of(STANDARD[standard])
    else:
        hint = suggest(call.metric, {*own, *STANDARD}) or "`dagjudge list` shows the standard ones."
        raise DagjudgeError(f"There is no metric named `{call.metric}`. {hint}")
    by_place = dict(zip(rule.definition.parameters, places, strict=False))
    if len(by_place) < len(places) or by_place.keys() & call.arguments.keys():
        raise DagjudgeError(f"`{call.metric}` is given too many arguments.")
    rule = rule.bind(**by_place, **call.arguments)
    return rule.renamed(call.name) if call.name else rule


class Selection:
    """The metrics of one run. Each is checked against the judges before it is first chosen."""

    def __init__(self, metrics: MetricSet, threshold: float | None, judges: JudgeRegistry) -> None:
        self.catalog, self.threshold, self.judges = metrics.catalog, threshold, judges
        self.common: Chosen = {}
        """Those that every case gets."""
        self.metrics_by_name: dict[str, BoundMetric] = {}
        """The metric behind each result's name so far."""
        self._records: dict[str, MetricRecord] = {}
        self._has_dataset_calls = False
        for rule in metrics.chosen:
            rule.require_arguments()
            self._prepare(self._add(self.common, rule.name, rule), self.common)

    def set_dataset_calls(self, calls: Iterable[MetricCall]) -> None:
        """Once, though each variant of a task reads the dataset again."""
        for call in () if self._has_dataset_calls else calls:
            self._prepare(self._add_call(self.common, call), self.common)
        self._has_dataset_calls = True

    def for_case(self, case: Case) -> Chosen:
        if not case.metrics:
            return self.common
        chosen = dict(self.common)
        for call in case.metrics:
            name = self._add_call(chosen, call)
            try:
                self._prepare(name, chosen)
            except DagjudgeError as error:
                chosen[name] = Result.of_failure(Failure("", str(error)))
        return chosen

    @property
    def rules(self) -> list[BoundMetric]:
        """The metrics that have been chosen so far."""
        return list(self.metrics_by_name.values())

    def definitions(self) -> list[Definition]:
        """Those of the metrics so far, and of all that they use."""
        own = [rule.definition for rule in self.rules]
        return [part for definition in own for part in (definition, *definition.used())]

    def records(self) -> dict[str, MetricRecord]:
        """What a run keeps of each metric so far."""
        for name in [name for name in list(self.metrics_by_name) if name not in self._records]:
            self._records[name] = metric_record(self.metrics_by_name[name])
        return dict(self._records)

    def _add_call(self, chosen: Chosen, call: MetricCall) -> str:
        try:
            rule = find_rule(call, self.catalog)
            rule.require_arguments()
        except DagjudgeError as error:
            unknown = Result.of_failure(Failure("", str(error)))
            return self._add(chosen, call.name or call.metric, unknown)
        return self._add(chosen, rule.name, rule)

    def _add(self, chosen: Chosen, name: str, item: BoundMetric | Result) -> str:
        """Gives the result's name, which gets a number if it is taken."""
        free, number = name, 1
        while free in chosen:
            number += 1
            free = f"{name}_{number}"
        if isinstance(item, BoundMetric) and self.threshold is not None:
            item = item.with_threshold(self.threshold)
        chosen[free] = item
        return free

    def _prepare(self, name: str, chosen: Chosen) -> None:
        if isinstance(rule := chosen[name], BoundMetric):
            self.judges.prepare(rule.definition.judges, rule.name)
            self.metrics_by_name.setdefault(name, rule)
