"""The steps of tuning: score, blame, search on one part of the labels, and test on the other."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from difflib import unified_diff
from pathlib import Path
from typing import Any

from dagjudge.analysis.findings import Finding, Message, Table, span
from dagjudge.analysis.label_file import Labels
from dagjudge.analysis.label_matching import LabelSet
from dagjudge.analysis.stats import LEVEL
from dagjudge.api.evaluate import scoring_of
from dagjudge.api.rules import Rules, config_of, main_metrics, module_of, open_rules, rule_of
from dagjudge.blocking import block
from dagjudge.compiler.library import compile_source
from dagjudge.engine.graph import BoundMetric
from dagjudge.errors import DagjudgeError, listed
from dagjudge.files import read_text, rewrite
from dagjudge.judges.protocol import JudgeUnavailable
from dagjudge.language.source import Source
from dagjudge.model.result import Result
from dagjudge.model.values import brief, composed, counted
from dagjudge.readers.rows import given_case
from dagjudge.running.options import ScorerOptions
from dagjudge.running.scoring import Scoring
from dagjudge.tools.tuning import wording
from dagjudge.tools.tuning.candidates import Candidate, Recording, TuningContext
from dagjudge.tools.tuning.fitting import fit_numbers, least_loss
from dagjudge.tools.tuning.holdout import (
    FEWEST_GROUPS,
    Errors,
    Part,
    divided,
    gain_p,
    labelled_cases,
    skill_p,
)
from dagjudge.tools.tuning.wording import Blame, find_blame

_WRITER = "(writer)"
_NODES_TRIED = 2
_NOT_FOR_TUNING = {"threshold", "deadline", "merge", "batch", "batch_dir", "on_step", "on_call"}


def tune(
    rules: Rules | str | os.PathLike[str],
    cases: Any,
    labels: Labels,
    **options: Any,
) -> Proposal:
    """Look for a version of a metric that agrees better with labels. It writes no file.

    It chooses on half of the labels, and proposes a change only if the other half confirms it.

    Args:
        rules: A rule file, or its compiled rules.
        cases: Any source of cases with their outputs, or a run. Only the labelled ones are judged.
        labels: A labels file, or its rows.
        metric: The one to tune, if the file has several.
        group: The path that says which cases belong together, and so stay in the same half.
        positive: The label that means a pass, if not yes.
        writer: The judge that rewords questions, if not the default judge.
        mapping, list_separator, encoding: How to read the cases, as for `evaluate`.
        judge, judges, base_url, timeout, concurrency, cache, offline: As for `Scorer`.
        max_requests, max_cost: The budget, which includes judging the labelled cases once.
    """
    return block(atune(rules, cases, labels, **options))


async def atune(
    rules: Rules | str | os.PathLike[str],
    cases: Any,
    labels: Labels,
    **options: Any,
) -> Proposal:
    """`tune`, in the caller's event loop."""
    rest: dict[str, Any] = dict(options)
    for name in rest.keys() & _NOT_FOR_TUNING:
        raise TypeError(f"`tune` has no option `{name}`.")
    metric, group, positive, writer = (
        rest.pop(n, None) for n in ("metric", "group", "positive", "writer")
    )
    reading = {name: rest.pop(name, None) for name in ("mapping", "list_separator", "encoding")}
    rules, label_set = rules if isinstance(rules, Rules) else open_rules(rules), LabelSet.of(labels)
    chosen = rules[_chosen(rules, metric, label_set)]
    if writer:
        rest["judges"] = {**(rest.get("judges") or {}), _WRITER: writer}
    scoring, rule = scoring_of(chosen, ScorerOptions.of(rest)), rule_of(chosen)
    scoring.judges.budget.gives_up = True
    if writer:
        scoring.judges(_WRITER)  # An unknown name is refused before anything is spent.
    context = TuningContext(rule, _functions(rules, rule), Recording(scoring.judges))
    labelled = list(labelled_cases(cases, label_set, reading, context.note))
    async with scoring.judges:
        try:
            seen, held = await divided(context, labelled, label_set, group, positive)
        except JudgeUnavailable as error:
            raise JudgeUnavailable(f"Not every labelled case could be judged. {error}") from None
        context.cases, context.held_back = seen.cases, len(held.cases)
        context.requests_a_case = max(
            1, sum(len(r.calls) for r in seen.results) / (len(seen.cases) or 1)
        )
        start = context.candidate(rule, seen.results, {})
        proposal = await _proposal(context, start, held, scoring, _WRITER if writer else None)
    return replace(proposal, requests=scoring.judges.budget.requests)


def _chosen(rules: Rules, metric: str | None, labels: LabelSet) -> str:
    if module_of(rules) is None:
        raise DagjudgeError(
            "`tune` edits a rule file of your own. Write a metric that has "
            "`use NAME: std.METRIC`, or copy the one that `dagjudge show METRIC` prints."
        )
    if metric is not None:
        return composed(metric)
    names = labels.metrics(rules) or [rule.name for rule in main_metrics(rules)]
    if len(names) != 1:
        choice = f": {listed(names or rules, 'or')}" if rules else ""
        raise DagjudgeError(f"Name the metric to tune with `metric` or `-m`{choice}.")
    return names[0]


def _functions(rules: Rules, rule: BoundMetric) -> dict[str, Any]:
    """The users' Python functions that the file was compiled with."""
    module = module_of(rules)
    assert module
    parts = (part for own in module.metrics.values() if own for part in (own, *own.used()))
    used = {f.name: f.implementation for part in parts for f in part.functions if not f.built_in}
    return config_of(rule.definition.source).marked_functions() | used


async def _proposal(
    context: TuningContext, start: Candidate, held: Part, scoring: Scoring, writer: str | None
) -> Proposal:
    if not context.compiled(start.source):
        raise DagjudgeError("The rule file no longer compiles. Was a file that it imports changed?")
    blame = await find_blame(context, start)
    nothing = Proposal(
        metric=context.rule.name,
        verdict="Nothing to propose: no change mends enough of the mistakes.",
        original=start.source,
        text=start.source.text,
        changes=(),
        blame=blame,
        before=Errors.of(*held),
        after=None,
        chosen_on=len(context.cases),
        p_value=None,
        requests=0,
        notes=context.notes,
    )
    if (groups := len({one.group for one in held.cases})) < FEWEST_GROUPS:
        why = f"only {groups} can be held back, and a test needs at least {FEWEST_GROUPS}"
        return replace(
            nothing, verdict=f"Nothing to propose: of the labelled cases or groups, {why}."
        )
    fitted = await fit_numbers(context, start)
    best = await _reworked(context, start, fitted, blame, scoring, writer)
    if not best.changes:
        return nothing
    cases = [one.case for one in held.cases]
    try:
        results = await context.results(best.rule, cases, ask=True)
    except JudgeUnavailable as error:
        context.note(f"The best rule could not be tested, so only numbers were changed. {error}")
        best, results = fitted, await context.results(fitted.rule, cases, ask=False)
    return await _tested(context, best, results, held, nothing) if best.changes else nothing


async def _reworked(
    context: TuningContext,
    start: Candidate,
    fitted: Candidate,
    blame: list[Blame],
    scoring: Scoring,
    writer: str | None,
) -> Candidate:
    """With new questions and examples, if that beats `fitted`, in which only numbers changed.

    It starts from the rule as written, since fitted numbers may only hide a bad question.
    """
    best = start
    if blame and blame[0].kind == "use":
        context.note(f"What `{blame[0].node}` uses is not changed. Tune that metric itself.")

    def worth(candidate: Candidate) -> float:
        return least_loss(context, candidate)

    def can_pay() -> bool:
        return min(fitted.mistakes, best.mistakes) > context.price_of_a_change

    try:
        for node in [one for one in blame if one.kind in wording.KINDS][:_NODES_TRIED]:
            if can_pay():
                found = [
                    one async for one in wording.reworded(context, best, node, scoring, writer)
                ]
                best = min([best, *found], key=worth)
            if can_pay():
                found = [one async for one in wording.with_examples(context, best, node)]
                best = min([best, *found], key=worth)
    except JudgeUnavailable as error:
        context.note(f"The search ended early. {error}")
    if best is start:
        return fitted
    return min([fitted, await fit_numbers(context, best)], key=context.loss)


async def _tested(
    context: TuningContext, best: Candidate, results: list[Result], held: Part, nothing: Proposal
) -> Proposal:
    """The gain is real if there are fewer mistakes, and not only by luck or by leaning one way."""
    after, gain = Errors.of(held.cases, results), gain_p(held.cases, held.results, results)
    tested = replace(nothing, after=after, p_value=max(gain, skill_p(held.cases, results)))
    counts = (
        f"gets {after.wrong:,} of {counted(after.cases, 'held-back case')} wrong, "
        f"against {nothing.before.wrong:,} before"
    )
    if gain >= LEVEL:
        more = ", which could be chance. More labels may show a gain" * (gain < 1)
        return replace(tested, verdict=f"Nothing to propose: the best rule tried {counts}{more}.")
    if (tested.p_value or 0) >= LEVEL:
        why = "but it may only lean to the commoner label: it is not clearly better than chance"
        return replace(tested, verdict=f"Nothing to propose: the best rule tried {counts}, {why}.")
    if broken := await _failing_tests(context, best.source) - await _failing_tests(
        context, nothing.original
    ):
        context.note(
            f"These tests in the file would fail: {', '.join(map(brief, sorted(broken)))}."
        )
    return replace(
        tested,
        verdict=f"The gain is real: the proposed rule {counts} (p = {tested.p_value:.2g}).",
        text=best.source.text,
        changes=list(best.changes.values()),
    )


async def _failing_tests(context: TuningContext, source: Source) -> set[str]:
    module, _ = compile_source(source, context.functions)
    return {test.title for test in module.tests if (await test.run(given_case)).problems}


@dataclass(frozen=True, kw_only=True)
class Proposal:
    """True if there is a better rule. `str()` of it says why, or why not."""

    metric: str
    verdict: str
    original: Source = field(repr=False)
    text: str = field(repr=False)
    """Of the whole rule file. It is the old text if nothing is proposed."""
    changes: Sequence[str]
    """A sentence for each."""
    blame: Sequence[Blame]
    """The nodes behind the old rule's mistakes, the likeliest first."""
    before: Errors
    """Of the old rule, on the labels that were held back."""
    after: Errors | None
    """Of the best rule that was found, proposed or not. None if none was found."""
    chosen_on: int
    """How many other labels the search could see."""
    p_value: float | None
    requests: int
    notes: Sequence[str]

    def __bool__(self) -> bool:
        return bool(self.changes)

    def __str__(self) -> str:
        return self.verdict

    @property
    def diff(self) -> str:
        """In the unified format. Empty if nothing is proposed."""
        old, new = (text.removesuffix("\n").split("\n") for text in (self.original.text, self.text))
        name = self.original.name
        return "".join(f"{line}\n" for line in unified_diff(old, new, name, name, lineterm=""))

    def write(self) -> None:
        """Put the new text in the rule file. It refuses if the file was edited in the meantime."""
        path = Path(self.original.name)
        if not self:
            raise DagjudgeError(f"There is nothing to write. {self.verdict}")
        if not path.is_file():
            raise DagjudgeError("These rules came from no file. The new ones are in `text`.")
        if Source("", read_text(path)).text != self.original.text:
            raise DagjudgeError(f"{path} has changed since it was read, so it was not written.")
        rewrite(path, self.text)

    def findings(self) -> list[Finding]:
        """The blame, the mistakes before and after, the changes and the notes, for a report."""
        found: list[Finding] = []
        if self.blame:
            rows = [(blame.node, blame.kind, blame.mends, blame.alone) for blame in self.blame]
            note = f"What another answer could mend, on {self.chosen_on:,} labels to choose by."
            found.append(
                Table(
                    "Nodes to blame",
                    ("Node", "Kind", "Mistakes", "Only here"),
                    rows,
                    note=note,
                )
            )
        rules = {"As written": self.before, "Proposed" if self else "Best tried": self.after}
        errors = [
            (name, e.cases, e.wrong, e.rate, span(e.interval)) for name, e in rules.items() if e
        ]
        columns = ("Rule", "Cases", "Wrong", "Share", "95% interval")
        found.append(Table("On the labels that were held back", columns, errors))
        sections = {"Changes": self.changes, "Notes": self.notes}
        return found + [
            Message(title, "\n".join(lines)) for title, lines in sections.items() if lines
        ]
