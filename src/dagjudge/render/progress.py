"""What the terminal shows before and during a run, all on standard error."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stdout

from rich.console import RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.table import Table

from dagjudge.judges.registry import FALLBACK_NOTE, JudgeRegistry
from dagjudge.model.summary import Summary
from dagjudge.render.console import console, text

_SECONDS_BETWEEN_LOG_LINES = 10


def judge_notes(registry: JudgeRegistry) -> Iterable[str]:
    if registry.uses_fallback:
        yield FALLBACK_NOTE
    if any(judge.is_local for judge in registry.judges.values()):
        yield "The local judge's models are small. Check it on your labels before it gates a run."


@contextmanager
def progress(summary: Summary, total: int | None) -> Iterator[None]:
    """A bar on a terminal, and a line now and then in a log."""
    errors, spinner = console(stderr=True), Spinner("dots")

    def count() -> str:
        done = f"{summary.cases:,} of {total:,}" if total else f"{summary.cases:,}"
        return f"{done} cases: {summary.failed:,} failed, {summary.errors:,} in error"

    def bar() -> RenderableType:
        row = Table.grid(padding=(0, 1))
        row.add_row(spinner, ProgressBar(total, summary.cases, width=30), text(count()))
        return row

    def log() -> None:
        while not finished.wait(_SECONDS_BETWEEN_LOG_LINES):
            errors.print(count())

    finished = threading.Event()
    # What a task or a function prints must not end up among the results.
    with redirect_stdout(errors.file):
        if errors.is_terminal:
            with Live(console=errors, get_renderable=bar, transient=True, refresh_per_second=8):
                yield
            return
        threading.Thread(target=log, daemon=True).start()
        try:
            yield
        finally:
            finished.set()
