"""What the workers of a Ray job share: one cache, one budget and one run file."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import ray

from dagjudge.errors import DagjudgeError
from dagjudge.judges.cache import Cache
from dagjudge.judges.limits import Budget, BudgetSpent
from dagjudge.judges.protocol import Call, JudgeUnavailable, Reply
from dagjudge.model.case_result import CaseResult
from dagjudge.running.provenance import journal_of, new_run
from dagjudge.running.scoring import Scoring
from dagjudge.running.store.journal import Journal


class Ledger:
    """An actor on the machine that started the job, since SQLite and appending need one disk.

    Ray keeps no order, so a case is known by the digest of its row.
    """

    def __init__(
        self, make_scoring: Callable[[], Scoring], budget: Budget, cache: Path | None
    ) -> None:
        self._scoring, self._budget = make_scoring(), budget
        self._cache = cache and Cache(cache)
        self._journal: Journal | None = None
        self._indexes: dict[str | None, int] = {}
        self._seen: set[str] = set()
        self._next = 0

    def call(self, method: str, *arguments: Any) -> Any:
        """Gives an error in place of raising it, since Ray would wrap it in a stack trace."""
        try:
            return getattr(self, method)(*arguments)
        except DagjudgeError as error:
            return error

    def get(self, key: str) -> Reply | None:
        assert self._cache
        return self._cache.get(key)

    def put(self, key: str, judge: str, reply: Reply) -> Reply:
        assert self._cache
        return self._cache.put(key, judge, reply)

    def admit(self) -> None:
        self._budget.admit()

    def charge(self, calls: Sequence[Call], answered: bool) -> None:
        self._budget.charge(calls, answered=answered)

    def open(self, path: Path, resume: bool) -> tuple[dict[str, Reply], list[str]]:
        """Gives the shared replies that the file holds, and any warnings."""
        warnings: list[str] = []
        run = new_run(dataset="a Ray dataset")
        with journal_of(self._scoring, path, run, warnings.append).closing_on_failure() as journal:
            if resume:
                journal.resume()
            journal.open()
        self._journal, self._next = journal, journal.length
        self._indexes = {digest: index for index, digest in journal.finished_rows().items()}
        return dict(self._scoring.judges.shared), warnings

    def finished(self, digests: Sequence[str]) -> dict[str, CaseResult]:
        assert self._journal
        self._seen.update(digests)
        found = {d: self._journal.finished(self._indexes.get(d, -1)) for d in digests}
        return {digest: case for digest, case in found.items() if case is not None}

    def add(self, result: CaseResult, digest: str, shared: dict[str, Reply]) -> None:
        assert self._journal
        self._scoring.judges.shared.update(shared)
        if digest not in self._indexes:
            self._indexes[digest], name = self._next, result.id or str(self._next + 1)
            self._journal.add(replace(result, index=self._next, id=name), digest)
            self._next += 1

    def close(self, stopped: str | None) -> None:
        """A whole run leaves out the stored cases that the dataset no longer has."""
        assert self._journal
        if not stopped and (gone := self._indexes.keys() - self._seen):
            self._journal.forget({self._indexes[digest] for digest in gone})
        self._journal.run.stopped = stopped
        self._journal.close()


class Remote:
    """The ledger, as the job and its workers call it. It also stands in for a Cache."""

    def __init__(self, actor: Any) -> None:
        self._actor = actor

    def call(self, method: str, *arguments: Any) -> Any:
        try:
            reply = ray.get(self._actor.call.remote(method, *arguments))
        except ray.exceptions.RayActorError:
            # Ray would take this for the death of the worker, and try its rows again for ever.
            reply = JudgeUnavailable("The process that keeps the job's cache and run file died.")
        if isinstance(reply, DagjudgeError):
            raise reply
        return reply

    def get(self, key: str) -> Any:
        return self.call("get", key)

    def put(self, key: str, judge: str, reply: Reply) -> Any:
        return self.call("put", key, judge, reply)


class SharedBudget(Budget):
    def __init__(self, ledger: Remote) -> None:
        super().__init__(gives_up=True)
        self._ledger = ledger

    def admit(self) -> None:
        super().admit()
        try:
            self._ledger.call("admit")
        except BudgetSpent as spent:
            self.stop(spent)
            raise

    def charge(self, calls: Sequence[Call], *, answered: bool) -> None:
        self._ledger.call("charge", calls, answered)
