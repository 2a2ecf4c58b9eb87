"""The node kinds. A module here that defines `KIND` is all that a new one takes."""

from importlib import import_module
from pkgutil import iter_modules

from dagjudge.nodes.base import Kind

__all__ = ["KINDS", "Kind"]

KINDS: dict[str, type[Kind]] = {
    kind.keyword: kind
    for found in iter_modules(__path__)
    if (kind := vars(import_module(f"{__name__}.{found.name}")).get("KIND"))
}
