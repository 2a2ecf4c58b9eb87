import inspect
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from dagjudge.errors import listed
from dagjudge.functions import BUILTINS
from dagjudge.graph.definition import Definition
from dagjudge.library import STANDARD
from dagjudge.render.console import console, text

_EXISTS = ("exists(path)", "Whether a field is present and not null, or a node was not skipped.")


def command() -> None:
    """List the standard metrics, with the fields they read, and the built-in functions."""
    out = console()
    for title, entries in (("Standard metrics", _metrics()), ("Functions", _functions())):
        out.print(text(title, "bold underline"), end="\n\n")
        for call, *details in entries:
            out.print(text(call, "bold cyan"), soft_wrap=True)
            for detail in details:
                for line in text(detail).wrap(out, max(out.width - 4, 20)):
                    line.rstrip()
                    out.print(text("    ") + line, soft_wrap=True)
        out.print()
    out.print(text("`dagjudge show NAME` prints a metric's source.", "dim"))


def _metrics() -> Iterator[tuple[str, ...]]:
    for name, metric in STANDARD.items():
        call = _call(name, metric.parameters, metric.defaults)
        yield call, metric.description, _needs(metric)


def _needs(metric: Definition) -> str:
    always, if_present = sorted(metric.fields), sorted(metric.optional_fields)
    parts = [f"Reads {listed(always)}."] if always else []
    parts += [f"Reads {listed(if_present)} if present."] if if_present else []
    if "fields" in metric.defaults:
        parts.append(f"Reads {listed(metric.defaults['fields'])} by default.")
    return " ".join([*parts, "Asks a judge." if metric.judges else "Needs no judge."])


def _functions() -> list[tuple[str, ...]]:
    entries: list[tuple[str, ...]] = [_EXISTS]
    for name, function in BUILTINS.items():
        parameters = inspect.signature(function).parameters
        defaults = {n: p.default for n, p in parameters.items() if p.default is not p.empty}
        summary = (inspect.getdoc(function) or "").partition("\n")[0]
        entries.append((_call(name, list(parameters), defaults), summary))
    return sorted(entries)


def _call(name: str, parameters: Sequence[str], defaults: Mapping[str, Any]) -> str:
    written = [f"{p} = {json.dumps(defaults[p])}" if p in defaults else p for p in parameters]
    return f"{name}({', '.join(written)})" if written else name
