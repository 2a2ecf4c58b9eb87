"""Checks the two sides of an operator."""

from __future__ import annotations

from typing import TYPE_CHECKING

from dagjudge.engine import types
from dagjudge.engine.expressions import core, paths
from dagjudge.engine.expressions.calls import Call
from dagjudge.engine.expressions.comparisons import Comparison
from dagjudge.engine.expressions.core import Expression
from dagjudge.engine.expressions.lets import LetRead
from dagjudge.engine.operators import ARITHMETIC
from dagjudge.engine.types import NOTHING, NUMBER, NUMERIC, TEXT, TEXTUAL, TRUTH
from dagjudge.language import syntax

if TYPE_CHECKING:
    from dagjudge.compiler.resolving.resolver import Resolver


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
        joined = [t for t in (TEXT, types.LIST) if left.type.may_be(t) and right.type.may_be(t)]
        if symbol == "+" and joined:
            numeric = left.type.may_be(NUMERIC) and right.type.may_be(NUMERIC)
            gives = types.union([*joined, NUMBER if numeric else NOTHING])
            return core.Arithmetic(symbol, operands, type=gives)
        for operand, side in zip(operands, sides, strict=True):
            is_label = operand.type == types.LABEL
            hint = "Give each label a score with a branch." if is_label else ""
            resolver.require(operand, NUMERIC, side.span, hint)
        if symbol in ARITHMETIC:
            return core.Arithmetic(symbol, operands, type=NUMBER)
    return Comparison(symbol, operands, all(map(_is_data, operands)), type=TRUTH)


def _is_data(side: Expression) -> bool:
    """As opposed to a number, or to an answer of a node or a Python function, where yes is 1."""
    if isinstance(side, LetRead):
        return _is_data(side.body)
    if isinstance(side, Call) and not side.function.built_in:
        return False
    if isinstance(side, paths.NodeRead) and not side.type.is_always(types.LIST):
        return False
    return not (side.type.item or side.type).is_always(NUMERIC)
