"""What a function is written with: a reason for its value, and the mark that lets rules call it."""

from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import Any, Generic, TypeVar

Value = TypeVar("Value", covariant=True)

Marked = TypeVar("Marked", bound=Callable[..., Any])
_MARK = "__dagjudge_function__"


@dataclass(frozen=True, slots=True)
class Explained(Generic[Value]):
    """What a function returns where a reader would ask why. The reason joins the result's."""

    value: Value
    reason: str


def function(implementation: Marked) -> Marked:
    """Let rules call this function, once the configuration names its module."""
    setattr(implementation, _MARK, True)
    return implementation


def marked_in(module: ModuleType) -> dict[str, Callable[..., Any]]:
    return {name: item for name, item in vars(module).items() if getattr(item, _MARK, None) is True}
