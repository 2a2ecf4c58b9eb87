"""A small judge that runs on this machine's CPU, with no key."""

from dagjudge.judges.local.judge import LocalJudge

__all__ = ["LocalJudge"]
