"""Decides whether an agent's tool calls may run, by the metrics that have `on`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, is_dataclass, replace
from functools import lru_cache
from time import monotonic
from typing import Any, Literal

from dagjudge.engine import forms, paths
from dagjudge.engine.graph import BoundMetric, Definition
from dagjudge.engine.scope import Expression
from dagjudge.engine.stops import settle, values_of
from dagjudge.engine.timeline import tool_matcher
from dagjudge.errors import DagjudgeError, sentence
from dagjudge.language import syntax
from dagjudge.model.case import CaseError, ToolCall
from dagjudge.model.case_result import CaseResult
from dagjudge.model.result import Result
from dagjudge.model.values import as_text, plain, printable
from dagjudge.nodes.use import Use
from dagjudge.readers.case import Case
from dagjudge.readers.proposals import read_proposal
from dagjudge.running.scoring import Scoring, as_case
from dagjudge.running.selection import Chosen
from dagjudge.running.tool_names import ToolNames

OnError = Literal["block", "allow"]

_AGENT_SEES = frozenset({"turns", "tools_called", "tools", "input"})
_AFTER_THE_CALL = ("result", "output", "failed")
_MEND_IT = "Do not repeat the call as it is. Correct it, or tell the user why it cannot be done."
_GIVE_UP = "If an argument is at fault, correct it. Otherwise tell the user that it cannot be done."


@dataclass(frozen=True, slots=True)
class Blocked:
    """One reason why one call may not run."""

    call: ToolCall | None
    """None if the conversation could not be read."""
    metric: str | None
    label: str | None
    """The requirement that did not hold, or the verdict's label. None for an error."""
    message: str
    """For the agent, as the result of this call."""
    is_error: bool = False
    """The call could not be checked."""


@dataclass(frozen=True, slots=True)
class Decision:
    """Whether the proposed calls may run. It is true only if all of them may."""

    blocked: Sequence[Blocked] = ()
    errors: Sequence[str] = ()
    """What could not be checked. With `on_error="allow"`, this is the only sign of it."""
    results: Sequence[CaseResult] = field(default=(), repr=False)
    """For each call that a metric covers, the results of the metrics that ran."""

    @property
    def allowed(self) -> bool:
        return not self.blocked

    def __bool__(self) -> bool:
        return self.allowed

    @property
    def message(self) -> str:
        """What to hand to the agent as the tool's result. It is empty if the calls may run."""
        return "\n".join(dict.fromkeys(each.message for each in self.blocked))


class Guard:
    """The metrics of a Scoring that have `on`, each known to need nothing from after its call."""

    def __init__(self, scoring: Scoring) -> None:
        self._scoring = scoring
        self.rules = _guarding_rules(scoring)
        self._covers = {n: tool_matcher(rule.definition.tools) for n, rule in self.rules.items()}
        self.waits = any(rule.definition.waits for rule in self.rules.values())
        self._meant = lru_cache(maxsize=64)(ToolNames(self.rules.values()).meant_among)

    async def decide(
        self, turns: Any, call: Any, on_error: OnError, more: Mapping[str, Any]
    ) -> Decision:
        """`more` holds other fields of the case, such as `metadata`."""
        if on_error not in ("block", "allow"):
            raise DagjudgeError(f'`on_error` is "block" or "allow", not {on_error!r}.')
        started = monotonic()
        try:
            case, proposed = read_proposal(as_case(None, {**more, "turns": turns}), turns, call)
        except CaseError as error:
            return undecided(f"The conversation could not be read: {error}", on_error)
        if case.tools and (slips := self._slips(tuple(case.tools), proposed)):
            return undecided(slips[0], on_error)
        covered = [(each, rules) for each in proposed if (rules := self._rules_for(each))]
        if unread := [each.name for each, _ in covered if each.arguments is None]:
            return undecided(f"The arguments of `{unread[0]}` are not given.", on_error)
        if not covered:
            return Decision()
        jobs = (self._judge(case, each, rules, on_error, started) for each, rules in covered)
        results = values_of(await settle(jobs, concurrently=self.waits))
        blocked, errors = [], []
        for (each, rules), judged in zip(covered, results, strict=True):
            for name, result in judged.results.items():
                if result.passed is False:
                    blocked.append(_breach(each, name, result, rules[name].definition))
                elif result.error:
                    errors.append(f"{name}: {result.error}")
                    if on_error == "block":
                        cause = _without_secrets(result.error.cause, case, rules[name].definition)
                        blocked.append(_unchecked(each, name, cause))
        return Decision(blocked, errors, results)

    def _slips(self, declared: tuple[str, ...], proposed: Sequence[ToolCall]) -> list[str]:
        """The misspelt names in the rules that would let one of these calls through."""
        meant = self._meant(declared)
        return [meant[call.name] for call in proposed if call.name in meant]

    def _rules_for(self, call: ToolCall) -> dict[str, BoundMetric]:
        return {name: rule for name, rule in self.rules.items() if self._covers[name](call.name)}

    async def _judge(
        self,
        case: Case,
        call: ToolCall,
        rules: Mapping[str, BoundMetric],
        on_error: OnError,
        started: float,
    ) -> CaseResult:
        """The metrics that ask no judge run first. A call that they block costs no request."""

        def score(chosen: Chosen) -> Any:
            return self._scoring.score(case, chosen, spent=monotonic() - started, proposed=[call])

        free: Chosen = {name: rule for name, rule in rules.items() if not rule.definition.waits}
        first: CaseResult = await score(free)
        stops = ("failed", "error") if on_error == "block" else ("failed",)
        if len(free) == len(rules) or first.outcome in stops:
            return first
        rest: CaseResult = await score({n: rule for n, rule in rules.items() if n not in free})
        return replace(rest, results={**first.results, **rest.results})


def undecided(problem: str, on_error: OnError = "block") -> Decision:
    """The decision where no metric could run."""
    blocked = [_unchecked(None, None, problem)] if on_error == "block" else []
    return Decision(blocked, [problem], [CaseResult(0, "1", None, {}, problem)])


def _breach(call: ToolCall, name: str, result: Result, metric: Definition) -> Blocked:
    policies = dict.fromkeys(cause.policy for cause in result.causes if cause.policy)
    # The values of other fields, such as an expected PIN, are not the agent's to know.
    told = [c for c in result.causes if metric.reads <= _AGENT_SEES or _has_words(metric, c.node)]
    details = dict.fromkeys(" ".join(cause.detail.split("\n")) for cause in told)
    policy = " ".join(policies) or f"`{result.label or name}`."
    parts = f"Error: `{call.name}` was not run, because of this rule: {policy}", *details, _MEND_IT
    return Blocked(call, name, result.label, printable(" ".join(filter(None, parts))))


def _has_words(metric: Definition, name: str) -> bool:
    """Whether the rule's author wrote the reason that a node gives."""
    if not (node := metric.nodes.get(name)):
        return False
    ends = node.written, *(branch.written.target for branch in node.routing.everything())
    return not node.judged and any(isinstance(end, syntax.Node) and end.reason for end in ends)


def _without_secrets(cause: str, case: Case, metric: Definition) -> str:
    """An error's cause, unless it quotes a value that the agent has not seen."""
    pending = [plain(getattr(case, field)) for field in metric.reads - _AGENT_SEES]
    while pending:
        if isinstance(value := pending.pop(), dict | list):
            pending += value.values() if isinstance(value, dict) else value
        elif value and re.search(rf"(?<!\w){re.escape(as_text(value)[:20])}", cause):
            return f"The rule `{metric.name}` gave an error."
    return cause


def _unchecked(call: ToolCall | None, metric: str | None, cause: str) -> Blocked:
    what = f"`{call.name}`" if call else "The call"
    message = f"Error: {what} was not run, because it could not be checked. {sentence(cause)}"
    return Blocked(call, metric, None, printable(f"{message} {_GIVE_UP}"), is_error=True)


def _guarding_rules(scoring: Scoring) -> dict[str, BoundMetric]:
    """Those with `on`, also where another metric of their file uses them."""
    chosen = scoring.metrics.metrics_by_name
    rules = {name: rule for name, rule in chosen.items() if rule.definition.tools}
    inside = {
        used for rule in rules.values() for used in (rule.definition, *rule.definition.used())
    }
    catalog = {rule.definition: rule for rule in scoring.metrics.catalog.values()}
    for outer in chosen.values():
        for used in (used for used in outer.definition.used() if used.tools and used not in inside):
            if not (rule := catalog.get(used)) or _is_altered(used, outer):
                raise DagjudgeError(
                    f"`{outer.name}` has no `on`, so it cannot guard, but it uses `{used.name}`, "
                    "which has. Give the Scorer that metric itself, bound to its arguments."
                )
            rules[rule.name] = rule
    if not rules:
        names = ", ".join(f"`{name}`" for name in chosen) or "these rules"
        raise DagjudgeError(
            f'A guard needs a metric with `on "TOOL"`, and there is none in {names}.'
        )
    for name, rule in rules.items():
        if read := next(_later_reads(rule.definition, {"call"}), None):
            raise DagjudgeError(
                f"`{name}` cannot guard, because it reads `{read.text}`, which is known only after "
                "the call has run. Give the Scorer the other metrics, without it."
            )
    return rules


def _is_altered(used: Definition, outer: BoundMetric) -> bool:
    """Whether a metric could decide otherwise inside `outer` than it does by itself."""
    users = outer.definition, *outer.definition.used()
    kinds = (node.kind for user in users for node in user.nodes.values())
    uses = [kind for kind in kinds if isinstance(kind, Use) and kind.metric is used]
    has_other_mark = used.has_partial_scores and outer.threshold != used.threshold
    has_other_judge = bool(used.judges and not used.judge and outer.definition.judge)
    return has_other_mark or has_other_judge or any(use.arguments or use.fields for use in uses)


def _later_reads(metric: Definition, call_names: set[str]) -> Iterator[Expression]:
    """The expressions that read what follows the call, which has these parameters' names."""
    for node in metric.nodes.values():
        yield from _later_reads_in((node.kind, node.routing), call_names, set(), set())
        if isinstance(use := node.kind, Use) and use.metric:
            given = use.arguments.items()
            names = {name for name, value in given if _is_the_call(value, call_names, set())}
            yield from _later_reads(use.metric, names | ({"call"} if use.metric.tools else set()))


def _later_reads_in(
    part: object, parameters: set[str], variables: set[str], seen: set[object]
) -> Iterator[Expression]:
    subject = None
    if isinstance(part, forms.Neighbours) and part.are_later:
        subject = part.item
    elif isinstance(part, paths.Item) and part.keys[0].constant() in _AFTER_THE_CALL:
        subject = part.owner
    if subject and isinstance(part, Expression) and _is_the_call(subject, parameters, variables):
        yield part
    inner: Sequence[object] = ()
    if isinstance(part, paths.LetRead):
        inner, own = part.arguments, _call_variables(part, parameters, variables)
        if (key := (id(part.body), frozenset(own))) not in seen:
            seen.add(key)
            yield from _later_reads_in(part.body, parameters, own, seen)
    elif isinstance(part, tuple | Mapping):
        inner = list(part.values() if isinstance(part, Mapping) else part)
    elif is_dataclass(part) and not isinstance(part, Definition):
        inner = [getattr(part, each.name) for each in fields(part) if each.compare]
    for each in inner:
        yield from _later_reads_in(each, parameters, variables, seen)


def _is_the_call(expression: Expression, parameters: set[str], variables: set[str]) -> bool:
    if isinstance(expression, paths.LetRead):
        own = _call_variables(expression, parameters, variables)
        return _is_the_call(expression.body, parameters, own)
    if isinstance(expression, paths.Parameter):
        return expression.name in parameters
    return isinstance(expression, paths.Variable) and expression.name in variables


def _call_variables(let: paths.LetRead, parameters: set[str], variables: set[str]) -> set[str]:
    """The parameters of a `let` that are given the call."""
    given = zip(let.parameters, let.arguments, strict=True)
    return {name for name, value in given if _is_the_call(value, parameters, variables)}
