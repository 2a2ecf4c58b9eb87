"""Files of requests in OpenAI's Batch format, their replies, and the API that answers them.

`requests-N.jsonl` is answered by `replies-N.jsonl`, and `requests-N.batch` holds the id of its
batch. A run can be killed at any point, and goes on from these files.
"""

import asyncio
import json
import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from dagjudge.errors import DagjudgeError
from dagjudge.files import explained, read_text, replacing, write_bytes
from dagjudge.judges.chat.faults import Fault
from dagjudge.judges.limits import BYTES_IN_A_TOKEN, TOKENS_IN_AN_IMAGE
from dagjudge.judges.openai import OpenAIJudge
from dagjudge.judges.protocol import JudgeUnavailable

MAX_LINES = 50_000
MAX_BYTES = 190_000_000
"""OpenAI takes at most 50,000 requests and 200 MB in one file."""
FIRST_WAIT = 0.25
LONGEST_WAIT = 60.0
_MOST_FAILED_POLLS = 10
_ENDS = ("completed", "expired", "failed", "cancelled")
_IMAGE = re.compile(rb'"image_url": \{"url": "[^"]*"')
_GO_ON = "Run it again to go on; nothing that was answered is submitted twice."
_log = logging.getLogger("dagjudge")


def tokens_in(line: bytes) -> float:
    """Roughly what the model reads of a request's line."""
    text, images = _IMAGE.subn(b"", line)
    return len(text) / BYTES_IN_A_TOKEN + images * TOKENS_IN_AN_IMAGE


def replies_to(requests: Path) -> Path:
    return requests.with_name(requests.name.replace("requests", "replies"))


def asked_in(requests: Path) -> set[str]:
    return {line["custom_id"] for line, _ in _lines(requests)}


class BatchFiles:
    """The request files of one folder, and an index of their replies."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._read: set[Path] = set()
        self._replies: dict[str, tuple[Path, int]] = {}
        self.failures: Counter[str] = Counter()
        """How often each request went without a reply that could be used."""
        self.causes: dict[str, str] = {}
        self.refused: set[str] = set()

    def requests(self) -> list[Path]:
        found = self.folder.glob("requests-*.jsonl")
        return sorted((p for p in found if re.fullmatch(r"requests-\d+", p.stem)), key=_number)

    def unanswered(self) -> list[Path]:
        return [path for path in self.requests() if not replies_to(path).exists()]

    def add(self, lines: Iterable[bytes], most_tokens: float = float("inf")) -> None:
        """Write requests, which must be for one model and one URL."""
        parts: list[list[bytes]] = []
        size = tokens = 0.0
        for line in lines:
            size, tokens = size + len(line), tokens + (own := tokens_in(line))
            if not parts or len(parts[-1]) == MAX_LINES or size > MAX_BYTES or tokens > most_tokens:
                parts.append([])
                size, tokens = len(line), own
            parts[-1].append(line)
        for part in parts:
            with replacing(self._next()) as file:
                file.writelines(part)

    def adopt(self, requests: Path, *, move: bool) -> None:
        """Take over another folder's file, with its batch and any replies."""
        sources, targets = (
            (path.with_suffix(".batch"), path, replies_to(path))
            for path in (requests, self._next())
        )
        for source, target in zip(sources, targets, strict=True):
            if source.exists():
                write_bytes(target, source.read_bytes())
        for source in reversed(sources) if move else ():
            source.unlink(missing_ok=True)

    def reply(self, name: str) -> tuple[int, str] | None:
        """The status and the body."""
        if name not in self._replies:
            return None
        path, offset = self._replies[name]
        with explained("read", path), path.open("rb") as file:
            file.seek(offset)
            response = json.loads(file.readline())["response"]
        return response.get("status_code", 200), json.dumps(response["body"])

    def read_new(self) -> str | None:
        """Index the new replies. If one says that the quota is spent, give its words."""
        spent = None
        for requests in self.requests():
            if requests in self._read or not (path := replies_to(requests)).exists():
                continue
            asked, excused = asked_in(requests), set()
            for line, offset in _lines(path):
                if (name := line["custom_id"]) not in asked:
                    raise DagjudgeError(
                        f"{path} answers `{name}`, which {requests.name} does not ask."
                    )
                if (fault := _fault(line)) and fault.is_spent_quota:
                    spent = fault.message
                    excused.add(name)
                elif fault and (fault.status >= 500 or fault.status in (408, 409, 429)):
                    self.causes[name] = f"{fault.message}."
                else:  # The judge reads any other refusal itself.
                    self._replies.setdefault(name, (path, offset))
                    self.refused.update([name] if fault else [])
            self.failures.update(asked - self._replies.keys() - excused)
            self._read.add(requests)
        return spent

    def _next(self) -> Path:
        number = max(map(_number, self.requests()), default=0) + 1
        (self.folder / f"requests-{number}.batch").unlink(missing_ok=True)
        return self.folder / f"requests-{number}.jsonl"


def _number(path: Path) -> int:
    return int(path.stem.rpartition("-")[2])


def _lines(path: Path) -> Iterator[tuple[dict[str, Any], int]]:
    with explained("read", path), path.open("rb") as file:
        for number, line in enumerate(file, 1):
            if not line.strip():
                continue
            try:
                record = json.loads(line)
            except (ValueError, RecursionError):
                record = None
            where = f"{path}, line {number}"
            if not (isinstance(record, dict) and isinstance(record.get("custom_id"), str)):
                raise DagjudgeError(f"{where}: this is no JSON object with a `custom_id`.")
            if not record.keys() & {"body", "response", "error"}:
                raise DagjudgeError(f"{where}: a reply needs a `response` or an `error`.")
            yield record, file.tell() - len(line)


def _fault(line: dict[str, Any]) -> Fault | None:
    match line:
        case {"response": {"body": dict(body)} as response}:
            if isinstance(status := response.get("status_code", 200), int):
                return None if status == 200 else Fault(status, json.dumps(body), {}, "")
    return Fault(500, json.dumps(line.get("error") or "The line has no `response.body`"), {}, "")


async def answer(files: BatchFiles, judge: OpenAIJudge) -> None:
    """Have the provider answer every file of the folder that has no replies."""
    if len(waiting := files.unanswered()) > 1:
        jobs = (_answer(path, judge) for path in waiting)
        for outcome in await asyncio.gather(*jobs, return_exceptions=True):
            if isinstance(outcome, BaseException):
                raise outcome
    # What did not fit in the provider's queue goes alone, and then in smaller parts.
    while not (spent := files.read_new()) and (waiting := files.unanswered()):
        if refusal := await _answer(waiting[0], judge):
            _split(files, waiting[0], refusal)
    if spent:
        raise JudgeUnavailable(f"The quota is spent. {spent}. {_GO_ON}")


def _split(files: BatchFiles, requests: Path, refusal: str) -> None:
    lines = requests.read_bytes().splitlines(keepends=True)
    tokens, stated = sum(map(tokens_in, lines)), re.search(r"Limit: (\d[\d,]*)", refusal)
    limit = int(stated[1].replace(",", "")) if stated else tokens
    # A file that is far below the limit was refused because other batches fill the queue.
    if len(lines) == 1 or tokens < limit / 4:
        raise JudgeUnavailable(f"The provider's queue of batches is full. {refusal} {_GO_ON}")
    requests.unlink()
    files.add(lines, min(0.9 * limit, 0.6 * tokens))


async def _answer(requests: Path, judge: OpenAIJudge) -> str | None:
    """Write the file's replies or, if its tokens do not fit in the queue, give that refusal."""
    import openai

    state, client = requests.with_suffix(".batch"), await judge.client()
    try:
        batch = await _finished(client, await _submitted(client, requests, state))
        names = filter(None, (batch.output_file_id, batch.error_file_id))
        parts = [(await client.files.content(name)).text.strip() for name in names]
    except openai.OpenAIError as error:
        is_lost = isinstance(error, openai.NotFoundError) and state.exists()
        advice = f"Use the key that sent it, or remove {state} to pay anew." if is_lost else _GO_ON
        raise JudgeUnavailable(judge.redacted(f"The Batch API failed: {error} {advice}")) from None
    errors = (batch.errors and batch.errors.data) or []
    causes = judge.redacted(" ".join(error.message or error.code for error in errors[:3]))
    if batch.status == "failed" or (batch.status == "cancelled" and not parts):
        state.unlink()
        if any(error.code == "token_limit_exceeded" for error in errors):
            return causes
        requests.unlink()
    else:
        replies = judge.redacted("\n".join(parts), is_reply=True)
        write_bytes(replies_to(requests), f"{replies}\n".encode())
    if batch.status == "cancelled":
        raise JudgeUnavailable(f"The batch {batch.id} was cancelled. {_GO_ON}")
    if batch.status == "failed":
        raise JudgeUnavailable(f"The batch {batch.id} failed. {causes}")
    return None


async def _submitted(client: Any, requests: Path, state: Path) -> str:
    """The id of the file's batch. The upload is noted first, so that a lost id can be found."""
    known = json.loads(read_text(state)) if state.exists() else {}
    if "upload" not in known:
        known["upload"] = (await client.files.create(file=requests, purpose="batch")).id
        write_bytes(state, json.dumps(known).encode())
    elif "batch" not in known:
        async for batch in client.batches.list(limit=100):
            if batch.input_file_id == known["upload"]:
                known["batch"] = batch.id
                break
    if "batch" not in known:
        with requests.open("rb") as file:
            what = {
                "input_file_id": known["upload"],
                "endpoint": json.loads(file.readline())["url"],
            }
        known["batch"] = (await client.batches.create(**what, completion_window="24h")).id
    write_bytes(state, json.dumps(known).encode())
    return str(known["batch"])


async def _finished(client: Any, name: str) -> Any:
    import openai

    _log.warning("Waiting for the batch %s. You can stop this, and run it again later.", name)
    wait, failures = FIRST_WAIT, 0
    while True:
        try:
            if (batch := await client.batches.retrieve(name)).status in _ENDS:
                return batch
            failures = 0
        except (openai.APIConnectionError, openai.InternalServerError, openai.RateLimitError):
            if (failures := failures + 1) == _MOST_FAILED_POLLS:
                raise
        await asyncio.sleep(wait)
        wait = min(1.5 * wait, LONGEST_WAIT)
