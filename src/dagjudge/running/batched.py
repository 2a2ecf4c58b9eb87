"""The rounds before a run in batches: walk, send what no reply answers, and walk again.

The walks of the rounds are thrown away. The run itself then finds every reply on file, and so
gives what a direct run would, with the same record of tokens and cost.
"""

import json
from collections.abc import Awaitable, Callable, Iterator
from copy import copy
from dataclasses import replace
from functools import partial
from hashlib import blake2b
from pathlib import Path

from dagjudge.errors import DagjudgeError
from dagjudge.judges.limits import Budget
from dagjudge.model.result import Failure
from dagjudge.model.run import Run
from dagjudge.readers.case import Case
from dagjudge.running.provenance import application_digest, new_run, task_settings
from dagjudge.running.scoring import Scoring
from dagjudge.running.store.journal import Journal, Setup
from dagjudge.running.stream import score_stream
from dagjudge.running.task import Task

MAX_ROUNDS = 100


def identity_of(run: Run, scoring: Scoring) -> str:
    """The same when a command is given again, and another for a run that goes on beside it."""
    metrics = {
        name: [record.digest, record.arguments]
        for name, record in scoring.metrics.records().items()
    }
    return json.dumps([run.dataset, run.task, run.variant, metrics], default=str)


class TaskOutputs:
    """Every round must see the same outputs, also after a kill, so the task runs only once.

    It runs again if the application has changed, and for an output that no file can hold.
    """

    def __init__(self, task: Task, folder: Path, run: Run) -> None:
        variant = blake2b(json.dumps([run.task, run.variant], default=str).encode(), digest_size=4)
        self._task, self._path = task, folder / f"outputs-{variant.hexdigest()}.jsonl"
        self._known: dict[int, Case | Failure] = {}
        code, own = application_digest(task.function), new_run(task=run.task, variant=run.variant)

        def setup() -> Setup:
            return Setup(application=code, settings=task_settings(task.function))

        def resumed() -> Journal:
            journal = Journal(self._path, own, setup, {}, lambda _: None)
            with journal.closing_on_failure():
                journal.resume()
                journal.open()
            return journal

        try:
            self._journal = resumed()
        except DagjudgeError:
            self.discard()
            self._journal = resumed()

    async def run(self, index: int, row: Case, *, is_timed: bool) -> Case | Failure:
        if index not in self._known:
            case: Case | Failure | None = self._journal.output(index, row)
            if case is None:
                case = (await self._task.run(row, is_timed=is_timed)).case
                if isinstance(case, Case):
                    self._journal.add_output(index, row, case)
            self._known[index] = case
        return self._known[index]

    def close(self) -> None:
        self._journal.close()

    def discard(self) -> None:
        """A later run must call the application as it is then."""
        self._path.unlink(missing_ok=True)


async def answer_in_rounds(
    scoring: Scoring,
    rows: Callable[[], Iterator[tuple[int, Case, int]]],
    answered: Callable[[int, Case], Awaitable[Case | Failure]],
) -> None:
    """`rows` gives each case that is still to be judged, with its index and attempt.

    `answered` gives a row with its output.
    """
    assert scoring.judges.batches
    scoring.judges.batches.read()
    trial = _trial_scoring(scoring)

    async def walk(index: int, row: Case, attempt: int) -> None:
        chosen = trial.metrics.for_case(row)
        # The run must not find the batches' replies in the cache, and count no cost for them.
        for managed in map(trial.judges, list(scoring.judges.judges)):
            managed.keeps_replies = not managed.is_batched
        if isinstance(case := await answered(index, row), Case):
            await trial.score(case, chosen, index, attempt=attempt)

    for _ in range(MAX_ROUNDS):
        jobs = (partial(walk, *row) for row in rows())
        await score_stream(jobs, lambda _: None, scoring.judges.requests_at_once)
        if not scoring.judges.batches.is_waiting:
            return
        await scoring.judges.batches.send(scoring.judges.budget)
    raise DagjudgeError(f"The rules still ask for more after {MAX_ROUNDS} rounds of batches.")


def _trial_scoring(scoring: Scoring) -> Scoring:
    registry, batches = scoring.judges, scoring.judges.batches
    assert batches
    direct = [m.name for m in registry.judges.values() if not m.is_batched]
    if registry.judges and len(direct) == len(registry.judges):
        raise DagjudgeError(f"Batches need an `openai:MODEL` judge, and this is {direct[0]}.")
    if direct and not registry.cache:
        raise DagjudgeError(f"{direct[0]} would be asked again in every round. Turn the cache on.")
    detour = partial(batches.judge, is_new=True)
    judges = replace(registry, detour=detour, budget=Budget(), shared=copy(registry.shared))
    return Scoring(replace(scoring.options, on_step=None, on_call=None), scoring.metrics, judges)
