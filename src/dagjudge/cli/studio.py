import sys
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import Annotated

from typer import Argument, Option

from dagjudge.cli._flags import READING, Given, with_flags
from dagjudge.errors import DagjudgeError
from dagjudge.files import read_text
from dagjudge.render.console import say, warn


@with_flags("judge", "base_url", *READING)
def command(
    options: Given,
    rules: Annotated[Path, Argument(metavar="RULES", help="A rule file, which may be new.")],
    cases: Annotated[str | None, Argument(metavar="CASES", help="Cases to run and label.")] = None,
    port: Annotated[
        int | None,
        Option(metavar="N", min=0, max=65535, help="By default, the last one if it is free."),
    ] = None,
    no_open: Annotated[bool, Option("--no-open", help="Only print the address.")] = False,
    cache: Annotated[
        Path | None,
        Option(metavar="FILE", help="Another cache than the project's.", rich_help_panel="Judging"),
    ] = None,
    labels: Annotated[
        Path | None, Option(metavar="FILE", help="By default, CASES.labels.jsonl.")
    ] = None,
) -> None:
    """Edit a rule file on its diagram in the browser, run it on cases, and label them."""
    import asyncio
    import webbrowser

    from dagjudge.readers.dataset import read_cases
    from dagjudge.tools.studio.cases import Cases
    from dagjudge.tools.studio.server import studio

    if rules.suffix.lower() != ".dag":
        raise DagjudgeError(f"The studio edits one .dag file, and {rules} is none.")
    if labels and labels.suffix.lower() not in (".jsonl", ".csv"):
        raise DagjudgeError(f"Cannot add labels to {labels}. Use a .jsonl or .csv file.")
    if is_old := rules.exists():
        read_text(rules)
    offered = Cases()
    if cases:
        reading = {name: options.get(name) for name in READING}
        dataset = read_cases(cases, warn=warn, **reading)
        offered = Cases.of(dataset)
    beside = Path(cases) if cases and Path(cases).is_file() else rules
    kept = labels or beside.with_suffix(".labels.jsonl")
    judging = {name: options.get(name) for name in ("judge", "base_url")} | {"cache": cache or True}

    async def serve() -> None:
        async with studio(rules, offered, labels=kept, port=port, **judging) as address:
            title = rules if is_old else f"the new file {rules}"
            say(f"Editing {title} at {address}\nPress Ctrl-C to stop.")
            sys.stdout.flush()
            if not no_open:
                Thread(target=webbrowser.open, args=(address,), daemon=True).start()
            await asyncio.Event().wait()

    with suppress(KeyboardInterrupt):
        asyncio.run(serve())
