"""The data inside a report, as `frontend/src/report/data.ts` reads it."""

import json
import zlib
from base64 import b64encode
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

from markupsafe import Markup

from dagjudge.model.run import Run
from dagjudge.render.diagram import Diagram
from dagjudge.render.diagram.engine import NoGraphviz
from dagjudge.render.diagram.scene import TooLarge
from dagjudge.render.html.cases import Rows, detail_of
from dagjudge.render.html.steps import View
from dagjudge.render.html.templating import readable
from dagjudge.render.html.values import Values

_CASES_IN_A_CHUNK = 50


def embedded(run: Run, metrics: Sequence[str]) -> dict[str, Markup]:
    """By the id of their element: the index as JSON, and the cases in compressed chunks.

    A browser is slow to read a large page, and quick to unpack the one chunk that is wanted.
    """
    rows, values = Rows([*metrics]), Values()
    details = (detail_of(case, values) for case in run.cases)
    chunks = []
    while chunk := list(islice(details, _CASES_IN_A_CHUNK)):
        chunks.append(b64encode(zlib.compress(_json(chunk), 4)).decode())
    index = {
        "metrics": [readable(name) for name in metrics],
        "pictures": [_picture(run, name) for name in metrics],
        "rows": [rows.row(case) for case in run.cases],
        "routes": rows.routes(),
        "images": values.images,
        "chunkSize": _CASES_IN_A_CHUNK,
    }
    # A `<` could end the element.
    text = _json(index).decode().replace("<", "\\u003c")
    return {"index": Markup(text), "chunks": Markup("\n".join(chunks))}


def _json(data: Any) -> bytes:
    """Half an emoji, which UTF-8 cannot hold, becomes its JSON escape."""
    text = json.dumps(data, ensure_ascii=False, separators=(",", ":"))
    return text.encode(errors="backslashreplace")


def _picture(run: Run, name: str) -> View:
    if name not in run.metrics:
        return {"problem": "This metric could not be run, so it has no diagram."}
    graph = run.metrics[name].graph
    results = [case.results[name] for case in run.cases if name in case.results]
    try:
        picture = {"plain": Diagram(graph, results).layout()}
    except NoGraphviz as error:
        return {"problem": str(error)}
    with suppress(TooLarge):
        if any(graph.nodes[node]["uses"] for node in graph):
            picture["expanded"] = Diagram(graph, results, expand=True).layout()
    return picture
