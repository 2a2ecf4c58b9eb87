"""Judges: what answers a metric's questions. A judge of your own is a class with two methods."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from dagjudge.judges.base import Judge, JudgeLike
from dagjudge.judges.protocol import (
    Call,
    Choice,
    Embedding,
    Example,
    Instruction,
    InvalidReply,
    JudgeError,
    JudgeNeed,
    JudgeUnavailable,
    Merged,
    Option,
    Question,
    Request,
    TooLong,
    TransientError,
)

if TYPE_CHECKING:
    from dagjudge.judges.instructor import InstructorJudge
    from dagjudge.judges.local import LocalJudge
    from dagjudge.judges.openai import OpenAIJudge
    from dagjudge.judges.scripted import ScriptedJudge

__all__ = [
    "Call",
    "Choice",
    "Embedding",
    "Example",
    "Instruction",
    "InstructorJudge",
    "InvalidReply",
    "Judge",
    "JudgeError",
    "JudgeLike",
    "JudgeNeed",
    "JudgeUnavailable",
    "LocalJudge",
    "Merged",
    "OpenAIJudge",
    "Option",
    "Question",
    "Request",
    "ScriptedJudge",
    "TooLong",
    "TransientError",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{name.removesuffix('Judge').lower()}"), name)
