"""Metrics over a Ray Data dataset. What can be refused is refused before the work is spread."""

from __future__ import annotations

import copy
import json
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from hashlib import blake2b
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from dagjudge.api.evaluate import prepare
from dagjudge.api.rules import Metric, Rules
from dagjudge.blocking import block
from dagjudge.config import Config
from dagjudge.errors import DagjudgeError, lacks_extra, listed
from dagjudge.integrations._geval_steps import write_steps
from dagjudge.judges.base import Judge
from dagjudge.judges.cache import Cache
from dagjudge.judges.limits import Budget
from dagjudge.judges.protocol import Reply
from dagjudge.model.case import CaseError
from dagjudge.model.case_result import CaseResult
from dagjudge.model.values import plain
from dagjudge.readers.columns import lay_out
from dagjudge.readers.dataset import LOOKAHEAD
from dagjudge.readers.rows import RowReader
from dagjudge.running.evaluation import refuse_existing
from dagjudge.running.judges import RunJudges
from dagjudge.running.options import FilePath, RunOptions, ScorerOptions
from dagjudge.running.scoring import Scoring
from dagjudge.running.selection import MetricSet, Selection
from dagjudge.running.store.records import line_of
from dagjudge.running.store.run_file import UNFINISHED
from dagjudge.running.stream import score_stream

try:
    import pyarrow as pa
    import ray
    from ray.data import ActorPoolStrategy
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    from dagjudge.integrations._ray_ledger import Ledger, Remote, SharedBudget
except ImportError as missing:
    raise DagjudgeError(lacks_extra("Ray", "ray")) from missing

if TYPE_CHECKING:
    from ray.data import Dataset

__all__ = ["evaluate"]

_OF_A_CASE = ("eval_outcome", "eval_problem", "eval_results")
_OF_A_RESULT = {
    "status": pa.string(),
    "score": pa.float64(),
    "passed": pa.bool_(),
    "label": pa.string(),
    "reason": pa.string(),
}


def evaluate(
    rules: Rules | Metric | Iterable[Metric] | FilePath,
    dataset: Dataset,
    *,
    workers: int,
    batch_size: int = 1024,
    judge: Judge | str | None = None,
    judges: Mapping[str, Judge | str] | None = None,
    mapping: Mapping[str, str] | None = None,
    list_separator: str | None = None,
    cache: bool | FilePath | None = None,
    max_requests: int | None = None,
    max_cost: float | None = None,
    out: FilePath | None = None,
    resume: bool = False,
    overwrite: bool = False,
) -> Dataset:
    """The `dataset` with columns of results added. Without `out`, it is computed when it is read.

    Args:
        workers: How many processes judge.
        batch_size: How many rows a worker takes at a time.
        cache: True for the project's cache, or a file. It is on by default if there is an `out`.
        out: A run file, from which a job that was stopped goes on with `resume`.

    The other arguments are those of `dagjudge.evaluate`, and the budget is that of the whole job.
    """
    for name, number in (("workers", workers), ("batch_size", batch_size)):
        if type(number) is not int or number < 1:
            raise DagjudgeError(f"`{name}` must be a whole number from 1, not {number!r}.")
    batches = dataset.limit(LOOKAHEAD).iter_batches(batch_format="pyarrow")
    if not (first := [row for batch in batches for row in _rows(batch)]):
        raise DagjudgeError("The dataset has no cases.")
    layout = lay_out(first[0], mapping or {})
    if "metrics" in {*layout.direct, *layout.nested}:
        raise DagjudgeError("On Ray every case gets the same metrics. Drop the column `metrics`.")
    options = RunOptions(
        judge=judge,
        judges=judges,
        mapping=mapping,
        list_separator=list_separator,
        max_requests=max_requests,
        max_cost=max_cost,
        out=out,
        resume=resume,
        overwrite=overwrite,
    )
    if out:
        refuse_existing(Path(out), options)
    scoring = prepare(rules, first, replace(options, out=None, resume=False)).scoring
    job = _Job(scoring, workers, mapping or {}, list_separator)
    if taken := [name for name in job.schema.names if name in first[0]]:
        raise DagjudgeError(f"The results need the columns {listed(taken)}. Rename the dataset's.")
    cache = bool(out) if cache is None else cache
    job.share(
        scoring.judges.config.cache_path(cache).resolve() if cache else None,
        scoring.judges.budget,
        out,
    )
    if not (out and job.ledger):
        return _spread(job, dataset, workers, batch_size)
    job.steps, notes = job.ledger.call("open", Path(out).resolve(), resume)
    stopped: str | None = UNFINISHED
    try:
        for note in notes:
            warnings.warn(note, stacklevel=2)
        judged, stopped = _spread(job, dataset, workers, batch_size).materialize(), None
        return judged
    finally:
        job.ledger.call("close", stopped)


def _spread(job: _Job, dataset: Dataset, workers: int, batch_size: int) -> Dataset:
    registry = job.scoring().registry
    if varying := block(write_steps(job.rules.values(), registry)):
        warnings.warn(
            f"The criteria of {listed(varying)} depend on the case, so each worker writes their "
            "evaluation steps for itself. To grade alike on all, give the node `step` lines.",
            stacklevel=3,
        )
    job.steps = dict(registry.shared)
    # Ray hands out whole blocks, and a million short rows can be one: one worker would get all.
    return dataset.repartition(target_num_rows_per_block=batch_size).map_batches(
        _Worker,
        fn_constructor_args=(job,),
        compute=ActorPoolStrategy(size=workers),
        batch_size=batch_size,
        batch_format="pyarrow",
        udf_modifying_row_count=False,
    )


class _Job:
    """What each worker is sent. Judges hold keys, and Ray would log a dataclass's fields."""

    def __init__(
        self, scoring: Scoring, workers: int, mapping: Mapping[str, str], list_separator: str | None
    ) -> None:
        self.rules = {
            name: rule.renamed(name) for name, rule in scoring.metrics.metrics_by_name.items()
        }
        self.mapping, self.list_separator = mapping, list_separator
        self.steps: dict[str, Reply] = {}
        self.ledger: Remote | None = None
        self.is_cached = self.is_limited = self.is_stored = False
        # Two names for one judge must stay one judge, with one allowance.
        managed = scoring.judges.judges
        shares = {id(m.judge): _share(m.judge, workers) for m in managed.values()}
        self.judges = {name: shares[id(m.judge)] for name, m in managed.items()}
        columns = [(f"{n}_{part}", kind) for n in self.rules for part, kind in _OF_A_RESULT.items()]
        self.schema = pa.schema([*columns, *((name, pa.string()) for name in _OF_A_CASE)])

    def share(self, cache: Path | None, budget: Budget, out: FilePath | None) -> None:
        is_limited = budget.max_requests is not None or budget.max_cost is not None
        if cache or is_limited or out:
            here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), False)
            actor = ray.remote(Ledger).options(num_cpus=0, scheduling_strategy=here)
            self.ledger = Remote(actor.remote(copy.copy(self).scoring, budget, cache))
            self.is_cached, self.is_limited, self.is_stored = bool(cache), is_limited, bool(out)

    def scoring(self) -> Scoring:
        named = {name: judge for name, judge in self.judges.items() if name}
        options = ScorerOptions(judge=self.judges.get(None), judges=named)
        registry = RunJudges.of(options, Config())
        registry.shared.update(self.steps)
        registry.budget.gives_up = True
        if self.ledger and self.is_cached:
            registry.cache = cast(Cache, self.ledger)
        if self.ledger and self.is_limited:
            registry.budget = SharedBudget(self.ledger)
        metrics = MetricSet(list(self.rules.values()), {}, Config())
        return Scoring(options, Selection(metrics, None, registry), registry)


def _share(judge: Judge, workers: int) -> Judge:
    """A copy of the judge with one worker's part of its limits."""
    own = copy.copy(judge)
    for name in ("requests_per_minute", "tokens_per_minute", "concurrency"):
        # The local judge runs on each worker, so there is no endpoint to spare.
        if (limit := getattr(judge, name)) and not judge.is_local:
            share = max(1, limit // workers) if name == "concurrency" else limit / workers
            try:
                object.__setattr__(own, name, share)
            except AttributeError:
                message = f"`{name}` of {judge.name} is read-only, so workers cannot share it."
                raise DagjudgeError(message) from None
    return own


class _Worker:
    """One event loop serves all its batches, and so does one client for each judge."""

    def __init__(self, job: _Job) -> None:
        self._job, self._scoring = job, job.scoring()
        self._reader = RowReader(job.mapping, job.list_separator, warnings.warn)
        self._ledger = job.ledger if job.is_stored else None
        self._steps_sent: set[str] = set()

    def __call__(self, batch: pa.Table) -> pa.Table:
        cases = self._scoring.judges.wait_for(self._judge_all(_rows(batch)))
        if stopped := self._scoring.judges.budget.stopped:
            raise DagjudgeError(str(stopped))
        added = pa.Table.from_pylist(list(map(_cells, cases)), schema=self._job.schema)
        for field, column in zip(added.schema, added.columns, strict=True):
            batch = batch.append_column(field, column)
        return batch

    async def _judge_all(self, rows: list[dict[str, Any]]) -> list[CaseResult]:
        digests = (
            [_digest([row, self._job.mapping, self._job.list_separator]) for row in rows]
            if self._ledger
            else [""] * len(rows)
        )
        earlier = self._ledger.call("finished", digests) if self._ledger else {}

        async def judged(row: dict[str, Any], digest: str) -> CaseResult:
            self._store(result := await self._judge(row), digest)
            return result

        jobs = (
            earlier[digest] if digest in earlier else partial(judged, row, digest)
            for row, digest in zip(rows, digests, strict=True)
        )
        results: list[CaseResult] = []
        # Only so many at a time, so that a kill finds few of them unfinished.
        await score_stream(jobs, results.append, 2 * self._scoring.judges.requests_at_once)
        return results

    async def _judge(self, row: dict[str, Any]) -> CaseResult:
        try:
            case = self._reader.case(row)
        except (CaseError, ValueError) as error:
            return CaseResult(0, self._reader.own_id(row) or "", None, {}, str(error))
        return replace(
            await self._scoring.score(case, self._scoring.metrics.common, 0), id=case.id or ""
        )

    def _store(self, result: CaseResult, digest: str) -> None:
        registry = self._scoring.judges
        if self._ledger and (result.is_complete or not registry.budget.stopped):
            new = {key: registry.shared[key] for key in registry.shared.keys() - self._steps_sent}
            self._steps_sent.update(new)
            self._ledger.call("add", result, digest, new)


def _digest(row: object) -> str:
    return blake2b(json.dumps(plain(row), sort_keys=True).encode(), digest_size=12).hexdigest()


def _rows(batch: pa.Table) -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = batch.to_pylist(maps_as_pydicts="strict")
    for name in (field.name for field in batch.schema if pa.types.is_nested(field.type)):
        for row in rows:
            row[name] = _without_nulls(row[name])
    return rows


def _without_nulls(value: Any) -> Any:
    """Arrow gives each map of a column the keys of all the others, as nulls."""
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return list(map(_without_nulls, value)) if isinstance(value, list) else value


def _cells(case: CaseResult) -> dict[str, Any]:
    cells = {
        f"{name}_{part}": getattr(result, part)
        for name, result in case.results.items()
        for part in _OF_A_RESULT
    }
    whole = case.outcome, case.problem, line_of(case.results).rstrip()
    cells.update(zip(_OF_A_CASE, whole, strict=True))
    # Half an emoji, which UTF-8 cannot hold, becomes its escape.
    return {
        name: cell.encode(errors="backslashreplace") if isinstance(cell, str) else cell
        for name, cell in cells.items()
    }
