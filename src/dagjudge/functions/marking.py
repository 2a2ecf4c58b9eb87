"""Marks the functions of a module that rules may call."""

from collections.abc import Callable
from types import ModuleType
from typing import Any, TypeVar

Marked = TypeVar("Marked", bound=Callable[..., Any])
_MARK = "__dagjudge_function__"


def function(implementation: Marked) -> Marked:
    """Let rules call this function, once the configuration names its module."""
    setattr(implementation, _MARK, True)
    return implementation


def marked_in(module: ModuleType) -> dict[str, Callable[..., Any]]:
    return {name: item for name, item in vars(module).items() if getattr(item, _MARK, None) is True}
