"""`example ANSWER "Why.", name = value, …`, checked against the node's options and evidence."""

from collections.abc import Collection, Sequence

from dagjudge.compiler.resolving.context import NodeContext
from dagjudge.engine.expressions.core import VARIES
from dagjudge.engine.types import TEXT
from dagjudge.errors import listed, suggest
from dagjudge.judges.protocol import Example
from dagjudge.language import syntax
from dagjudge.model.values import as_text, brief, composed


def read_examples(
    context: NodeContext, labels: Collection[str], evidence: Sequence[str], unit: str | None = None
) -> tuple[Example, ...]:
    written = context.settings.each_written("example")
    return tuple(
        filter(None, (_example(each, context, labels, evidence, unit) for each in written))
    )


def _example(
    written: syntax.Setting,
    context: NodeContext,
    labels: Collection[str],
    evidence: Sequence[str],
    unit: str | None,
) -> Example | None:
    resolver, report = context.resolver, context.reporter.error
    errors, (head, *clauses) = context.reporter.errors, written.clauses
    if (
        head.name
        or head.upper
        or not head.note
        or any(not c.name or c.upper or c.note for c in clauses)
    ):
        context.settings.misshapen("example", written.span)
        return None
    answer, reason = resolver.literal(head.value), resolver.literal(head.note, TEXT)
    label = brief(answer) if isinstance(answer, bool) else composed(as_text(answer))
    if answer is not VARIES and label not in labels:
        options = [*labels]
        hint = f"Give a grade from {options[0]} to {options[-1]}." if len(options) > 20 else ""
        message = f"{brief(answer)} is not an answer of this node."
        report("bad-value", head.value.span, message, hint or suggest(label, labels))
    names, values = [*evidence, *([unit] if unit else [])], {}
    for name, value in ((clause.name, clause.value) for clause in clauses if clause.name):
        if name.text not in names:
            message = f"The judge is shown nothing named `{name.text}`."
            report("unknown-name", name.span, message, suggest(name.text, names))
        elif name.text in values:
            context.reporter.duplicate(f"`{name.text}`", name.span, written.span)
        values[name.text] = resolver.literal(value)
    missing = [name for name in names if name not in values]
    missing += [unit] if unit and values.get(unit, "") is None else []
    if missing and context.reporter.errors == errors:
        hint = f"Add `{missing[0]} = …`, or `= null` for evidence that this example lacks."
        if not missing[0].replace(".", "_").isidentifier():
            hint = f"Give it a name in `sees`, as in `sees NAME = {missing[0]}`."
        report("missing-setting", written.span, f"This example lacks {listed(missing)}.", hint)
    if context.reporter.errors > errors:
        return None
    shown = {name: values[name] for name in evidence if values[name] is not None}
    return Example(label, str(reason), shown, values[unit] if unit else None)
