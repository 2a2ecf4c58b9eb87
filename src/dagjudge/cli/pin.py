from contextlib import closing
from pathlib import Path
from typing import Annotated

from typer import Argument

from dagjudge.api.rules import config_of, module_of
from dagjudge.blocking import block
from dagjudge.cli import _arguments as shared
from dagjudge.cli._flags import CHOOSING_JUDGE, Given, with_flags
from dagjudge.engine.graph import Definition, Node
from dagjudge.errors import DagjudgeError
from dagjudge.files import read_text, rewrite
from dagjudge.judges.protocol import JudgeNeed
from dagjudge.language.formatter import format_source
from dagjudge.language.literals import quoted
from dagjudge.language.source import Source
from dagjudge.model.values import counted
from dagjudge.nodes.geval import GEval, steps_instruction
from dagjudge.render.console import note, say
from dagjudge.running.judges import RunJudges
from dagjudge.running.options import ScorerOptions


@with_flags(*CHOOSING_JUDGE)
def command(
    options: Given,
    rules: Annotated[str, Argument(metavar="RULES", help="A rule file.")],
) -> None:
    """Have the judge write each G-Eval's steps, and put them into the file for review.

    Steps that an earlier run generated come from the cache, so its scores stay as they are.
    """
    if not (module := module_of(shared.read_rules(rules))):
        raise DagjudgeError("`std` cannot be changed. Copy a metric with `dagjudge show NAME`.")
    wanted = [found for metric in module.metrics.values() if metric for found in _unpinned(metric)]
    if not wanted:
        say(f"{rules}: nothing to pin")
        return
    with closing(RunJudges.of(ScorerOptions.of(options), config_of(module.source))) as judges:
        for metric, node, name, _ in wanted:
            judges.prepare([JudgeNeed(name, node.name, "write")], metric.name)

        async def generate() -> list[list[str]]:
            return [list(await judges.write(steps_instruction(t), n)) for _, _, n, t in wanted]

        steps = block(generate())
    text = module.source.text
    places = [node.written.span.end - 1 for _, node, _, _ in wanted]
    for place, written in sorted(zip(places, steps, strict=True), reverse=True):
        lines = "".join(f"\nstep {quoted(step)}" for step in written)
        text = f"{text[:place].rstrip()}{lines}\n{text[place:]}"
    if read_text(Path(rules)) != module.source.text:
        raise DagjudgeError(f"{rules} changed while the judge was writing. Run `pin` again.")
    rewrite(Path(rules), format_source(Source(rules, text)))
    for (metric, node, _, _), written in zip(wanted, steps, strict=True):
        say(f"{rules}: pinned {counted(len(written), 'step')} in {metric.name}.{node.name}")


def _unpinned(metric: Definition) -> list[tuple[Definition, Node, str | None, str]]:
    """Each node without steps, with its judge's name and its criteria."""
    found = []
    for node in metric.nodes.values():
        if isinstance(kind := node.kind, GEval) and not kind.steps:
            if isinstance(criteria := kind.asking.question.constant(), str):
                found.append((metric, node, kind.asking.judge or metric.judge, criteria))
            else:
                note(f"The criteria of {metric.name}.{node.name} vary, so its steps stay unpinned.")
    return found
