"""Has G-Eval's steps written before any case is seen, so that many processes can share them."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NoReturn, cast

from dagjudge.engine.graph import BoundMetric, Definition
from dagjudge.engine.scope import VARIES, Expression, Scope
from dagjudge.engine.stops import Stop, finish
from dagjudge.engine.walker import Walk
from dagjudge.judges.registry import JudgeRegistry
from dagjudge.nodes.geval import GEval, steps_instruction
from dagjudge.nodes.use import Use
from dagjudge.readers.case import Case


async def write_steps(rules: Iterable[BoundMetric], registry: JudgeRegistry) -> list[str]:
    """Fills `registry.shared`. Gives the nodes that it left, whose criteria vary by case."""
    varying = []
    for rule in rules:
        for node, name, criteria in _gevals(rule.definition, rule.arguments, None, rule.name):
            if not (judge := registry(name)).can_write:
                continue
            if criteria is VARIES:
                varying.append(node)
            elif isinstance(criteria, str) and criteria.strip():
                await judge.write(replace(steps_instruction(criteria), node=node))
    return varying


def _gevals(
    metric: Definition, arguments: Mapping[str, Any], judge: str | None, path: str
) -> Iterator[tuple[str, str | None, Any]]:
    """The path, judge and criteria of each G-Eval without steps, in used metrics too."""
    judge = metric.judge or judge
    known = {name: value for name, value in arguments.items() if value is not VARIES}
    walk = Walk(metric, known, cast(Case, _NoCase()), _unknown)
    for name, node in metric.nodes.items():
        kind = node.kind
        if isinstance(kind, GEval) and not kind.steps:
            yield f"{path}.{name}", kind.asking.judge or judge, _value(kind.asking.question, walk)
        elif isinstance(kind, Use) and kind.metric:
            given = {key: _value(argument, walk) for key, argument in kind.arguments.items()}
            yield from _gevals(
                kind.metric, {**kind.metric.defaults, **given}, judge, f"{path}.{name}"
            )


def _value(expression: Expression, walk: Walk) -> Any:
    if expression.waits:
        return VARIES
    try:
        return finish(expression.evaluate(Scope(walk, {})))
    except (Stop, KeyError):
        return VARIES


def _unknown(name: str | None) -> NoReturn:
    """As for a unit or an argument that is not known yet. `exists` does not absorb it."""
    raise KeyError(name)


class _NoCase:
    def __getattr__(self, field: str) -> NoReturn:
        _unknown(field)
