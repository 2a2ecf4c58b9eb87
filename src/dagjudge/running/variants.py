"""A run for each combination of a task's keyword arguments."""

import inspect
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from dagjudge.errors import DagjudgeError
from dagjudge.model.values import as_text
from dagjudge.running.evaluation import Evaluation, refuse_existing
from dagjudge.running.options import RunOptions
from dagjudge.running.scoring import Scoring

MAX_VARIANTS = 1_000


def evaluations(
    scoring: Scoring,
    cases: Any,
    vary: Mapping[str, Sequence[Any]],
    options: RunOptions,
    warn: Callable[[str], None],
) -> Iterator[Evaluation]:
    """Whatever can be refused of any variant is refused before the first is given."""
    variants = _combinations(vary)
    _check_task(options.task, variants[0], {"case"} if options.simulate else set())
    if isinstance(cases, str) and cases == "-":
        raise DagjudgeError("Each variant reads the cases again, so they must be in a file.")
    cases = list(cases) if isinstance(cases, Iterator) else cases
    folder = options.out
    paths = [Path(folder, f"{name}.jsonl") if folder else None for name in _names(variants)]
    for named in filter(None, paths):
        refuse_existing(named, options)
    for variant, path in zip(variants, paths, strict=True):
        yield Evaluation(scoring, cases, replace(options, out=path), warn, variant)


def _combinations(vary: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    for name, values in vary.items():
        if not isinstance(values, list | tuple | range) or not values:
            raise DagjudgeError(f"`vary` needs a list of values for `{name}`, not {values!r}.")
    if not vary or prod(map(len, vary.values())) > MAX_VARIANTS:
        raise DagjudgeError(f"`vary` must give from 1 to {MAX_VARIANTS:,} combinations.")
    return [dict(zip(vary, values, strict=True)) for values in product(*vary.values())]


def _check_task(
    task: Callable[..., Any] | None, variant: Mapping[str, Any], given: set[str]
) -> None:
    if not callable(task):
        raise DagjudgeError("`vary` passes its values to a `task`, and there is none.")
    try:
        signature = inspect.signature(task)
        signature.bind(None, **dict.fromkeys(signature.parameters.keys() & given) | dict(variant))
    except TypeError as error:
        raise DagjudgeError(f"The task cannot take the values of `vary`: {error}.") from None


def _names(variants: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    """File names that differ even where letter case does not count."""
    seen: Counter[str] = Counter()
    for variant in variants:
        parts = (f"{name}={as_text(value)[:30]}" for name, value in variant.items())
        name = ",".join(re.sub(r"[^\w=.+-]+", "_", part) for part in parts)[:60]
        seen[name.casefold()] += 1
        yield name if seen[name.casefold()] == 1 else f"{name}~{seen[name.casefold()]}"
