"""Which metrics a case gets, and what their results are called."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from dagjudge.compiler.library import STANDARD
from dagjudge.config import Config
from dagjudge.engine.graph import BoundMetric
from dagjudge.errors import DagjudgeError, suggest
from dagjudge.model.case import MetricCall
from dagjudge.model.result import Failure, Result
from dagjudge.readers.case import Case

Chosen = dict[str, BoundMetric | Result]
"""By result name. A metric that cannot run is there as its error, never left out."""


@dataclass(frozen=True)
class Lineup:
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


@dataclass
class Selection:
    own: Mapping[str, BoundMetric]
    """Those that a dataset or a case may name, beside the standard ones."""
    threshold: float | None = None
    common: Chosen = field(default_factory=dict)
    _has_dataset_calls: bool = False

    def add_rules(self, rules: Iterable[BoundMetric]) -> None:
        for rule in rules:
            rule.require_arguments()
            self._add(self.common, rule.name, rule)

    def set_dataset_calls(self, calls: Iterable[MetricCall]) -> None:
        """Once, though each variant of a task reads the dataset again."""
        if not self._has_dataset_calls:
            self._has_dataset_calls = True
            self.add_calls(calls, self.common)

    def add_calls(self, calls: Iterable[MetricCall], into: Chosen) -> None:
        for call in calls:
            try:
                rule = find_rule(call, self.own)
                rule.require_arguments()
                self._add(into, rule.name, rule)
            except DagjudgeError as error:
                self._add(
                    into, call.name or call.metric, Result.of_failure(Failure("", str(error)))
                )

    def for_case(self, case: Case) -> Chosen:
        if not case.metrics:
            return self.common
        chosen = dict(self.common)
        self.add_calls(case.metrics, chosen)
        return chosen

    def _add(self, chosen: Chosen, name: str, item: BoundMetric | Result) -> None:
        free, number = name, 1
        while free in chosen:
            number += 1
            free = f"{name}_{number}"
        if isinstance(item, BoundMetric) and self.threshold is not None:
            item = item.with_threshold(self.threshold)
        chosen[free] = item
