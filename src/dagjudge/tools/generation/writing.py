"""What the two kinds of generated cases share: the writer, its price, and what is dropped."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from dagjudge.engine.stops import settle, values_of
from dagjudge.errors import DagjudgeError
from dagjudge.functions.segments import words
from dagjudge.judges.base import Judge
from dagjudge.judges.limits import estimate_tokens
from dagjudge.judges.protocol import Instruction, JudgeError, JudgeUnavailable, NotAsked
from dagjudge.running.scoring import Scoring

REPEAT = "It repeats another."
_ALIKE = 0.85
"""Two texts are one if they share so much of their words."""


@dataclass
class Generated:
    """Rows for a file of cases, and how many more were dropped, by cause."""

    writer: str
    rows: list[dict[str, Any]] = field(default_factory=list)
    dropped: Counter[str] = field(default_factory=Counter)
    _inputs: list[set[str]] = field(default_factory=list)

    def has(self, text: str) -> bool:
        new = terms(text)
        return any(len(new & old) >= _ALIKE * len(new | old) for old in self._inputs)

    def add(self, id: str, fields: dict[str, Any], **metadata: Any) -> None:
        """Keep a case, unless its `input` repeats another's."""
        if self.has(fields["input"]):
            self.dropped[REPEAT] += 1
            return
        self._inputs.append(terms(fields["input"]))
        self.rows.append({"id": id, **fields, "metadata": metadata | {"generated_by": self.writer}})


def terms(text: str) -> set[str]:
    return set(words(text.casefold()))


def writer_of(scoring: Scoring) -> Judge:
    """The default judge. A spent budget or a wrong key then stops all its requests."""
    if not (judge := scoring.judges(None)).can_write:
        raise DagjudgeError(
            f"Cases need a judge that can write, and {judge.name} cannot. "
            "Name another, such as `--judge openai:MODEL`."
        )
    scoring.judges.budget.gives_up = True
    return judge


def tokens_read(instructions: Iterable[Instruction]) -> int:
    return sum(estimate_tokens(instruction)[0] for instruction in instructions)


async def write_all(scoring: Scoring, instructions: Sequence[Instruction]) -> list[list[str] | str]:
    """For each instruction its texts, or why it failed. Raises what would fail any request."""

    async def write(instruction: Instruction) -> list[str] | JudgeError:
        try:
            return [
                text.strip() for text in await scoring.judges.write(instruction) if text.strip()
            ]
        except JudgeError as error:
            return error

    replies = values_of(await settle(map(write, instructions)))
    for reply in replies:
        if isinstance(reply, JudgeUnavailable | NotAsked):
            raise reply
    return [reply if isinstance(reply, list) else f"The judge failed. {reply}" for reply in replies]
