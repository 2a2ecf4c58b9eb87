from typer import Exit

from dagjudge.api import open_rules
from dagjudge.cli._arguments import RuleFiles, rule_files
from dagjudge.errors import DagjudgeError
from dagjudge.render.console import say, show_diagnostics, show_error
from dagjudge.values import counted


def command(names: RuleFiles) -> None:
    """Compile rule files, and show every error and warning."""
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
    if broken:
        raise Exit(2)
