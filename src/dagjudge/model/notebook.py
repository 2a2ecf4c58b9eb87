"""How a notebook finds the picture of a result or a run, which only a higher layer can draw."""

from functools import singledispatch


@singledispatch
def notebook_html(value: object) -> str | None:
    """The value as HTML, or None for its plain `repr`. `render.notebook` registers the views."""
    return None
