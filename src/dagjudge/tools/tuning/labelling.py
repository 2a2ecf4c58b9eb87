"""Finds the labelled cases, scores them as the rule stands, and divides them in two."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from dagjudge.analysis.fields import absence, left_out
from dagjudge.analysis.groups import grouping
from dagjudge.analysis.labels.matching import EXAMPLE, LabelSet
from dagjudge.analysis.labels.truths import truths_of
from dagjudge.analysis.sources import as_run, is_run
from dagjudge.errors import DagjudgeError, suggest
from dagjudge.model.case_result import CaseResult
from dagjudge.model.result import Result
from dagjudge.model.run import Run
from dagjudge.model.summary import Summary
from dagjudge.model.values import composed
from dagjudge.readers.case import Case
from dagjudge.readers.dataset import read_cases
from dagjudge.running.store.digests import metric_record
from dagjudge.tools.tuning.candidates import Bench, LabelledCase
from dagjudge.tools.tuning.holdout import is_held_back


class Part(NamedTuple):
    cases: list[LabelledCase]
    results: list[Result]
    """Of the rule as it was written."""


def labelled_cases(
    source: Any, labels: LabelSet, reading: Mapping[str, Any], note: Callable[[str], None]
) -> Iterator[Case]:
    """Of a run, or of any source of cases. The others are not kept."""
    ids = {row.id for row in labels.rows}
    rows: Iterable[Any]
    if is_run(source):
        rows = (judged.case.replace(id=judged.id) for judged in as_run(source).cases if judged.case)
    else:
        rows = read_cases(source, **reading, warn=note)
    for row in rows:
        if composed((row.id or "").strip()) in ids:
            if not isinstance(row, Case):
                raise DagjudgeError(row.message)
            yield row


async def divided(
    bench: Bench,
    cases: list[Case],
    labels: LabelSet,
    group: str | None,
    positive: Any,
) -> tuple[Part, Part]:
    """The part to choose on, and the part to hold back."""
    rule, name = bench.rule, bench.rule.name
    results = await bench.results(rule, cases, ask=True)
    judged = [
        CaseResult(n, case.id or "", case, {name: result})
        for n, (case, result) in enumerate(zip(cases, results, strict=True))
    ]
    run = Run(cases=judged, summary=Summary.of(judged), metrics={name: metric_record(rule)})
    matches = labels.match(run, name)
    matches.require_some(name)
    errors = [result.reason for result in results if result.error]
    if not run.summary.metrics[name].scored:
        raise DagjudgeError(
            f"`{name}` scored no labelled case. {(errors or [results[0].reason])[0]}"
        )
    truths, aside = truths_of(matches, name, positive), matches.aside
    answers: dict[int, dict[str, Any]] = defaultdict(dict)
    for node in labels.nodes(name):
        if node.partition(".")[0] not in rule.definition.nodes:
            hint = suggest(node, rule.definition.nodes)
            bench.note(f"Some labels are for a node `{node}`, which `{name}` lacks. {hint}".strip())
        for position, match in labels.match(run, name, node).by_position.items():
            answers[position][node] = match.label.label
    groups = list(map(grouping(run, group) or (lambda case: composed(case.id)), judged))
    # A case that was picked, or that the rule shows, would bias the test, as would its group.
    seen = {groups[position] for position in aside}
    parts, causes = (Part([], []), Part([], [])), []
    for n, truth in truths.items():
        causes.append(absence(judged[n], name) or (EXAMPLE if aside.get(n) == EXAMPLE else None))
        if not causes[-1]:
            part = parts[is_held_back(groups[n]) and groups[n] not in seen]
            note = matches.by_position[n].label.note
            part.cases.append(LabelledCase(cases[n], truth, groups[n], note, answers[n]))
            part.results.append(results[n])
    if any(causes):
        bench.note(
            f"Tuned with {left_out(causes)}" + (f" The first error: {errors[0]}" if errors else "")
        )
    if unused := matches.note(with_aside=False):
        bench.note(unused)
    return parts
