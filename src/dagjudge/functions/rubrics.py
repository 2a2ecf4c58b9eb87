"""A tree of weighted criteria, as in PaperBench, flattened into its leaves."""

import math
from collections.abc import Iterator, Mapping, Sequence
from numbers import Real
from typing import Any

from dagjudge.functions.data import as_map, require_map
from dagjudge.model.values import brief, describe

_CHILDREN = ("sub_tasks", "children")


def leaves(tree: Any) -> list[dict[str, Any]]:
    """The leaves of a tree of weighted criteria, each with its `share` of the whole.

    `tree` is a map or a list of maps. Each map below the root has a `weight`, and may have its own
    criteria under `sub_tasks` or `children`. It divides its share among them by their weights.
    """
    try:
        return list(_divided(tree, 1.0) if isinstance(tree, list | tuple) else _leaves(tree, 1.0))
    except RecursionError:
        raise ValueError("The tree is nested too deeply.") from None


def _leaves(node: Any, share: float) -> Iterator[dict[str, Any]]:
    fields = require_map(node, "a map for each criterion")
    branches = [key for key, value in fields.items() if _are_criteria(key, value)]
    if not branches:
        yield {**fields, "share": share}
    elif len(branches) > 1 or branches[0] not in _CHILDREN:
        raise ValueError(
            f"`{branches[-1]}` holds criteria. Put them in one list, `sub_tasks` or `children`."
        )
    elif not isinstance(children := fields[branches[0]], list | tuple):
        raise ValueError(f"`{branches[0]}` must be a list, but is {describe(children)}.")
    else:
        yield from _divided(children, share)


def _are_criteria(key: str, value: Any) -> bool:
    if key in _CHILDREN:
        return bool(value)
    return isinstance(value, list | tuple) and any("weight" in (as_map(v) or ()) for v in value)


def _divided(nodes: Sequence[Any], share: float) -> Iterator[dict[str, Any]]:
    weights = [_weight(require_map(node, "a map for each criterion")) for node in nodes]
    total = math.fsum(weights)
    if nodes and share and not total:
        raise ValueError(f"The weights are all 0 in {brief(nodes)}.")
    for node, weight in zip(nodes, weights, strict=True):
        yield from _leaves(node, share * weight / total if total else 0.0)


def _weight(fields: Mapping[str, Any]) -> float:
    if "weight" not in fields:
        raise ValueError(f"`weight` is missing in {brief(fields)}.")
    weight = fields["weight"]
    if not (isinstance(weight, Real) and 0 <= float(weight) < math.inf):
        raise ValueError(f"A `weight` must be a number, 0 or more, but is {describe(weight)}.")
    return float(weight)
