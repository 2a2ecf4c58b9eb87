"""A metric as a picture: alone, with one case's path, or with the traffic of a whole run."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dagjudge.errors import DagjudgeError
from dagjudge.files import write_bytes
from dagjudge.model.result import Result
from dagjudge.render.diagram.formats import annotated, dot_of, mermaid_of
from dagjudge.render.diagram.layout import draw, layout_of
from dagjudge.render.diagram.overlay import show_case, show_change, show_traffic
from dagjudge.render.diagram.scene import Scene

if TYPE_CHECKING:
    import networkx as nx

__all__ = ["Diagram"]


class Diagram:
    """One result lights its path and answers; a sequence of them puts counts on the graph.

    `expand` also draws the metrics that `use` nodes run. Their nodes are named `outer.inner`.
    With the results of an earlier run as `before`, the counts show how the traffic changed.
    """

    def __init__(
        self,
        graph: nx.DiGraph[str],
        results: Result | Sequence[Result] | None = None,
        *,
        expand: bool = False,
        before: Sequence[Result] | None = None,
    ) -> None:
        self._scene = Scene.of(graph, expand=expand)
        if isinstance(results, Result):
            show_case(self._scene, results)
        elif results is not None:
            show_traffic(self._scene, results)
            if before is not None:
                show_change(self._scene, before, results)

    def svg(self) -> str:
        """A node has `data-node` and `data-line`; a branch has `data-from` and `data-branch`."""
        return annotated(draw(self.dot(), "svg"), self._scene)

    def layout(self) -> dict[str, Any]:
        """The places of its parts, as JSON data for the report and the studio to draw."""
        return layout_of(self._scene)

    def dot(self) -> str:
        return dot_of(self._scene)

    def mermaid(self) -> str:
        return mermaid_of(self._scene)

    def write(self, path: str | os.PathLike[str]) -> None:
        """Write an .svg, .png, .pdf, .dot or .mmd file."""
        path = Path(path)
        match path.suffix.lower():
            case ".svg":
                content = self.svg().encode()
            case ".png":
                content = draw(dot_of(self._scene, dpi="192"), "png")
            case ".pdf":
                content = draw(self.dot(), "pdf")
            case ".dot":
                content = self.dot().encode()
            case ".mmd":
                content = self.mermaid().encode()
            case _:
                raise DagjudgeError(f"{path} should end in .svg, .png, .pdf, .dot or .mmd.")
        write_bytes(path, content)

    def _repr_svg_(self) -> str:
        return self.svg()
