from contextlib import closing
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from dagjudge.config import find_config
from dagjudge.judges.cache import Cache
from dagjudge.render.console import say


def command(
    action: Annotated[Literal["show", "clear"], Argument(help="What to do.")] = "show",
    file: Annotated[
        Path | None, Option("--cache", metavar="FILE", help="Another cache than the project's.")
    ] = None,
) -> None:
    """Show or clear the cache of judges' replies."""
    path = find_config().cache_path(file)
    if not path.exists():
        say(f"There is no cache at {path}.")
        return
    with closing(Cache(path)) as cache:
        counts = cache.counts()
        if action == "clear":
            cache.clear()
            say(f"Removed from {path}: {_replies(sum(counts.values()))}.")
            return
    say(f"{path}: {_replies(sum(counts.values()))}, {path.stat().st_size / 1e6:.1f} MB")
    for judge, count in counts.items():
        say(f"  {judge}: {_replies(count)}")


def _replies(count: int) -> str:
    return "1 reply" if count == 1 else f"{count:,} replies"
