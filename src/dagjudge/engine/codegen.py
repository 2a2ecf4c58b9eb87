"""Turns an expression that can never wait into one Python function, which gives only its value.

The function covers the ordinary path. On any exception the caller evaluates the expression
itself, which defines the language and words the error. So code here has to be right only where
it returns.

The source is made of the templates below and of made-up names such as `k3` and `v1`. Every
value, key and name from a rule file is reached through such a name, and never becomes source.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from functools import cache
from types import SimpleNamespace
from typing import Any

from dagjudge.engine import expressions as core
from dagjudge.engine import forms, paths
from dagjudge.engine.calls import Aggregate, CallExpression
from dagjudge.engine.operators import ORDERINGS, as_truth
from dagjudge.engine.scope import Expression, Said, Scope
from dagjudge.engine.stops import finish
from dagjudge.functions.interface import Explained

Code = Callable[..., Any]
"""It takes the node's scope, and then the value of each variable."""


def compiled(expression: Expression, variables: tuple[str, ...] = ()) -> Code:
    """The function of an expression that calls only built-in functions and never waits."""
    if (code := expression.compiled.get(variables)) is None:
        writer = _Writer(variables, notes_sayings=not variables)
        code = expression.compiled[variables] = writer.function(writer.value(expression))
    return code


def compiled_loop(loop: core.Loop) -> Code:
    """The function that gives the items which meet the conditions, each as a tuple of its parts."""
    if (code := loop.over.compiled.get("loop")) is None:
        writer = _Writer((), notes_sayings=False)
        clause = writer.clause(loop)
        parts = "".join(f"{writer.variables[name]}, " for name in loop.variables)
        code = loop.over.compiled["loop"] = writer.function(f"[({parts}) {clause}]")
    return code


class _Writer:
    def __init__(self, variables: Sequence[str], *, notes_sayings: bool) -> None:
        self.names: dict[str, Any] = {"__builtins__": {}, **_helpers()}
        self.parameters = [f"p{number}" for number in range(len(variables))]
        self.variables = dict(zip(variables, self.parameters, strict=True))
        self.notes_sayings = notes_sayings
        self.reads = 0
        """How often the code so far reads something that differs from case to case."""
        self.reads_metric = False
        """Whether it reads a parameter or a node, and so more than the case."""

    def function(self, body: str) -> Code:
        source = f"lambda {', '.join(['s', *self.parameters])}: {body}"
        code: Code = eval(compile(source, "<rule>", "eval"), self.names)
        return code

    def name(self, value: Any, letter: str = "k") -> str:
        name = f"{letter}{len(self.names)}"
        self.names[name] = value
        return name

    def value(self, expression: Expression) -> str:
        code = self.optional(expression)
        return f"present({code})" if _may_be_missing(expression) else code

    def values(self, expressions: Sequence[Expression]) -> str:
        return "".join(f"{self.value(expression)}, " for expression in expressions)

    def truth(self, expression: Expression) -> str:
        is_truth = isinstance(expression, core.Comparison | core.Search | core.Not | paths.Exists)
        return self.value(expression) if is_truth else f"truth({self.value(expression)}, '')"

    def optional(self, expression: Expression) -> str:
        """Code that gives None for a missing path. What is the same for all cases is done now."""
        if isinstance(expression, core.Constant):
            return self.name(expression.value)
        reads = self.reads
        code = self._read(expression) or self._computed(expression)
        if self.reads == reads:
            with suppress(Exception):
                scope = SimpleNamespace(notes=[], steps=0)
                value = self.function(code)(scope, *[None] * len(self.parameters))
                return code if scope.notes else self.name(value)
            self.reads += 1
        return code

    def clause(self, loop: core.Loop) -> str:
        """The loop as part of a comprehension. Its variables stay in reach afterwards."""
        items = f"items(s, {self.value(loop.over)}, {self.name(loop)})"
        own = [self.name(None, "v") for _ in loop.variables]
        self.variables = self.variables | dict(zip(loop.variables, own, strict=True))
        conditions = "".join(f" if {self.truth(condition)}" for condition in loop.conditions)
        return f"for {', '.join(own)} in {items}{conditions}"

    def _read(self, e: Expression) -> str | None:
        """The code of an expression that reads the case, a variable or a node."""
        match e:
            case paths.Variable():
                code = self.variables[e.name]
            case paths.Parameter():
                code = f"s.walk.arguments[{self.name(e.name)}]"
            case paths.Field():
                code = f"{self.name(operator.attrgetter(e.name))}(s.walk.case)"
            case paths.WholeCase():
                code = "s.walk.case"
            case paths.NodeRead():
                code = f"finish({self.name(e)}.evaluate(s))"
            case forms.Neighbours():
                code = f"{self.name(e.of)}(s.walk, {self.values((e.item, *e.ends))})"
            case forms.EarlierCalls():
                code = f"{self.name(e.of)}(s.walk, {self.values((e.call, *e.tools))})"
            case forms.Image():
                code = f"{self.name(e.of)}(s.walk, {self.value(e.source)})"
            case _:
                return None
        self.reads += 1
        self.reads_metric |= isinstance(e, paths.Parameter | paths.NodeRead)
        return code

    def _computed(self, e: Expression) -> str:
        match e:
            case paths.LetRead():
                return self._let(e)
            case paths.Item():
                owner, key = self.optional(e.owner), self.value(e.keys[0])
                return f"item({owner}, {key}, {self.name(e)})"
            case paths.Slice():
                return f"{self.name(e.take)}({self.values((e.owner, *e.keys))})"
            case paths.Exists():
                return f"exists({self.optional(e.path)})"
            case core.Template():
                return f"{self.name(e.joined)}([{self.values(e.parts)}])"
            case core.ListOf():
                return f"[{self.values(e.items)}]"
            case core.Comprehension():
                return f"[{self._looped(e, self.value)}]"
            case core.MapOf():
                return f"{self.name(e.of)}({self.value(e.entries)})"
            case core.Not():
                return f"(not {self.truth(e.operand)})"
            case core.Arithmetic():
                return f"{self.name(e.of)}({self.values(e.operands)})"
            case core.Comparison():
                return f"{self.name(_comparer(e))}({self.values(e.operands)})"
            case core.Search(items=core.Comprehension() as items):
                return f"{'any' if e.stop_at else 'all'}({self._looped(items, self.truth)})"
            case core.Search(items=core.ListOf() as items):
                word, last = (" or ", "False") if e.stop_at else (" and ", "True")
                return f"({word.join([*map(self.truth, items.items), last])})"
            case core.Conditional():
                condition, then = self.truth(e.condition), self.value(e.then)
                return f"({then} if {condition} else {self.value(e.otherwise)})"
            case CallExpression():
                return self._call(e)
            case Aggregate():
                function = self.name(e.function.implementation)
                return f"bare({function}(some({self.value(e.values)})))"
        raise NotImplementedError(type(e).__name__)

    def _looped(self, e: core.Comprehension, write: Callable[[Expression], str]) -> str:
        outer, self.notes_sayings = (self.variables, self.notes_sayings), False
        clauses = " ".join([self.clause(loop) for loop in e.loops])
        code = f"{write(e.item)} {clauses}"
        self.variables, self.notes_sayings = outer
        return code

    def _call(self, e: CallExpression) -> str:
        arguments = [self.value(argument) for argument in e.arguments]
        for position, demand in e.demands:
            if not demand.admits_as_it_is(self.names.get(arguments[position])):
                arguments[position] = f"{self.name(demand.admit)}({arguments[position]}, '')"
        for position, name in enumerate(e.names, len(arguments) - len(e.names)):
            arguments[position] = f"**{{{self.name(name)}: {arguments[position]}}}"
        code = f"{self.name(e.function.implementation)}({', '.join(arguments)})"
        code = f"charged(s, {code})" if e.function.name == "range" else code
        return f"noted(s, {code})" if self.notes_sayings else f"bare({code})"

    def _let(self, e: paths.LetRead) -> str:
        given = dict(sorted(zip(e.parameters, e.arguments, strict=True), key=lambda pair: pair[0]))
        if "let" not in e.body.compiled:
            writer = _Writer(list(given), notes_sayings=False)
            code = writer.function(writer.optional(e.body))
            e.body.compiled["let"] = code, writer.reads, writer.reads_metric
        body, reads, reads_metric = e.body.compiled["let"]
        self.reads += reads
        self.reads_metric |= reads_metric
        if len(given) == 1 and not reads_metric:
            return f"of_call(s, {self.name(body)}, {self.values(e.arguments)})"
        if e.is_remembered and reads:
            known = "s.walk.known" if e.reads_unit else "s.walk.shared"
            return f"remembered(s, {known}, {self.name(body)})"
        return f"{self.name(body)}(step(s), {self.values(list(given.values()))})"


def _may_be_missing(expression: Expression) -> bool:
    """Whether None stands for "missing" in its code. For any other, null is a value."""
    while isinstance(expression, paths.LetRead):
        expression = expression.body
    return isinstance(expression, paths.Field | paths.Item)


def _comparer(comparison: core.Comparison) -> Callable[[Any, Any], bool]:
    """Whole numbers and plain texts need none of the rounding and checking that others get."""
    symbol, careful = comparison.symbol, comparison.holds
    direct = {"==": operator.eq, "!=": operator.ne, **ORDERINGS}.get(symbol)
    if direct is None:
        return careful
    takes_text = symbol not in ORDERINGS

    def compare(left: Any, right: Any) -> Any:
        kind = type(left)
        if kind is type(right) and (
            kind is int or (takes_text and kind is str and left.isascii() and right.isascii())
        ):
            return direct(left, right)
        return careful(left, right)

    return compare


def _present(value: Any) -> Any:
    if value is None:
        raise LookupError
    return value


def _some(value: Any) -> list[Any]:
    return _present(list(value) or None) if isinstance(value, list | tuple) else [value]


def _step(scope: Scope, steps: int = 1) -> Scope:
    """It counts at least what the expression itself would, so the limit is never overlooked."""
    scope.steps += steps
    if scope.steps >= core.MAX_ITERATIONS:
        raise OverflowError
    return scope


def _items(scope: Scope, value: Any, loop: core.Loop) -> Sequence[Any]:
    items = value if type(value) is list else loop.listed(value)
    _step(scope, len(items))
    if len(loop.variables) > 1 and not all(isinstance(item, list | tuple) for item in items):
        raise TypeError
    return items


def _charged(scope: Scope, numbers: list[int]) -> list[int]:
    _step(scope, len(numbers))
    return numbers


def _remembered(scope: Scope, known: dict[Any, Any], body: Code) -> Any:
    if body not in known:
        known[body] = body(scope)
    return known[body]


def _bare(value: Any) -> Any:
    return value.value if type(value) is Explained else value


def _noted(scope: Scope, value: Any) -> Any:
    if type(value) is not Explained:
        return value
    scope.notes.append(Said(value.reason))
    return value.value


@cache
def _helpers() -> Mapping[str, Any]:
    from dagjudge.model.case import ToolCall, Turn  # Pydantic stays out of `dagjudge check`.

    records: Mapping[type, Collection[str]] = {
        ToolCall: {"result", *ToolCall.model_fields},
        Turn: set(Turn.model_fields),
    }

    def item(owner: Any, key: Any, path: paths.Item) -> Any:
        if type(key) is str:
            if type(owner) is dict:
                if (value := owner.get(key)) is not None or key.isascii():
                    return value
            elif key in records.get(type(owner), ()):
                return getattr(owner, key)
        try:
            return path.take(owner, key)
        except paths.Missing:
            return None

    def of_call(scope: Scope, body: Code, call: Any) -> Any:
        """What a `let` makes of one call is the same for all the metrics of a case."""
        if type(call) is not ToolCall:
            return body(_step(scope), call)
        known, key = scope.walk.timeline.known, (body, id(call))
        if key not in known:
            before = scope.steps
            # The entry keeps the call alive, so that no other can get its id.
            known[key] = body(_step(scope), call), scope.steps - before, call
        else:
            _step(scope, known[key][1])
        return known[key][0]

    return {
        "of_call": of_call,
        "any": any,
        "all": all,
        "truth": as_truth,
        "finish": finish,
        "item": item,
        "present": _present,
        "some": _some,
        "step": _step,
        "items": _items,
        "remembered": _remembered,
        "charged": _charged,
        "bare": _bare,
        "noted": _noted,
        "exists": lambda value: value is not None,
    }
