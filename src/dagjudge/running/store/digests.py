"""Digests by which a run knows that its rules and its code are unchanged."""

import inspect
import re
import subprocess
from collections.abc import Callable, Mapping, Set
from functools import partial
from hashlib import blake2b
from pathlib import Path, PurePath
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from dagjudge.engine.calls import Function
from dagjudge.engine.graph import BoundMetric, Definition
from dagjudge.engine.outline import outline
from dagjudge.language import syntax
from dagjudge.model.run import MetricRecord
from dagjudge.model.values import plain

_FORMS: dict[type, str] = {
    syntax.Name: "Name text",
    syntax.Constant: "Constant value",
    syntax.Text: "Text parts",
    syntax.List: "List items",
    syntax.Map: "Map entries",
    syntax.Attribute: "Attribute owner name",
    syntax.Index: "Index owner key",
    syntax.Slice: "Slice owner start stop",
    syntax.Argument: "Argument name value",
    syntax.Call: "Call callee arguments",
    syntax.Unary: "Unary operator operand",
    syntax.Binary: "Binary left operator right",
    syntax.Logical: "Logical operator operands",
    syntax.Conditional: "Conditional then condition otherwise",
    syntax.Loop: "Loop variable over conditions others?",
    syntax.Comprehension: "Comprehension item loops",
    syntax.Clause: "Clause name value upper note others? conditions?",
    syntax.Setting: "Setting name clauses",
    syntax.Label: "Label text description",
    syntax.Bound: "Bound operator limit",
    syntax.Skip: "Skip reason",
    syntax.Branch: "Branch pattern target",
    syntax.Node: "Node kind name head reason body",
    syntax.Parameter: "Parameter name default",
    syntax.MapComprehension: "MapComprehension key value loops",
    syntax.Let: "Let name parameters value",
    syntax.Metric: "Metric name parameters body",
}
"""Each class's tag and the fields that are hashed. Run files hold these digests, so a line
never changes. A field that is added later ends in `?`, and is hashed only where it is used."""
_PLAIN = str | bytes | int | float | PurePath | None
_DEEPEST = 8
_SECRET = re.compile("(?i)api_?key")
"""A key that was replaced changes no result."""


def digest_of(definition: Definition) -> str:
    parts = [
        f"({_form(part.written)}, {sorted(map(_code, part.functions))!a})"
        + "".join(_form(let.written) for let in part.lets)
        for part in (definition, *definition.used())
    ]
    return blake2b(f"[{', '.join(parts)}]".encode(), digest_size=16).hexdigest()


def _form(item: Any) -> str:
    if isinstance(item, tuple):
        return f"({', '.join(map(_form, item))}{',' if len(item) == 1 else ''})"
    if not isinstance(item, syntax.Syntax):
        return ascii(item)
    tag, *names = _FORMS[type(item)].split()
    values = {name: getattr(item, name.rstrip("?")) for name in names}
    used = (f"{name}={_form(value)}" for name, value in values.items() if value or name[-1] != "?")
    return f"{tag}({', '.join(used)})"


def _code(function: Function) -> str:
    return (not function.built_in and _source(function.implementation)) or function.name


def settings_digest(value: Any) -> tuple[str, bool]:
    """A digest of what a callable or a judge was set up with, and whether that is all of it.

    It covers what source code does not show: a partial's arguments, the values that a function
    closes over, and an object's attributes.
    """
    unseen: list[object] = []
    form = _settings(value, unseen, _DEEPEST)
    return blake2b(ascii(form).encode(), digest_size=12).hexdigest(), not unseen


def _settings(value: Any, unseen: list[object], depth: int) -> Any:
    inner = partial(_settings, unseen=unseen, depth=depth - 1)
    if isinstance(value, _PLAIN):
        return str(value) if isinstance(value, PurePath) else value
    if isinstance(value, type | ModuleType | BuiltinFunctionType):
        return value.__name__
    if isinstance(value, re.Pattern):
        return value.pattern, value.flags
    if depth and isinstance(value, Mapping):
        return sorted((str(key), ascii(inner(item))) for key, item in value.items())
    if depth and isinstance(value, list | tuple | Set):
        items = [ascii(inner(item)) for item in value]
        return sorted(items) if isinstance(value, Set) else items
    if depth and isinstance(value, partial):
        return inner(value.func), inner(value.args), inner(value.keywords)
    if depth and isinstance(value, MethodType):
        return value.__name__, inner(value.__self__)
    if depth and isinstance(value, FunctionType):
        return _function_settings(value, inner)
    # The callable itself is opened, but not the clients and models that it holds.
    if depth >= _DEEPEST - 1 and hasattr(value, "__dict__"):
        kept = {name: item for name, item in vars(value).items() if not _SECRET.search(name)}
        return type(value).__qualname__, _source(type(value)), inner(kept)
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
    return function.__qualname__, defaults, inner(constants)


def closed_over(function: object) -> Mapping[str, Any]:
    return inspect.getclosurevars(function).nonlocals if isinstance(function, FunctionType) else {}


def _instructions(code: CodeType) -> Any:
    """Unlike its line of source, this is there for a lambda that was typed at a prompt."""
    constants = [
        _instructions(c) if isinstance(c, CodeType) else _settings(c, [], _DEEPEST)
        for c in code.co_consts
    ]
    return code.co_code, code.co_names, constants


def _source(item: Any) -> str | None:
    try:
        return inspect.getsource(item)
    except (OSError, TypeError):  # Typed at a prompt, or written in C.
        return None


def git_commit(folder: Path) -> str | None:
    """The commit, with `-dirty` after it if a tracked file differs. None outside a repository."""
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=10,
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    return done.stdout.strip() or None


def metric_record(rule: BoundMetric) -> MetricRecord:
    """What a run keeps of a metric, to explain its results without the rule files."""
    own = rule.definition
    parts = own, *own.used()
    files = [*(part.source for part in parts), *(let.source for p in parts for let in p.lets)]
    sources = {source.name: source.text for source in files}
    arguments = plain(rule.arguments)
    return MetricRecord(own.name, rule.threshold, arguments, digest_of(own), sources, outline(own))
