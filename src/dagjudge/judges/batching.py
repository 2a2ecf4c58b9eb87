"""Batch rounds: a request is answered from the replies on file, or kept for the next round."""

import asyncio
import json
import shutil
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import partial
from hashlib import blake2b
from pathlib import Path
from typing import Any

from dagjudge.errors import DagjudgeError
from dagjudge.files import sole_writer
from dagjudge.judges.base import Judge, as_judge
from dagjudge.judges.batch_files import BatchFiles, answer, asked_in, replies_to, tokens_in
from dagjudge.judges.connection import Response
from dagjudge.judges.limits import Budget, BudgetSpent
from dagjudge.judges.openai import OpenAIJudge
from dagjudge.judges.protocol import (
    Adapted,
    JudgeError,
    JudgeUnavailable,
    NotAsked,
    Option,
    Question,
    asker,
)
from dagjudge.judges.sender import ATTEMPTS
from dagjudge.model.values import counted

_MOST_BATCHES = 3
"""How often a request is sent whose line fails or expires."""
_PROVIDERS_PRICE = 0.5


class AwaitingReplies(JudgeUnavailable):
    """The requests are in a folder, for the user to have answered."""


@dataclass
class _Lane:
    """The requests of one judge."""

    judge: OpenAIJudge
    stand_in: Judge | None = None
    wanted: dict[str, dict[str, bytes]] = field(default_factory=dict)
    """The lines of the next round, by URL and then by id."""
    is_probed: bool = False

    @property
    def lines(self) -> dict[str, bytes]:
        return {name: line for lines in self.wanted.values() for name, line in lines.items()}


class Batches:
    """The rounds of a run. With `by_provider` the Batch API answers them, and else the user."""

    def __init__(self, folder: Path, *, by_provider: bool) -> None:
        self.root = self.folder = folder
        self.by_provider = by_provider
        self._price = _PROVIDERS_PRICE if by_provider else 1
        self._lanes: dict[int, _Lane] = {}
        self._files: dict[Path, BatchFiles] = {}
        self._costs: dict[str, float] = {}
        """Of the input of each request that was submitted, and not refused."""

    def judge(self, judge: Judge, *, is_new: bool = False) -> Judge:
        """The judge to ask in its place. With `is_new`, one that remembers no earlier answer."""
        if not isinstance(direct := judge.original, OpenAIJudge):
            return judge
        lane = self._lanes.setdefault(id(direct), _Lane(direct))
        stand_in = as_judge(direct.through(partial(self._post, lane), self._price))
        stand_in.is_batched = True
        stand_in.requests_per_minute = stand_in.tokens_per_minute = None
        if is_new:
            return stand_in
        lane.stand_in = lane.stand_in or stand_in
        return lane.stand_in

    @property
    def is_waiting(self) -> bool:
        return any(lane.wanted for lane in self._lanes.values())

    def claim(self, run: str) -> ExitStack:
        """A provider's batches are kept in a folder for each run, which `run` identifies."""
        self.folder = self.root / _digest(run) if self.by_provider else self.root
        return sole_writer(self.folder / "requests")

    def read(self) -> None:
        """Now, so that a damaged file is one message and not an error in every case."""
        for lane in self._lanes.values():
            self._files_of(lane)

    def discard(self) -> None:
        """Once their replies are in a run, they must not answer a later one."""
        if self.by_provider:
            shutil.rmtree(self.folder, ignore_errors=True)
            self._files.clear()

    async def send(self, budget: Budget) -> None:
        """Have this round answered or, if one was sent before a kill, that one."""
        lanes = self._lanes.values()
        folders = {self._files_of(lane): lane.judge for lane in lanes}
        try:
            if not any(files.unanswered() for files in folders):
                await self._write_round(budget)
        finally:
            for lane in lanes:
                lane.wanted.clear()
        if not self.by_provider:
            waiting = (path for files in folders for path in files.unanswered())
            pairs = ", and ".join(f"{path} in {replies_to(path)}" for path in waiting)
            raise AwaitingReplies(f"Have the requests answered: {pairs}. Then run this again.")
        jobs = (answer(files, judge) for files, judge in folders.items())
        for error in filter(None, await asyncio.gather(*jobs, return_exceptions=True)):
            raise error

    async def _write_round(self, budget: Budget) -> None:
        """It writes nothing if it finds that the next walk will want other requests."""
        lanes = self._lanes.values()
        for lane in lanes if self.by_provider and budget.max_requests != 0 else ():
            if self._adopts(lane) or await _learns_from_probe(lane):
                return
        self._check(budget)
        for lane in lanes:
            for lines in lane.wanted.values():
                self._files_of(lane).add(lines[name] for name in sorted(lines))

    def _adopts(self, lane: _Lane) -> bool:
        """Take over the wanted requests that a stopped run, such as of other metrics, has sent."""
        own, wanted, has_adopted = self._files_of(lane), set(lane.lines), False
        known = {name for path in own.requests() for name in asked_in(path)}
        for folder in set(self.root.glob(f"*/{own.folder.name}")) - {own.folder}:
            with suppress(DagjudgeError), sole_writer(folder.parent / "requests"):
                for path in BatchFiles(folder).requests():
                    if ((asked := asked_in(path)) & wanted) - known:
                        own.adopt(path, move=asked <= wanted)
                        known, has_adopted = known | asked, True
        own.read_new()
        return has_adopted

    def _files_of(self, lane: _Lane) -> BatchFiles:
        own = _digest("".join([repr(lane.judge), *lane.judge.header_identity]))
        folder = self.folder / own if self.by_provider else self.folder
        if folder not in self._files:
            files = BatchFiles(folder)
            files.read_new()
            self._files[folder] = files
        return self._files[folder]

    async def _post(self, lane: _Lane, path: str, body: dict[str, Any]) -> Response:
        name = _digest(json.dumps([path, body, asker.get().attempt, *lane.judge.header_identity]))
        files = self._files_of(lane)
        if reply := files.reply(name):
            return *reply, {}
        if files.failures[name] >= _MOST_BATCHES:
            cause = files.causes.get(name, "It got no reply.")
            raise JudgeError(f"The request failed in {_MOST_BATCHES} batches. {cause}")
        request = {"custom_id": name, "method": "POST", "url": f"/v1{path}", "body": body}
        line = json.dumps(request, ensure_ascii=False).encode() + b"\n"
        lane.wanted.setdefault(path, {})[name] = line
        raise NotAsked(
            "This request was in no batch. Do the rule's functions always give the same?"
        )

    def _check(self, budget: Budget) -> None:
        """A batch cannot be stopped halfway, so one that would pass a limit is not sent."""
        for lane in self._lanes.values():
            for name in self._files_of(lane).refused:
                self._costs.pop(name, None)
            price = self._price * (lane.judge.input_price or 0) / 1e6
            self._costs |= {name: price * tokens_in(line) for name, line in lane.lines.items()}
        if budget.max_requests is not None and len(self._costs) > budget.max_requests:
            total, limit = counted(len(self._costs), "request"), budget.max_requests
            raise BudgetSpent(f"The next batch makes {total} in all, and the limit is {limit:,}.")
        if budget.max_cost is not None and (cost := sum(self._costs.values())) > budget.max_cost:
            total, most = f"about {cost:.4g} in all", budget.max_cost
            raise BudgetSpent(f"The next batch costs {total}, and the limit is {most:g}.")


async def _learns_from_probe(lane: _Lane) -> bool:
    """One small direct request finds what the model refuses. A batch finds only one a round."""
    if lane.is_probed or "/chat/completions" not in lane.wanted:
        return False
    lane.is_probed, grades = True, (Option("1"), Option("2"))
    for refusals in range(ATTEMPTS["adapted"]):
        try:
            await lane.judge.choose(Question(text="Give 1.", options=grades, graded=True))
        except Adapted:
            continue
        except JudgeError:  # Some deployments take only batches.
            pass
        return refusals > 0
    return True


def _digest(text: str) -> str:
    return blake2b(text.encode(errors="backslashreplace"), digest_size=12).hexdigest()
