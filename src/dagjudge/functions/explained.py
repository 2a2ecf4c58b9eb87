"""A function's value together with its reason."""

from dataclasses import dataclass
from typing import Generic, TypeVar

Value = TypeVar("Value", covariant=True)


@dataclass(frozen=True, slots=True)
class Explained(Generic[Value]):
    """What a function returns where a reader would ask why. The reason joins the result's."""

    value: Value
    reason: str
