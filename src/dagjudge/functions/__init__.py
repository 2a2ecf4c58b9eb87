"""The built-in functions of the rule language.

A function's annotations are its contract: callers check arguments against them, so the function
checks only what lies inside a list or map. One that cannot give a right answer raises `ValueError`.
"""

from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any

from dagjudge.functions import numbers, segments, text

_FUNCTIONS: tuple[Callable[..., Any], ...] = (
    numbers.mean,
    numbers.min_,
    numbers.max_,
    numbers.sum_,
    numbers.abs_,
    numbers.round_,
    numbers.any_,
    numbers.all_,
    numbers.range_,
    numbers.average_precision,
    numbers.number,
    segments.sentences,
    segments.words,
    segments.lines,
    segments.paragraphs,
    text.split,
    text.lower,
    text.upper,
    text.trim,
    text.replace,
    text.starts_with,
    text.ends_with,
    text.similarity,
)

BUILTINS: Mapping[str, Callable[..., Any]] = MappingProxyType(
    {function.__name__.removesuffix("_"): function for function in _FUNCTIONS}
)
"""Each function by its name in the language. `exists` is the evaluator's own."""

CONSTANT_CHECKS: Mapping[tuple[str, str], Callable[[Any], object]] = MappingProxyType({})
"""By function and parameter, what raises `ValueError` for an argument that can never work."""
