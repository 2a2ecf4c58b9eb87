"""Digests by which a run knows that its rules and its code are unchanged."""

import inspect
import json
import re
from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass, fields
from functools import partial
from hashlib import blake2b
from pathlib import PurePath
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from dagjudge.engine.calls import Function
from dagjudge.engine.graph import BoundMetric, Definition
from dagjudge.engine.outline import outline
from dagjudge.language import syntax
from dagjudge.model.redaction import is_secret
from dagjudge.model.run import MetricRecord
from dagjudge.model.values import plain

_PLAIN = str | bytes | int | float | PurePath | None
_DEEPEST = 8


@dataclass(frozen=True)
class Setting:
    """The digest of what a callable or a judge was set up with."""

    digest: str
    is_whole: bool
    """Whether it covers everything. A client that the callable holds is not covered."""
    may_vary: bool
    """Whether it may change for no reason that matters, as a log of calls does."""


def digest_of(definition: Definition) -> str:
    """Of a metric's nodes, the metrics that it uses and its Python functions; not of comments."""
    parts = [
        [part.written, [let.written for let in part.lets], sorted(map(_code, part.functions))]
        for part in (definition, *definition.used())
    ]
    return blake2b(json.dumps(parts, default=_syntax_data).encode(), digest_size=16).hexdigest()


def _syntax_data(item: syntax.Syntax) -> list[Any]:
    """Unused fields are left out, so that new syntax changes no digest of a rule without it."""
    values = {part.name: getattr(item, part.name) for part in fields(item) if part.compare}
    return [type(item).__name__, {k: v for k, v in values.items() if v not in (None, ())}]


def _code(function: Function) -> str:
    return (not function.built_in and source_of(function.implementation)) or function.name


def setting_of(value: Any, *, may_vary: bool = False) -> Setting:
    """It covers a partial's arguments, what a function closes over, and an object's attributes."""
    unseen: list[object] = []
    form = json.dumps(_settings(value, unseen, _DEEPEST))
    return Setting(blake2b(form.encode(), digest_size=12).hexdigest(), not unseen, may_vary)


def _settings(value: Any, unseen: list[object], depth: int) -> Any:
    inner = partial(_settings, unseen=unseen, depth=depth - 1)
    if isinstance(value, _PLAIN):
        return str(value) if isinstance(value, PurePath | bytes) else value
    if isinstance(value, type | ModuleType | BuiltinFunctionType):
        return value.__name__
    if isinstance(value, re.Pattern):
        return inner(value.pattern), value.flags
    if depth and isinstance(value, Mapping):
        # A key that was replaced changes no result.
        kept = (key for key in value if not is_secret(str(key), value[key]))
        return sorted((str(key), json.dumps(inner(value[key]))) for key in kept)
    if depth and isinstance(value, list | tuple | Set):
        items = [json.dumps(inner(item)) for item in value]
        return sorted(items) if isinstance(value, Set) else items
    if depth and isinstance(value, partial):
        return inner(value.func), inner(value.args), inner(value.keywords)
    if depth and isinstance(value, MethodType):
        return value.__name__, inner(value.__self__)
    if depth and isinstance(value, FunctionType):
        return _function_settings(value, inner)
    # The callable itself is opened, but not the clients and models that it holds.
    if depth >= _DEEPEST - 1 and hasattr(value, "__dict__"):
        return type(value).__qualname__, source_of(type(value)), inner(vars(value))
    unseen.append(value)
    return type(value).__qualname__


def _function_settings(function: FunctionType, inner: Callable[[Any], Any]) -> Any:
    found = inspect.getclosurevars(function)
    defaults = inner(function.__defaults__), inner(function.__kwdefaults__)
    if function.__name__ == "<lambda>":
        code = _instructions(function.__code__)
        return code, defaults, inner(found.nonlocals), inner(found.globals)
    # Its other cells are often counters and logs, which change as it runs: see `closed_over`.
    constants = {name: cell for name, cell in found.nonlocals.items() if isinstance(cell, _PLAIN)}
    return function.__qualname__, source_of(function), defaults, inner(constants)


def closed_over(function: object) -> Mapping[str, Any]:
    return inspect.getclosurevars(function).nonlocals if isinstance(function, FunctionType) else {}


def _instructions(code: CodeType) -> Any:
    """Unlike its line of source, this is there for a lambda that was typed at a prompt."""
    constants = [
        _instructions(c) if isinstance(c, CodeType) else _settings(c, [], _DEEPEST)
        for c in code.co_consts
    ]
    return code.co_code.hex(), code.co_names, constants


def source_of(item: Any) -> str | None:
    try:
        return inspect.getsource(item)
    except (OSError, TypeError):  # Typed at a prompt, or written in C.
        return None


def metric_record(rule: BoundMetric) -> MetricRecord:
    """What a run keeps of a metric, to explain its results without the rule files."""
    own = rule.definition
    parts = own, *own.used()
    files = [*(part.source for part in parts), *(let.source for p in parts for let in p.lets)]
    sources = {source.name: source.text for source in files}
    arguments = plain(rule.arguments)
    return MetricRecord(own.name, rule.threshold, arguments, digest_of(own), sources, outline(own))
