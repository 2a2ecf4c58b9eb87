"""Checks the ways in which a metric can end, and gives it a pass mark that fits them."""

from collections.abc import Iterator

from dagjudge.compiler.nodes import NodePass
from dagjudge.engine import types
from dagjudge.engine.graph import Vertex
from dagjudge.language import syntax
from dagjudge.model.values import DECIMALS
from dagjudge.nodes.base import Kind
from dagjudge.resolver.settings import Settings

SCORED = types.NUMERIC | types.LABEL
_USUAL_MARK = 0.5


def pass_mark(
    compiled: NodePass, start: str, stated: float | None, settings: Settings, metric: syntax.Metric
) -> float:
    """The stated mark, or else the one that the endings call for.

    Every path must end in a score, a label or a skip, and some path should be able to pass.
    """
    reporter, highest = settings.reporter, []
    for kind, node in compiled.ends[start]:
        bounds = kind.bounds()
        if not kind.gives.may_be(SCORED):
            message = f"The metric can end here, with {kind.gives} in place of a score."
            hint = "Give the node branches, or read it from a node that gives a score."
            reporter.error("not-a-score", (node.name or node.kind).span, message, hint)
        elif kind.gives.kinds & types.NUMERIC.kinds:
            highest.append(round(bounds[1], DECIMALS) if bounds else 1)
            if kind.is_fixed:
                settings.check_share(highest[-1], "A score", node.head.span)
    mark = stated
    if mark is None:
        marks = dict(_marks(compiled, compiled.ends[start], set()))
        mark = next(iter(marks)) if len(marks) == 1 else _USUAL_MARK
        if len(marks) > 1 and 1 in marks and not settings.span("threshold"):
            _ask_for_threshold(marks, settings, metric)
    if highest and max(highest) < mark:
        message = f"No case can pass: the threshold is {mark:g}, "
        message += f"and the best score {max(highest):g}."
        where = settings.span("threshold") or metric.name.span
        reporter.warn("unreachable-threshold", where, message)
    return mark


def _marks(
    compiled: NodePass, ends: list[tuple[Kind, syntax.Node]], seen: set[int]
) -> Iterator[tuple[float, syntax.Node]]:
    """The pass mark that suits each ending which can give a partial score.

    In a share, each unit that fails is a breach, so only 1 passes. A used metric has its own mark.
    """
    for kind, node in ends:
        if id(kind) in seen:
            continue
        seen.add(id(kind))
        if reads := kind.passes_on:
            marks = dict(_marks(compiled, _ends_of(compiled, reads), seen))
            # One expression of unlike scores is the author's own measure.
            is_mixed = len(reads) > 1 and len(marks) > 1
            yield from [(_USUAL_MARK, node)] if is_mixed else marks.items()
        elif kind.is_share:
            yield 1.0, node
        elif kind.gives.kinds & {"number", "score"} and kind.bounds() not in ((0, 0), (1, 1)):
            if not kind.used or any(_is_each(line) for line in node.body):
                yield _USUAL_MARK, node
            elif kind.used.has_partial_scores:
                least = 0 if kind.used.per_unit else _USUAL_MARK
                yield max(kind.used.threshold, least), node


def _ends_of(compiled: NodePass, reads: list[Vertex]) -> list[tuple[Kind, syntax.Node]]:
    ends = []
    for name, is_result in reads:
        own = [(compiled.kinds[name], compiled.written[name])]
        ends += compiled.ends[name] if is_result else own
    return ends


def _is_each(line: syntax.Statement) -> bool:
    return isinstance(line, syntax.Setting) and line.name.text == "each"


def has_partial_scores(compiled: NodePass, start: str) -> bool:
    return any(_marks(compiled, compiled.ends[start], set()))


def _ask_for_threshold(
    marks: dict[float, syntax.Node], settings: Settings, metric: syntax.Metric
) -> None:
    strict, other = marks[1], next(node for mark, node in marks.items() if mark != 1)
    line, _ = settings.reporter.source.position(other.span.start)
    message = (
        f"`{metric.name.text}` needs a `threshold`. `{(strict.name or strict.kind).text}` passes "
        f"only at 1, but the ending on line {line} can give a partial score."
    )
    hint = "Write `threshold 1` if one failed unit is a breach, or else the lowest good score."
    settings.reporter.error("missing-setting", metric.name.span, message, hint)
