"""HTML pages. Whatever goes into a template is escaped, and its control characters are spelt."""

import json
import zlib
from base64 import b64encode
from collections.abc import Iterable
from functools import cache
from hashlib import sha256
from importlib.metadata import version
from importlib.resources import files
from itertools import islice
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from dagjudge.analysis.fields import name_of
from dagjudge.analysis.findings import figure
from dagjudge.model.values import brief, counted
from dagjudge.render.figures import number, percent
from dagjudge.render.findings import is_numeric
from dagjudge.render.html.cases import flat, readable
from dagjudge.render.html.charts import Plot

_CHUNK_SIZE = 50


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


def page(template: str, index: Any = None, details: Iterable[Any] = (), **values: Any) -> str:
    """A whole page that needs no network. Save it as UTF-8.

    Its script gets `index` as JSON, and `details` in compressed chunks: a browser is slow to read
    a large page, and quick to unpack the one chunk that is wanted.
    """
    style, script = (
        Markup((files(__name__) / "assets" / f"report.{form}").read_text("utf-8"))
        for form in ("css", "js")
    )
    chunks, details = [], iter(details)
    while chunk := list(islice(details, _CHUNK_SIZE)):
        chunks.append(b64encode(zlib.compress(_json(chunk), 4)).decode())
    # A `<` could end the element.
    text = _json({**(index or {}), "chunkSize": _CHUNK_SIZE}).decode().replace("<", "\\u003c")
    return render(
        template,
        data={"index": Markup(text), "chunks": Markup("\n".join(chunks))},
        style=style,
        script=script,
        policy=f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; "
        "img-src data:; base-uri 'none'; form-action 'none'",
        version=version("dagjudge"),
        **values,
    )


def _json(data: Any) -> bytes:
    """Half an emoji, which UTF-8 cannot hold, becomes its JSON escape."""
    text = json.dumps(data, ensure_ascii=False, separators=(",", ":"))
    return text.encode(errors="backslashreplace")


def _hash(content: str) -> str:
    return f"'sha256-{b64encode(sha256(content.encode()).digest()).decode()}'"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("dagjudge.render.html"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: value if isinstance(value, Markup) else readable(str(value)),
    )
    environment.filters |= {
        "brief": brief,
        "counted": counted,
        "figure": figure,
        "flat": flat,
        "name": name_of,
        "number": number,
        "percent": percent,
        "plot": Plot.of,
    }
    environment.tests["numeric_at"] = is_numeric
    return environment
