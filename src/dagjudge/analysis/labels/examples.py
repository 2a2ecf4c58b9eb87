"""The cases that a rule shows its judge as examples. It is bound to do well on those."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from dagjudge.language import syntax
from dagjudge.language.diagnostics import Reporter
from dagjudge.language.parser import parse
from dagjudge.language.source import Source
from dagjudge.model.result import Result, named_steps
from dagjudge.model.values import as_text, composed

_Lets = dict[str, syntax.Expression]


class Examples:
    """The `example` lines in some rule files, given as their texts by name."""

    def __init__(self, sources: Mapping[str, str]) -> None:
        files = (parse(Reporter(Source(name, text))) for name, text in sources.items())
        self._shown = [shown for file in files for shown in _examples(file.items, {}) if shown]

    def include(self, result: Result | None) -> bool:
        """Whether some request for this result showed everything that one of the examples does."""
        if not self._shown or result is None:
            return False
        for _, step in named_steps(result.steps):
            for answer in (step, *step.units) if step.question is not None else ():
                evidence = {**(step.evidence or {}), **(getattr(answer, "evidence", None) or {})}
                seen = set(map(_key, (*evidence.values(), getattr(answer, "unit", None))))
                if any(shown <= seen for shown in self._shown):
                    return True
        return False


def _examples(body: Sequence[syntax.Syntax], outer: _Lets) -> Iterator[set[str]]:
    lets = outer | {line.name.text: line.value for line in body if isinstance(line, syntax.Let)}
    for line in body:
        if isinstance(line, syntax.Metric | syntax.Node):
            yield from _examples(line.body, lets)
        elif isinstance(line, syntax.Setting) and line.name.text == "example":
            values = (_literal(clause.value, lets) for clause in line.clauses if clause.name)
            yield {_key(value) for value in values if value is not None}


def _literal(written: syntax.Expression, lets: _Lets) -> Any:
    """None for what is computed, which is then not compared."""
    match written:
        case syntax.Name(text=name) if name in lets:
            return _literal(lets[name], {key: lets[key] for key in lets if key != name})
        case syntax.Text():
            return written.constant
        case syntax.Constant():
            return written.value
        case syntax.Unary(operator="-", operand=syntax.Constant(value=int() | float() as number)):
            return -number
        case syntax.List():
            return [_literal(item, lets) for item in written.items]
        case syntax.Map():
            return {key.constant: _literal(value, lets) for key, value in written.entries}
    return None


def _key(value: Any) -> str:
    """Without spacing, and the same for a text and for a list of only that text."""
    if isinstance(value, list):
        return " ".join(map(_key, value))
    if isinstance(value, Mapping):
        return " ".join(sorted(f"{name} {_key(item)}" for name, item in value.items()))
    return " ".join(composed(as_text(value)).split())
