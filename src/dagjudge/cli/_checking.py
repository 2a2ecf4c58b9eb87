"""What `dagjudge check` does, without Typer, which takes as long to load as the check itself."""

from collections.abc import Sequence
from pathlib import Path

from dagjudge.api.rules import open_rules
from dagjudge.errors import DagjudgeError
from dagjudge.model.values import counted
from dagjudge.render.console import say, show_diagnostics, show_error


def check(names: Sequence[str]) -> int:
    """Gives the exit status."""
    broken = 0
    for name in rule_files(names):
        try:
            rules = open_rules(name)
        except DagjudgeError as error:
            show_error(error)
            broken += 1
            continue
        show_diagnostics(rules.warnings)
        warnings = f", {counted(len(rules.warnings), 'warning')}" if rules.warnings else ""
        say(f"{name}: {counted(len(list(rules.values())), 'metric')}{warnings}")
    return 2 if broken else 0


def rule_files(names: Sequence[str]) -> list[str]:
    """A folder stands for every .dag file below it."""
    files = []
    for name in names:
        is_folder = name != "std" and Path(name).is_dir()
        below = [str(path) for path in sorted(Path(name).rglob("*.dag"))] if is_folder else [name]
        if not below:
            raise DagjudgeError(f"There is no .dag file in {name}.")
        files += below
    return files
