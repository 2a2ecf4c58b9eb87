"""Below the judges, answers a request from the replies on file, or keeps it for the next round."""

import asyncio
import json
import shutil
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from hashlib import blake2b
from pathlib import Path
from typing import Any

from dagjudge.files import sole_writer
from dagjudge.judges.base import DelegatingJudge, Judge, as_judge
from dagjudge.judges.batching import provider
from dagjudge.judges.batching.files import BatchFiles
from dagjudge.judges.limits import Budget, BudgetSpent
from dagjudge.judges.openai import OpenAIJudge
from dagjudge.judges.protocol import JudgeError, JudgeUnavailable, NotAsked, asker
from dagjudge.model.values import counted

ATTEMPTS = 3
"""How often a request is sent whose line fails or expires."""
_PROVIDERS_PRICE = 0.5
_BYTES_IN_A_TOKEN = 4


class AwaitingReplies(JudgeUnavailable):
    """The requests are in a folder, for the user to have answered."""


class _BatchedJudge(DelegatingJudge):
    def __init__(self, judge: OpenAIJudge) -> None:
        super().__init__(as_judge(judge))
        self.requests_per_minute = self.tokens_per_minute = None
        self.is_batched = True


@dataclass
class _Lane:
    """The requests of one judge."""

    judge: Any
    stand_in: Any = None
    wanted: dict[str, dict[str, bytes]] = field(default_factory=dict)
    """The lines of the next round, by URL and then by id."""


class Batches:
    def __init__(self, folder: Path, *, by_provider: bool) -> None:
        self.root = self.folder = folder
        self.by_provider = by_provider
        self._lanes: dict[int, _Lane] = {}
        self._files: dict[Path, BatchFiles] = {}
        self._spent = Budget()

    def judge(self, judge: Judge, *, is_new: bool = False) -> Judge:
        """The judge to ask in its place. With `is_new`, one that remembers no earlier answer."""
        if not isinstance(direct := judge.original, OpenAIJudge):
            return judge
        lane = self._lanes.setdefault(id(direct), _Lane(direct))
        if lane.stand_in and not is_new:
            return lane.stand_in
        factor = _PROVIDERS_PRICE if self.by_provider else 1
        stand_in = _BatchedJudge(direct.through(partial(self._post, lane), factor))
        lane.stand_in = lane.stand_in if is_new else stand_in
        return stand_in

    @property
    def is_waiting(self) -> bool:
        return any(lane.wanted for lane in self._lanes.values())

    def claim(self, run: str) -> ExitStack:
        """A provider's batches are kept in a folder for each run, which `run` identifies."""
        self.folder = self.root / _digest(run) if self.by_provider else self.root
        return sole_writer(self.folder / "requests")

    def discard(self) -> None:
        """Once their replies are in a run, they must not answer a later one."""
        if self.by_provider:
            shutil.rmtree(self.folder, ignore_errors=True)
            self._files.clear()

    async def send(self, budget: Budget) -> None:
        """Have this round answered or, if one was sent before a kill, that one."""
        folders = {self._files_of(lane): lane.judge for lane in self._lanes.values()}
        if not any(files.unanswered() for files in folders):
            self._check(budget)
            for lane in self._lanes.values():
                for lines in lane.wanted.values():
                    self._files_of(lane).add(lines[name] for name in sorted(lines))
        for lane in self._lanes.values():
            lane.wanted.clear()
        waiting = [(path, judge) for files, judge in folders.items() for path in files.unanswered()]
        if not self.by_provider:
            pairs = ", and ".join(f"{p} in {BatchFiles.replies_to(p)}" for p, _ in waiting)
            raise AwaitingReplies(f"Have the requests answered: {pairs}. Then run this again.")
        jobs = (provider.answer(path, judge) for path, judge in waiting)
        for error in filter(None, await asyncio.gather(*jobs, return_exceptions=True)):
            raise error
        for files in folders:
            files.read_new()

    def _files_of(self, lane: _Lane) -> BatchFiles:
        own = _digest(repr(lane.judge))
        folder = self.folder / own if self.by_provider else self.folder
        if folder not in self._files:
            files = BatchFiles(folder)
            files.read_new()
            self._files[folder] = files
        return self._files[folder]

    def read(self) -> None:
        """Now, so that a damaged file is one message and not an error in every case."""
        for lane in self._lanes.values():
            self._files_of(lane)

    async def _post(
        self, lane: _Lane, path: str, body: dict[str, Any]
    ) -> tuple[int, str, dict[str, str]]:
        name, files = _digest(json.dumps([path, body, asker.get().attempt])), self._files_of(lane)
        if reply := files.reply(name):
            return *reply, {}
        if files.failures[name] >= ATTEMPTS:
            cause = files.causes.get(name, "It got no reply.")
            raise JudgeError(f"The request failed in {ATTEMPTS} batches. {cause}")
        line = {"custom_id": name, "method": "POST", "url": f"/v1{path}", "body": body}
        lane.wanted.setdefault(path, {})[name] = (
            json.dumps(line, ensure_ascii=False).encode() + b"\n"
        )
        raise NotAsked(
            "This request was in no batch. Do the rule's functions always give the same?"
        )

    def _check(self, budget: Budget) -> None:
        """A batch cannot be stopped halfway, so one that would pass a limit is not sent."""
        for lane in self._lanes.values():
            lines = [line for by_name in lane.wanted.values() for line in by_name.values()]
            self._spent.requests += len(lines)
            read = sum(map(len, lines)) / _BYTES_IN_A_TOKEN
            self._spent.cost += read * (lane.stand_in.input_price or 0) / 1e6
        if budget.max_requests is not None and self._spent.requests > budget.max_requests:
            total = counted(self._spent.requests, "request")
            raise BudgetSpent(
                f"The next batch makes {total} in all, and the limit is {budget.max_requests:,}."
            )
        if budget.max_cost is not None and self._spent.cost > budget.max_cost:
            total = f"about {self._spent.cost:.4g} in all"
            raise BudgetSpent(
                f"The next batch costs {total}, and the limit is {budget.max_cost:g}."
            )


def _digest(text: str) -> str:
    return blake2b(text.encode(errors="backslashreplace"), digest_size=12).hexdigest()
