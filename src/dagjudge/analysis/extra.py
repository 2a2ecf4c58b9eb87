"""The `stats` extra, without which an analysis says what to install."""

from importlib.util import find_spec

from dagjudge.errors import DagjudgeError, lacks_extra


def require_stats(what: str) -> None:
    if not all(map(find_spec, ("numpy", "scipy", "sklearn"))):
        raise DagjudgeError(lacks_extra(what, "stats"))
