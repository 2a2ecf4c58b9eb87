"""The language in short: the marked passages of the reference, and the compiler's own tables."""

import re
from pathlib import Path

from dagjudge.engine.forms import FORMS
from dagjudge.engine.types import RECORDS
from dagjudge.files import read_text
from dagjudge.functions import BUILTINS
from dagjudge.language.symbols import Symbol
from dagjudge.tools.editing.descriptions import describe

_HEADING_OR_PASSAGE = re.compile(r"^(## [^\n]*)|^<!-- guide -->\n(.*?)\n<!-- end -->", re.M | re.S)
_LINK = re.compile(r"\[([^\]\n]+)\]\([\w.#-]+\)")


def guide() -> str:
    """The guide, as Markdown."""
    parts, heading = [], "# The .dag rule language"
    for title, passage in _HEADING_OR_PASSAGE.findall(_reference()):
        if passage:
            parts += [heading, _LINK.sub(r"\1", passage)]
        heading = title
    return "\n\n".join(filter(None, [*parts, *_names()])) + "\n"


def _reference() -> str:
    """The wheel holds the reference beside this file; a checkout, with the other docs."""
    here = Path(__file__)
    shipped = here.with_name("language.md")
    return read_text(shipped if shipped.exists() else here.parents[4] / "docs" / "language.md")


def _names() -> list[str]:
    fields = [f"- A {name} has `{'`, `'.join(held)}`." for name, held in RECORDS.items()]
    calls = (describe(Symbol("function", name), {}).code for name in (*FORMS, *BUILTINS))
    return [
        "## Fields and functions",
        "\n".join(fields),
        ", ".join(f"`{call}`" for call in calls) + ".",
        "`dagjudge list` describes the standard metrics, which `use` reaches as `std.NAME`.",
    ]
