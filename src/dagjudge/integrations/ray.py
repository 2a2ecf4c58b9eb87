"""Metrics over a Ray Data dataset. What can be refused is refused before the work is spread."""

from __future__ import annotations

import copy
import json
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial, partialmethod
from hashlib import blake2b
from operator import attrgetter
from pathlib import Path
from typing import Any, cast

from dagjudge.api.evaluate import prepare
from dagjudge.api.rules import Metric, Rules
from dagjudge.blocking import block
from dagjudge.config import Config
from dagjudge.errors import DagjudgeError, lacks_extra, listed
from dagjudge.integrations._geval_steps import write_steps
from dagjudge.judges.base import Judge, JudgeLike
from dagjudge.judges.cache import Cache
from dagjudge.judges.limits import Budget, BudgetSpent
from dagjudge.judges.protocol import JudgeUnavailable, Reply
from dagjudge.model.case import CaseError
from dagjudge.model.case_result import CaseResult
from dagjudge.model.redaction import redacted
from dagjudge.model.result import JudgeCall
from dagjudge.model.values import plain
from dagjudge.readers.dataset import LOOKAHEAD
from dagjudge.readers.rows import RowReader
from dagjudge.running.evaluation import refuse_existing
from dagjudge.running.judges import RunJudges
from dagjudge.running.options import FilePath, RunOptions, ScorerOptions, check_number
from dagjudge.running.provenance import journal_of, new_run
from dagjudge.running.scoring import Scoring
from dagjudge.running.selection import MetricSet, Selection
from dagjudge.running.store.records import line_of
from dagjudge.running.store.run_file import UNFINISHED
from dagjudge.running.stream import score_stream

try:
    import pyarrow as pa
    import ray
    from ray.data import ActorPoolStrategy, Dataset
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy
except ImportError as missing:
    raise DagjudgeError(lacks_extra("Ray", "ray")) from missing

__all__ = ["evaluate"]

_OF_A_CASE = ("eval_outcome", "eval_problem", "eval_results")
_OF_A_RESULT = {
    "status": pa.string(),
    "score": pa.float64(),
    "passed": pa.bool_(),
    "label": pa.string(),
    "reason": pa.string(),
}
_SAME_METRICS = "On Ray every case gets the same metrics. Drop the column `metrics`."


def evaluate(
    rules: Rules | Metric | Iterable[Metric] | FilePath,
    dataset: Dataset,
    *,
    workers: int,
    batch_size: int = 1024,
    judge: JudgeLike | str | None = None,
    judges: Mapping[str, JudgeLike | str] | None = None,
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
    check_number("workers", workers, 1)
    check_number("batch_size", batch_size, 1)
    options = RunOptions(
        judge=judge,
        judges=judges,
        mapping=mapping,
        list_separator=list_separator,
        cache=bool(out) if cache is None else cache,
        max_requests=max_requests,
        max_cost=max_cost,
        out=out,
        resume=resume,
        overwrite=overwrite,
    )
    job = _checked_job(rules, dataset, options, workers)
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


def _checked_job(rules: Any, dataset: Dataset, options: RunOptions, workers: int) -> _Job:
    batches = dataset.limit(LOOKAHEAD).iter_batches(batch_format="pyarrow")
    if not (first := [row for batch in batches for row in _rows(batch)]):
        raise DagjudgeError("The dataset has no cases.")
    evaluation = prepare(rules, first, replace(options, out=None, resume=False))
    if any(getattr(row, "metrics", None) for row in evaluation.rows()):
        raise DagjudgeError(_SAME_METRICS)
    if options.out:
        evaluation.refuse_input(Path(options.out), None)
        refuse_existing(Path(options.out), options)
    job = _Job(evaluation.scoring, options, workers)
    if taken := [name for name in job.schema.names if name in first[0]]:
        raise DagjudgeError(f"The results need the columns {listed(taken)}. Rename the dataset's.")
    return job


def _spread(job: _Job, dataset: Dataset, workers: int, batch_size: int) -> Dataset:
    judges = job.scoring().judges
    if varying := block(write_steps(job.rules, judges)):
        warnings.warn(
            f"The criteria of {listed(varying)} depend on the case, so each worker writes their "
            "evaluation steps for itself. To grade alike on all, give the node `step` lines.",
            stacklevel=3,
        )
    job.steps = dict(judges.shared)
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

    def __init__(self, scoring: Scoring, options: RunOptions, workers: int) -> None:
        rules, judges = scoring.metrics.metrics_by_name, scoring.judges
        self.rules = [rule.renamed(name) for name, rule in rules.items()]
        self.reading = options.mapping or {}, options.list_separator
        columns = [(f"{n}_{part}", kind) for n in rules for part, kind in _OF_A_RESULT.items()]
        self.schema = pa.schema([*columns, *((name, pa.string()) for name in _OF_A_CASE)])
        # Two names for one judge must stay one judge, with one allowance.
        shares = {id(judge): _share(judge, workers) for judge in judges.judges.values()}
        named = {name: shares[id(judge)] for name, judge in judges.judges.items()}
        self.options = ScorerOptions(
            judge=named.pop(None, None), judges=cast(Any, named), merge=scoring.merges
        )
        self.steps: dict[str, Reply] = {}
        self.is_cached, self.is_stored = bool(judges.cache), bool(options.out)
        self.is_limited = options.max_requests is not None or options.max_cost is not None
        self.ledger: _Remote | None = None
        if self.is_cached or self.is_stored or self.is_limited:
            here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), False)
            actor = ray.remote(_Ledger).options(num_cpus=0, scheduling_strategy=here)
            cache = judges.cache and Cache(judges.cache.path.resolve())
            self.ledger = _Remote(actor.remote(self, judges.budget, cache))

    def scoring(self) -> Scoring:
        judges = RunJudges.of(self.options, Config())
        judges.shared.update(self.steps)
        judges.budget.gives_up = True
        if self.ledger and self.is_cached:
            judges.cache = cast(Cache, self.ledger)
        if self.ledger and self.is_limited:
            judges.budget = _SharedBudget(self.ledger)
        metrics = Selection(MetricSet(self.rules, {}, Config()), None, judges)
        return Scoring(self.options, metrics, judges)


def _share(judge: Judge, workers: int) -> JudgeLike:
    """A copy of the user's judge with one worker's part of its limits."""
    own: Any = copy.copy(judge.original)
    for name in ("requests_per_minute", "tokens_per_minute", "concurrency"):
        # The local judge runs on each worker, so there is no endpoint to spare.
        if (limit := getattr(judge, name)) and not judge.is_local:
            share = max(1, limit // workers) if name == "concurrency" else limit / workers
            try:
                object.__setattr__(own, name, share)
            except AttributeError:
                message = f"`{name}` of {judge.name} is read-only, so workers cannot share it."
                raise DagjudgeError(message) from None
    return cast(JudgeLike, own)


class _Worker:
    """One event loop serves all its batches, and so does one client for each judge."""

    def __init__(self, job: _Job) -> None:
        self._job, self._scoring = job, job.scoring()
        self._reader = RowReader(*job.reading, warnings.warn)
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
        jobs: list[Any] = [partial(self._judge, row) for row in rows]
        if self._job.is_stored and (ledger := self._job.ledger):
            digests = [_digest([row, *self._job.reading]) for row in rows]
            finished = ledger.call("finished", digests)
            jobs = [
                partial(self._judge_and_store, row, digest, ledger) if earlier is None else earlier
                for row, digest, earlier in zip(rows, digests, finished, strict=True)
            ]
        results: list[CaseResult] = []
        # Only so many at a time, so that a kill finds few of them unfinished.
        await score_stream(jobs, results.append, 2 * self._scoring.judges.requests_at_once)
        return results

    async def _judge(self, row: dict[str, Any]) -> CaseResult:
        try:
            if (case := self._reader.case(row)).metrics:
                raise CaseError(_SAME_METRICS)
        except (CaseError, ValueError) as error:
            return CaseResult(0, self._reader.own_id(row) or "", None, {}, str(error))
        result = await self._scoring.score(case, self._scoring.metrics.common)
        return replace(result, id=case.id or "")

    async def _judge_and_store(self, row: Any, digest: str, ledger: _Remote) -> CaseResult:
        result, judges = await self._judge(row), self._scoring.judges
        if result.is_complete or not judges.budget.stopped:
            new = {key: judges.shared[key] for key in judges.shared.keys() - self._steps_sent}
            self._steps_sent.update(new)
            ledger.call("add", result, digest, new)
        return result


class _Ledger:
    """What the workers share: one cache, one budget and one run file.

    It is an actor on the machine that started the job, since SQLite and appending need one disk.
    Ray keeps no order, so a case is known by the digest of its row.
    """

    def __init__(self, job: _Job, budget: Budget, cache: Cache | None) -> None:
        self._scoring, self.budget, self.cache = job.scoring(), budget, cache
        self._seen: set[str] = set()

    def call(self, method: str, *arguments: Any, **named: Any) -> Any:
        """Gives an error in place of raising it, since Ray would wrap it in a stack trace."""
        try:
            return attrgetter(method)(self)(*arguments, **named)
        except DagjudgeError as error:
            return error

    def open(self, path: Path, resume: bool) -> tuple[dict[str, Reply], list[str]]:
        """Gives the shared replies that the file holds, and any warnings."""
        notes: list[str] = []
        run = new_run(dataset="a Ray dataset")
        with journal_of(self._scoring, path, run, notes.append).closing_on_failure() as journal:
            if resume:
                journal.resume()
            journal.open()
        self._journal, self._next = journal, journal.length
        self._indexes = {digest: index for index, digest in journal.finished_rows().items()}
        return dict(self._scoring.judges.shared), notes

    def finished(self, digests: Sequence[str]) -> list[CaseResult | None]:
        self._seen.update(digests)
        return [self._journal.finished(self._indexes.get(digest, -1)) for digest in digests]

    def add(self, result: CaseResult, digest: str, shared: dict[str, Reply]) -> None:
        self._scoring.judges.shared.update(shared)
        if digest not in self._indexes:
            self._indexes[digest], name = self._next, result.id or str(self._next + 1)
            self._journal.add(replace(result, index=self._next, id=name), digest)
            self._next += 1

    def close(self, stopped: str | None) -> None:
        """A whole run leaves out the stored cases that the dataset no longer has."""
        if not stopped and (gone := self._indexes.keys() - self._seen):
            self._journal.forget({self._indexes[digest] for digest in gone})
        self._journal.run.stopped = stopped
        self._journal.close()


class _Remote:
    """The ledger, as the job and its workers call it. It also stands in for a Cache."""

    def __init__(self, actor: Any) -> None:
        self._actor = actor

    def call(self, method: str, *arguments: Any, **named: Any) -> Any:
        try:
            reply = ray.get(self._actor.call.remote(method, *arguments, **named))
        except ray.exceptions.RayActorError:
            # Ray would take this for the death of the worker, and try its rows again for ever.
            reply = JudgeUnavailable("The process that keeps the job's cache and run file died.")
        if isinstance(reply, DagjudgeError):
            raise reply
        return reply

    get, put = partialmethod(call, "cache.get"), partialmethod(call, "cache.put")


class _SharedBudget(Budget):
    def __init__(self, ledger: _Remote) -> None:
        super().__init__(gives_up=True)
        self._ledger = ledger

    def admit(self) -> None:
        super().admit()
        try:
            self._ledger.call("budget.admit")
        except BudgetSpent as spent:
            self.stop(spent)
            raise

    def charge(self, calls: Sequence[JudgeCall], *, answered: bool) -> None:
        self._ledger.call("budget.charge", calls, answered=answered)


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
        name: redacted(cell).encode(errors="backslashreplace") if isinstance(cell, str) else cell
        for name, cell in cells.items()
    }
