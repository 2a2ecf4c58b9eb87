"""Finds out whether a model sees images, since some endpoints drop them without a word."""

import asyncio
import struct
import zlib
from collections.abc import Awaitable, Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace

from dagjudge.judges.chat.faults import Blind
from dagjudge.judges.chat.per_loop import PerLoop
from dagjudge.judges.protocol import Choice, InvalidReply, Option, Question, Request
from dagjudge.model.media import Media

QUESTION = "Which color fills the image?"
SHOWN = {"green": (0, 170, 0), "yellow": (255, 235, 0)}
_COLORS = ("red", "blue", "green", "white", "yellow", "black", "purple", "gray")
_SIDE = 128
_NOTE = "This request tested whether the judge sees images."


class VisionProbe:
    """Asks one question about two images. A model that gets only the text answers both alike."""

    def __init__(self, declared: bool | None) -> None:
        self.sees = declared
        self._turn: PerLoop[asyncio.Lock] = PerLoop(_lock)

    async def require(
        self, request: Request, name: str, ask: Callable[[Question], Awaitable[Sequence[Choice]]]
    ) -> None:
        """Raise unless the model sees. The test's calls are charged to `request`."""
        if self.sees is None:
            async with await self._turn.get():
                if self.sees is None:
                    self.sees = await _names_the_colors(request, ask)
        if not self.sees:
            raise Blind(
                f"{name} cannot see images: it is set to `vision = false`, or it did not name the "
                "colors of two test images. Choose a vision model. If this is one, set "
                "`vision = true` in its configuration, or `vision=True` in Python."
            )


async def _names_the_colors(
    request: Request, ask: Callable[[Question], Awaitable[Sequence[Choice]]]
) -> bool:
    for color, rgb in SHOWN.items():
        question = Question(
            text=QUESTION,
            evidence={"image": "[image 1]"},
            options=tuple(map(Option, _COLORS)),
            images=(filled(rgb),),
            correction=request.correction,
        )
        try:
            if (await ask(question))[0].option != color:
                return False
        except InvalidReply as error:
            raise InvalidReply(f"In a test with an image: {error}", reply=error.reply) from None
        finally:
            request.calls.extend(replace(call, note=_NOTE) for call in question.calls)
    return True


def filled(rgb: tuple[int, int, int]) -> Media:
    """A PNG of one color."""
    chunks = (
        b"IHDR" + struct.pack(">IIBBBBB", _SIDE, _SIDE, 8, 2, 0, 0, 0),
        b"IDAT" + zlib.compress((b"\0" + bytes(rgb) * _SIDE) * _SIDE),
        b"IEND",
    )
    framed = (struct.pack(f">I{len(c)}sI", len(c) - 4, c, zlib.crc32(c)) for c in chunks)
    return Media.of_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))


async def _lock() -> "nullcontext[asyncio.Lock]":
    return nullcontext(asyncio.Lock())
