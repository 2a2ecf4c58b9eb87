"""A ranked list of ids against the relevant ones, as trec_eval measures it."""

import math
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

from dagjudge.functions.text import comparable
from dagjudge.model.values import as_text, brief, describe, scalar

Relevant = Sequence[Any] | Mapping[Any, Any]


def recall_at(retrieved: Sequence[Any], relevant: Relevant, k: int | None = None) -> float:
    """The share of the relevant ids that are among the first `k` retrieved."""
    gains = _some(_gains(relevant))
    return sum(map(bool, _ranked(retrieved, gains, k))) / len(gains)


def precision_at(retrieved: Sequence[Any], relevant: Relevant, k: int | None = None) -> float:
    """The share of the first `k` ranks that hold a relevant id."""
    found = sum(map(bool, _ranked(retrieved, _gains(relevant), k)))
    return found / (k or len(retrieved)) if found else 0.0


def reciprocal_rank(retrieved: Sequence[Any], relevant: Relevant, k: int | None = None) -> float:
    """One over the rank of the first relevant id; 0 if none is among the first `k`."""
    ranked = _ranked(retrieved, _gains(relevant), k)
    return next((1 / rank for rank, gain in enumerate(ranked, 1) if gain), 0.0)


def ndcg(retrieved: Sequence[Any], relevant: Relevant, k: int | None = None) -> float:
    """The discounted gain of the first `k` ranks, over that of the best possible ranking."""
    gains = _some(_gains(relevant))
    best = sorted(gains.values(), reverse=True)[:k]
    return _discounted(_ranked(retrieved, gains, k)) / _discounted(best)


def _discounted(gains: Iterable[float]) -> float:
    return math.fsum(gain / math.log2(rank + 1) for rank, gain in enumerate(gains, 1))


def _ranked(retrieved: Sequence[Any], gains: Mapping[str, float], k: int | None) -> list[float]:
    """The gain at each rank. An id earns it only once."""
    if k is not None and k < 1:
        raise ValueError(f"`k` must be 1 or more, not {k}.")
    left = dict(gains)
    return [left.pop(_id(each), 0.0) for each in retrieved[:k]]


def _gains(relevant: Relevant) -> dict[str, float]:
    pairs = relevant.items() if isinstance(relevant, Mapping) else ((each, 1) for each in relevant)
    gains = {}
    for key, given in pairs:
        if not (isinstance(gain := scalar(given), Real) and math.isfinite(gain)):
            raise ValueError(f"The gain of {brief(key)} must be a number, not {describe(gain)}.")
        if float(gain) > 0:
            gains[_id(key)] = float(gain)
    return gains


def _some(gains: dict[str, float]) -> dict[str, float]:
    if not gains:
        raise ValueError("No id is relevant, so there is no share. Skip such a case.")
    return gains


def _id(value: Any) -> str:
    """As text, since the keys of a JSON map can be nothing else."""
    value = scalar(value)
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise ValueError(f"An id must be text or a number, not {describe(value)}.")
    return comparable(as_text(value))
