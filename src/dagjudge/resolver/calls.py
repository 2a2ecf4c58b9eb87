"""Checks calls of functions, and the two sides of operators."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from dagjudge.engine import expressions, paths, types
from dagjudge.engine.calls import Aggregate, CallExpression, Function, Signature
from dagjudge.engine.expressions import INVALID, Comparison, Items, Search
from dagjudge.engine.forms import FORMS, EarlierCalls, Image, Neighbours
from dagjudge.engine.operators import ARITHMETIC, READ_TIME, is_date
from dagjudge.engine.paths import LetRead
from dagjudge.engine.scope import VARIES, Expression
from dagjudge.engine.stops import Failed
from dagjudge.engine.types import NOTHING, NUMBER, NUMERIC, TEXT, TEXTUAL, TRUTH
from dagjudge.errors import suggest
from dagjudge.functions import CONSTANT_CHECKS
from dagjudge.language import syntax
from dagjudge.language.source import SourceRange
from dagjudge.resolver.base import Resolver
from dagjudge.resolver.names import match_arguments

_OTHER_NAMES = {
    "len": "count",
    "length": "count",
    "avg": "mean",
    "average": "mean",
    "str": "text",
    "strip": "trim",
    "int": "number",
    "float": "number",
}
_JOINABLE = TEXT, types.LIST, types.MAP
_OVER_VALUES = ("mean", "min", "max", "sum", "any", "all")


def resolve_call(resolver: Resolver, written: syntax.Call) -> Expression:
    callee, reporter = written.callee, resolver.reporter
    if isinstance(callee, syntax.Attribute) and (
        home := resolver.imported_let(callee, functions=True)
    ):
        return home.read(callee.name, written, resolver)
    if resolver.is_lost_in_import(callee):
        return INVALID
    if not isinstance(callee, syntax.Name):
        hint = "Write `lower(output)`, not `output.lower()`. A metric is run by a `use` node."
        reporter.error("not-callable", callee.span, "Only a function can be called.", hint)
        return INVALID
    if resolver.lets and (home := resolver.lets.home_of(callee.text, functions=True)):
        return home.read(callee, written, resolver)
    if callee.text in FORMS and callee.text not in resolver.functions:
        reporter.refer(callee, "function")
        return _form(resolver, callee.text, written)
    if not (function := find_function(resolver, callee)):
        for argument in written.arguments:
            resolver.resolve(argument.value)
        return INVALID
    is_unnamed = written.arguments and not any(argument.name for argument in written.arguments)
    if function.built_in and function.name in _OVER_VALUES and is_unnamed:
        return _over_values(resolver, function, written)
    parameters = match_arguments(function.name, function.signature, written, reporter)
    arguments = [resolver.resolve(argument.value) for argument in written.arguments]
    if parameters is None:
        return INVALID
    if function.built_in and (fused := _fused(function, arguments)):
        return fused
    demands = []
    for position, (parameter, value) in enumerate(zip(parameters, arguments, strict=True)):
        if function.built_in:
            _check_argument(resolver, function, parameter, value, written.arguments[position].span)
        if demand := function.demand(parameter):
            demands.append((position, demand))
    names = tuple(argument.name.text for argument in written.arguments if argument.name)
    gives = _type_given(function, arguments)
    return CallExpression(
        function, tuple(arguments), names, tuple(demands), tuple(parameters), type=gives
    )


def _type_given(function: Function, arguments: Sequence[Expression]) -> types.Type:
    if function.built_in and function.name in ("first", "last") and arguments:
        item = arguments[0].type.item or types.ANY
        return replace(item, kinds=item.kinds | types.NULL.kinds)
    return function.gives


def _fused(function: Function, arguments: Sequence[Expression]) -> Expression | None:
    """`dialogue` or `calls` of `before(…)` or `after(…)`, as one look into the case's index."""
    match function.name, arguments:
        case "dialogue" | "calls" as series, [Neighbours(series="turns", ends=()) as turns]:
            return replace(turns, series=series, type=function.gives)
    return None


def find_function(resolver: Resolver, name: syntax.Name) -> Function | None:
    resolver.reporter.refer(name, "function")
    if function := resolver.functions.get(name.text):
        resolver.needs.functions[name.text] = function
        resolver.needs.waits += function.waits
        return function
    lets = resolver.lets.names(functions=True) if resolver.lets else []
    hint = suggest(_OTHER_NAMES.get(name.text, name.text), [*resolver.functions, *FORMS, *lets])
    hint = hint or "Pass your own in `functions=[…]`, or name its module in the configuration."
    message = f"There is no function named `{name.text}`."
    resolver.reporter.error("unknown-function", name.span, message, hint)
    return None


def _check_argument(
    resolver: Resolver, function: Function, parameter: str, value: Expression, span: SourceRange
) -> None:
    demand = function.demand(parameter)
    if demand and not value.type.may_be(demand.type):
        resolver.require(value, demand.type, span, f"It is the `{parameter}` of `{function.name}`.")
    elif value.type.kinds and (constant := value.constant()) is not VARIES:
        try:
            if demand:
                demand.admit(constant, parameter)
            if check := CONSTANT_CHECKS.get((function.name, parameter)):
                check(constant)
        except Failed as failed:
            resolver.reporter.error("bad-value", span, failed.cause)
        except ValueError as error:
            resolver.reporter.error("bad-value", span, str(error))


def _form(resolver: Resolver, name: str, written: syntax.Call) -> Expression:
    if name in ("answered", "earlier"):
        return _earlier_calls(resolver, name, written)
    only = (FORMS[name][0],)
    if match_arguments(name, Signature(only, only, only), written, resolver.reporter) is None:
        return INVALID
    if name == "exists":
        return _exists(resolver, written)
    argument = resolver.resolve(written.arguments[0].value)
    if name == "image":
        return Image(argument, type=types.KEYED)
    turns = resolver.field("turns")
    return Neighbours(argument, turns, are_later=name == "after", type=turns.type)


def _earlier_calls(resolver: Resolver, name: str, written: syntax.Call) -> Expression:
    signature = Signature(("call",), (), ("call",), any_places=True)
    if match_arguments(name, signature, written, resolver.reporter) is None:
        return INVALID
    first, *others = (argument.value for argument in written.arguments)
    hint = f'The call comes first, as in `{name}(call, "get_order")`.'
    call = resolver.resolve(first, types.KEYED, hint)
    tools = tuple(resolver.resolve(tool, TEXTUAL) for tool in others)
    resolver.needs.tools |= {text for tool in tools if isinstance(text := tool.constant(), str)}
    return EarlierCalls(call, tools, name == "answered", type=types.FIELDS["tools_called"])


def _exists(resolver: Resolver, written: syntax.Call) -> Expression:
    with resolver.conditionally():
        root = path = resolver.resolve(written.arguments[0].value)
    while isinstance(root, paths.Part | LetRead):
        root = root.owner if isinstance(root, paths.Part) else root.body
    if isinstance(root, paths.Field):
        resolver.needs.guarded.add(root.name)
    elif root is path and root.type.kinds and root.constant() is not VARIES:
        message, hint = "A plain value always exists.", "Write the path without quotes."
        resolver.reporter.error("bad-value", written.arguments[0].span, message, hint)
    elif root is path and isinstance(path, expressions.Comprehension | EarlierCalls):
        message, hint = "A list exists even if it is empty.", "Write `not is_empty(…)`."
        resolver.reporter.error("bad-value", written.arguments[0].span, message, hint)
    return paths.Exists(path, type=types.TRUTH)


def _over_values(resolver: Resolver, function: Function, written: syntax.Call) -> Expression:
    """A function of one list, whose items may also be written as several arguments."""
    searches = function.name in ("any", "all")
    item_type = types.TRUTH if searches else types.NUMERIC
    arguments = _arguments(resolver, written.arguments, lazily=searches)
    values = arguments[0]
    if len(arguments) > 1 or not values.type.may_be(types.LIST):
        for argument, place in zip(arguments, written.arguments, strict=True):
            resolver.require(argument, item_type, place.span)
        values = resolver.list_of(arguments)
    elif values.type.item and not values.type.item.may_be(item_type):
        message = f"Each item must be {item_type}, but each is {values.type.item}."
        resolver.reporter.error("type-mismatch", written.arguments[0].span, message)
    if searches and isinstance(values, Items):
        return Search(function.name == "any", values, type=types.TRUTH)
    if searches or function.name == "sum":
        demand = function.demand(function.signature.by_place[0])
        return CallExpression(
            function, (values,), (), ((0, demand),) if demand else (), type=function.gives
        )
    of_scores = values.type.item and values.type.item.is_always(types.SCORE | types.TRUTH)
    return Aggregate(function, values, type=types.SCORE if of_scores else types.NUMBER)


def _arguments(
    resolver: Resolver, written: Sequence[syntax.Argument], *, lazily: bool
) -> list[Expression]:
    if lazily and (len(written) > 1 or isinstance(written[0].value, syntax.List)):
        with resolver.conditionally():
            return _arguments(resolver, written, lazily=False)
    return [resolver.resolve(argument.value) for argument in written]


def resolve_binary(resolver: Resolver, written: syntax.Binary) -> Expression:
    symbol, sides = written.operator, (written.left, written.right)
    is_zero = isinstance(written.right, syntax.Constant) and not written.right.value
    with resolver.inverting(symbol in ("<", "<=") or (symbol == "==" and is_zero)):
        left = resolver.resolve(written.left)
    with resolver.inverting(symbol in ("-", ">", ">=")):
        right = resolver.resolve(written.right)
    operands = left, right
    if symbol in ("==", "!="):
        families = NUMERIC, TEXTUAL, types.LIST, types.KEYED
        nullable = left.type.may_be(types.NULL) and right.type.may_be(types.NULL)
        is_field = isinstance(left, paths.Field | paths.Item) and right.type == types.NULL
        if is_field or not (
            nullable or any(left.type.may_be(f) and right.type.may_be(f) for f in families)
        ):
            what = "A field" if is_field else str(left.type).capitalize()
            hint = "Ask `exists(…)`." if right.type == types.NULL else ""
            message = f"{what} never equals {right.type}."
            resolver.reporter.error("type-mismatch", written.span, message, hint)
    elif symbol in ("in", "not in"):
        resolver.require(right, TEXTUAL | types.LIST | types.KEYED, written.right.span)
        if right.type.is_always(TEXTUAL):
            resolver.require(left, TEXTUAL, written.left.span)
        elif right.type.item and right.type.item.record and not left.type.may_be(types.KEYED):
            part = "content" if right.type.item.record == "turn" else "name"
            hint = f"Look at one field, as in `[item.{part} for item in {right.text}]`."
            resolver.require(left, right.type.item, written.left.span, hint)
    else:
        joined = [t for t in _JOINABLE if left.type.may_be(t) and right.type.may_be(t)]
        if symbol == "+" and joined:
            numeric = left.type.may_be(NUMERIC) and right.type.may_be(NUMERIC)
            gives = types.union([*joined, NUMBER if numeric else NOTHING])
            return expressions.Arithmetic(symbol, operands, type=gives)
        for operand, side in zip(operands, sides, strict=True):
            is_label = operand.type == types.LABEL
            hint = "Give each label a score with a branch." if is_label else ""
            hint = READ_TIME if is_date(operand.constant()) else hint
            resolver.require(operand, NUMERIC, side.span, hint)
        if symbol in ARITHMETIC:
            return expressions.Arithmetic(symbol, operands, type=NUMBER)
    return Comparison(symbol, operands, all(map(_is_data, operands)), type=TRUTH)


def _is_data(side: Expression) -> bool:
    """As opposed to a number, or to an answer of a node or a Python function, where yes is 1."""
    if isinstance(side, LetRead):
        return _is_data(side.body)
    if isinstance(side, CallExpression) and not side.function.built_in:
        return False
    if isinstance(side, paths.NodeRead) and not side.type.is_always(types.LIST):
        return False
    return not (side.type.item or side.type).is_always(NUMERIC)
