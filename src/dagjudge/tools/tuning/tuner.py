"""The steps of tuning: score, blame, search on one part of the labels, and test on the other."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from difflib import unified_diff
from itertools import product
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
from dagjudge.running.options import FilePath, ScorerOptions
from dagjudge.tools.tuning import holdout, wording
from dagjudge.tools.tuning.candidates import Candidate, TuningContext
from dagjudge.tools.tuning.fitting import fit_numbers, least_loss
from dagjudge.tools.tuning.holdout import Errors, Part
from dagjudge.tools.tuning.wording import Blame

_WRITER = "(writer)"
_NODES_TRIED = 2
_ONLY_FOR_TUNING = ("metric", "group", "positive", "writer")
_NOT_FOR_TUNING = {"threshold", "deadline", "merge", "batch", "batch_dir", "on_step", "on_call"}


def tune(rules: Rules | FilePath, cases: Any, labels: Labels, **options: Any) -> Proposal:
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


async def atune(rules: Rules | FilePath, cases: Any, labels: Labels, **options: Any) -> Proposal:
    """`tune`, in the caller's event loop."""
    for name in options.keys() & _NOT_FOR_TUNING:
        raise TypeError(f"`tune` has no option `{name}`.")
    metric, group, positive, writer = (options.pop(name, None) for name in _ONLY_FOR_TUNING)
    reading = {name: options.pop(name, None) for name in ("mapping", "list_separator", "encoding")}
    rules, label_set = rules if isinstance(rules, Rules) else open_rules(rules), LabelSet.of(labels)
    chosen = rules[_chosen(rules, metric, label_set)]
    if writer:
        options["judges"] = {**(options.get("judges") or {}), _WRITER: writer}
    judges, rule = scoring_of(chosen, ScorerOptions.of(options)).judges, rule_of(chosen)
    judges.budget.gives_up = True
    if writer:
        judges(_WRITER)  # An unknown name is refused before anything is spent.
    context = TuningContext(rule, _functions(rules, rule), judges, _WRITER if writer else None)
    labelled = list(holdout.labelled_cases(cases, label_set, reading, context.note))
    async with judges:
        try:
            seen, held = await holdout.divided(context, labelled, label_set, group, positive)
        except JudgeUnavailable as error:
            raise JudgeUnavailable(f"Not every labelled case could be judged. {error}") from None
        context.cases, context.held_back = seen.cases, len(held.cases)
        calls = sum(len(result.calls) for result in seen.results)
        context.requests_a_case = max(1, calls / (len(seen.cases) or 1))
        proposal = await _proposal(context, context.candidate(rule, seen.results, {}), held)
    return replace(proposal, requests=judges.budget.requests)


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


async def _proposal(context: TuningContext, start: Candidate, held: Part) -> Proposal:
    if not context.compiled(start.source):
        raise DagjudgeError("The rule file no longer compiles. Was a file that it imports changed?")
    blame = await wording.find_blame(context, start)
    nothing = Proposal(
        metric=context.rule.name,
        verdict="Nothing to propose: no change mends enough of the mistakes.",
        original=start.source,
        text=start.source.text,
        blame=blame,
        before=Errors.of(*held),
        chosen_on=len(context.cases),
        notes=context.notes,
    )
    if (groups := len({one.group for one in held.cases})) < holdout.FEWEST_GROUPS:
        why = f"only {groups} can be held back, and a test needs at least {holdout.FEWEST_GROUPS}"
        verdict = f"Nothing to propose: of the labelled cases or groups, {why}."
        return replace(nothing, verdict=verdict)
    fitted = await fit_numbers(context, start)
    best = await _reworked(context, start, fitted, blame)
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
    context: TuningContext, start: Candidate, fitted: Candidate, blame: list[Blame]
) -> Candidate:
    """With new questions and examples, if that beats `fitted`, in which only numbers changed.

    It starts from the rule as written, since fitted numbers may only hide a bad question.
    """
    best = start
    if blame and blame[0].kind == "use":
        context.note(f"What `{blame[0].node}` uses is not changed. Tune that metric itself.")
    nodes = [one for one in blame if one.kind in wording.KINDS][:_NODES_TRIED]
    for node, edits_of in product(nodes, (wording.reworded, wording.with_examples)):
        if min(fitted.mistakes, (base := best).mistakes) <= context.price_of_a_change:
            break
        try:
            for edit in await edits_of(context, base, node):
                wording.require_budget(context)
                found = await context.trial(edit, base, ask=True) or best
                best = min(best, found, key=lambda one: least_loss(context, one))
        except wording.NotTried as why:
            context.note(str(why))
        except JudgeUnavailable as error:
            context.note(f"The search ended early. {error}")
            break
    if best is start:
        return fitted
    return min([fitted, await fit_numbers(context, best)], key=context.loss)


async def _tested(
    context: TuningContext, best: Candidate, results: list[Result], held: Part, nothing: Proposal
) -> Proposal:
    """The gain is real if there are fewer mistakes, and not only by luck or by leaning one way."""
    after, gain = Errors.of(held.cases, results), holdout.gain_p(*held, results)
    p_value = max(gain, holdout.skill_p(held.cases, results))
    tested = replace(nothing, after=after, p_value=p_value)
    counts = (
        f"gets {after.wrong:,} of {counted(after.cases, 'held-back case')} wrong, "
        f"against {nothing.before.wrong:,} before"
    )
    if gain >= LEVEL:
        more = ", which could be chance. More labels may show a gain" * (gain < 1)
        return replace(tested, verdict=f"Nothing to propose: the best rule tried {counts}{more}.")
    if p_value >= LEVEL:
        why = "but it may only lean to the commoner label: it is not clearly better than chance"
        return replace(tested, verdict=f"Nothing to propose: the best rule tried {counts}, {why}.")
    old, new = [await _failing_tests(context, rule) for rule in (nothing.original, best.source)]
    if broken := ", ".join(map(brief, sorted(new - old))):
        context.note(f"These tests in the file would fail: {broken}.")
    verdict = f"The gain is real: the proposed rule {counts} (p = {p_value:.2g})."
    return replace(tested, verdict=verdict, text=best.source.text, changes=[*best.changes.values()])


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
    changes: Sequence[str] = ()
    """A sentence for each."""
    blame: Sequence[Blame]
    """The nodes behind the old rule's mistakes, the likeliest first."""
    before: Errors
    """Of the old rule, on the labels that were held back."""
    after: Errors | None = None
    """Of the best rule that was found, proposed or not. None if none was found."""
    chosen_on: int
    """How many other labels the search could see."""
    p_value: float | None = None
    requests: int = 0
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
            columns = ("Node", "Kind", "Mistakes", "Only here")
            found.append(Table("Nodes to blame", columns, rows, note=note))
        rules = {"As written": self.before, "Proposed" if self else "Best tried": self.after}
        errors = [
            (name, e.cases, e.wrong, e.rate, span(e.interval)) for name, e in rules.items() if e
        ]
        heads = ("Rule", "Cases", "Wrong", "Share", "95% interval")
        found.append(Table("On the labels that were held back", heads, errors))
        sections = {"Changes": self.changes, "Notes": self.notes}
        return found + [Message(name, "\n".join(said)) for name, said in sections.items() if said]
