"""The `stats` extra, without which an analysis says what to install."""

from importlib.util import find_spec

from dagjudge.errors import DagjudgeError


def require_stats(what: str) -> None:
    if not all(map(find_spec, ("numpy", "scipy", "sklearn"))):
        raise DagjudgeError(f'{what} needs the `stats` extra: pip install "dagjudge[stats]".')
