from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

from rich.console import Console
from typer import Exit, Option

from dagjudge.api.rules import module_of, std
from dagjudge.blocking import block
from dagjudge.cli._arguments import RuleFiles, read_rules
from dagjudge.cli._checking import rule_files
from dagjudge.compiler.files import Module
from dagjudge.compiler.library import standard_module
from dagjudge.engine.outline import outline
from dagjudge.engine.rule_tests import Coverage, RuleTestResult
from dagjudge.errors import DagjudgeError, listed, suggest
from dagjudge.model.values import counted
from dagjudge.readers.rows import given_case
from dagjudge.render.console import console, text
from dagjudge.render.diagram import Diagram


def command(
    names: RuleFiles,
    metric: Annotated[
        str | None, Option("--metric", "-m", metavar="METRIC", help="Only this metric's tests.")
    ] = None,
    draw: Annotated[
        Path | None, Option(metavar="FILE", help="Draw the branches that the tests take.")
    ] = None,
) -> None:
    """Run the `test` blocks of rule files. No judge is asked, and having no test is a failure."""
    modules, out = list(_modules(names)), console()
    known = {name for module in modules for name in module.metrics}
    if metric and metric not in known:
        raise DagjudgeError(f"There is no metric named `{metric}`. {suggest(metric, known)}")
    verdicts: list[RuleTestResult] = []
    coverages: list[Coverage] = []
    for module in modules:
        tests = [test for test in module.tests if metric in (None, test.rule.name)]
        own = [block(test.run(given_case)) for test in tests]
        definitions = [d for name, d in module.metrics.items() if d and metric in (None, name)]
        covered = [Coverage.of(definition, own) for definition in definitions]
        if own or covered:
            _show(out, module, own, covered)
        verdicts += own
        coverages += covered
    failed = sum(bool(verdict.problems) for verdict in verdicts)
    if verdicts:
        tally = (
            f"{counted(len(verdicts), 'test')}: {len(verdicts) - failed} passed, {failed} failed"
        )
        out.print(text(tally, "red" if failed else "green"))
    else:
        out.print(text('There is no test. Add `test "TITLE" for METRIC { … }`.', "red"))
    if draw:
        _draw(coverages, draw)
    raise Exit(1 if failed or not verdicts else 0)


def _modules(names: Sequence[str]) -> Iterator[Module]:
    for name in rule_files(names):
        module = module_of(read_rules(name))
        yield from [module] if module else map(standard_module, std)


def _show(
    out: Console,
    module: Module,
    verdicts: Sequence[RuleTestResult],
    coverages: Sequence[Coverage],
) -> None:
    lines = [text(module.source.name, "bold")]
    for verdict in verdicts:
        if not verdict.problems:
            lines.append(text("  ok    ", "green") + text(verdict.test.title))
            where = f"{module.source.name}:{verdict.test.line}"
            lines += [text(f"        warning: {where}: {w}", "yellow") for w in verdict.warnings]
            continue
        lines.append(text("  FAIL  ", "bold red") + text(verdict.test.title))
        details = [
            f"{module.source.name}:{verdict.test.line}",
            *verdict.problems,
            *verdict.warnings,
        ]
        if (result := verdict.result) is not None:
            details += [f"Path: {' → '.join(result.path)}", f"Reason: {result.reason}"]
        lines += [text(f"        {line}") for detail in details for line in detail.split("\n")]
    for coverage in coverages:
        name, missed = coverage.definition.name, coverage.missed
        if not coverage.results:
            lines.append(text(f"  {name}: not tested", "yellow"))
        elif total := len(coverage.branches):
            line = f"  {name}: {total - len(missed)} of {total} branches taken"
            line += f"; not {listed(f'{n} -> {b}' for n, b in missed)}" if missed else ""
            lines.append(text(line, "yellow" if missed else "dim"))
    for shown in (*lines, text("")):
        out.print(shown, soft_wrap=True)


def _draw(coverages: Sequence[Coverage], path: Path) -> None:
    if len(coverages) != 1:
        raise DagjudgeError("`--draw` shows one metric. Choose it with `-m METRIC`.")
    Diagram(outline(coverages[0].definition), coverages[0].results).write(path)
