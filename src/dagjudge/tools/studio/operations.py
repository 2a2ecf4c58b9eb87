"""The four operations by which the page edits a rule file, and what each would break.

An operation names the thing that it is about, so it cannot land on another one when the file has
changed meanwhile.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from dagjudge.errors import DagjudgeError
from dagjudge.language import syntax
from dagjudge.language.diagnostics import Diagnostic
from dagjudge.language.literals import quoted
from dagjudge.language.source import Source, SourceRange
from dagjudge.language.symbols import descendants
from dagjudge.tools.editing import edits, splicing
from dagjudge.tools.editing.edits import At
from dagjudge.tools.editing.forms import Form, form_of
from dagjudge.tools.editing.project import Project
from dagjudge.tools.editing.symbols import mentions, tree_of

_MOST_MENDS = 100


@dataclass(frozen=True)
class Operation:
    """`set` an input to the text, `add` the text, `insert` it as a node, or `remove` the thing."""

    do: Literal["set", "add", "insert", "remove"]
    at: list[str]
    """The address of a form, such as ["metric reply", "node kind", "branch yes"]."""
    text: str = ""
    name: str = ""
    """Of the input to set, the sort to add, or the new node's branch that leads on."""


def apply(operation: Operation, source: Source, project: Project) -> tuple[Source, list[str]]:
    """The edited source, and the address that the thing has in it."""
    forms = _follow(form_of(source, project), operation.at)
    text, gaps = operation.text, tree_of(source).gaps
    if any(item.written.span.holds(gap.start) for item in forms[1:2] for gap in gaps):
        raise DagjudgeError(f"Fix the syntax errors in `{forms[1].name}` first.")
    match operation.do:
        case "set":
            return _set(forms, operation.name, text, source, project)
        case "add":
            source = _add(forms, operation.name, text, source)
        case "insert":
            branch = forms[-1].name if forms[-1].sort == "branch" else None
            source = edits.insert_node(source, _at(forms), branch, text, operation.name)
        case "remove":
            source = _remove(forms, source, project)
    return source, operation.at


def _follow(file: Form, steps: Sequence[str]) -> list[Form]:
    """The forms from the file down to an address."""
    forms = [file]
    for sort, _, name in (step.partition(" ") for step in steps):
        if not (found := [p for p in forms[-1].parts if (p.sort, p.name) == (sort, name)]):
            what = "This line" if sort == "setting" else f"The {sort} `{name}`"
            raise DagjudgeError(f"{what} is no longer in the file.")
        forms.append(found[0])
    return forms


def around(form: Form, offset: int) -> list[Form]:
    """The form, and those inside it that hold the offset."""
    inner = next((part for part in form.parts if part.written.span.holds(offset)), None)
    return [form, *(around(inner, offset) if inner else ())]


def address(forms: Sequence[Form]) -> list[str]:
    return [f"{form.sort} {form.name}" for form in forms[1:]]


def _at(forms: Sequence[Form]) -> At:
    names = {form.sort: form.name for form in forms}
    return At(names.get("metric", ""), names.get("node"))


def _set(
    forms: list[Form], name: str, text: str, source: Source, project: Project
) -> tuple[Source, list[str]]:
    if not (field := forms[-1].inputs.get(name)):
        raise DagjudgeError(f"This has no {name} any more.")
    if not field.is_prose and re.fullmatch(r"[<>=! ]*\d+,\d+ *", text):
        raise DagjudgeError(f"Write `{text.strip().replace(',', '.')}`, with a point.")
    edited = field.write(text)
    # Setting an input moves nothing, so the thing is found again by its place.
    found = [form_of(edited, project)]
    for above, old in pairwise(forms):
        before, peers = ([p for p in f.parts if p.sort == old.sort] for f in (above, found[-1]))
        if len(peers) != len(before):
            return edited, address(forms)
        found.append(peers[[part.name for part in before].index(old.name)])
    if (new := found[-1]).name != forms[-1].name and name in ("name", "option"):
        if text and [part.text(name) for part in peers].count(new.text(name)) > 1:
            raise DagjudgeError(f"`{text}` is taken. Choose another {name}.")
        for span, spelt in sorted(_references(edited, forms, new), reverse=True):
            edited = splicing.spliced(edited, *span, spelt)
    return edited, address(found)


def _references(source: Source, old: list[Form], new: Form) -> Iterator[tuple[SourceRange, str]]:
    """Where the file has a renamed option, requirement or piece of evidence in words."""
    if new.sort not in ("branch", "sees") and new.kind != "require":
        return
    at, was = _at([*old[:-1], new]), old[-1].name
    examples = edits.settings_of(edits.find_node(source, at), "example")
    if new.sort == "sees":
        names = (c.name for line in examples for c in line.clauses if c.name)
        is_path = new.name.replace(".", "_").isidentifier()
        yield from ((name.span, new.name) for name in names if name.text == was and is_path)
        return
    texts: list[syntax.Syntax] = [line.clauses[0].value for line in examples if line.clauses]
    tests = (item for item in tree_of(source).items if isinstance(item, syntax.Test))
    own = [t for t in tests if source.excerpt(t.metric.span).partition("(")[0] == at.metric]
    for part in descendants((edits.find_metric(source, at), *own)):
        match part:
            case (
                syntax.Clause(name=syntax.Name(text=word), value=value)
                | syntax.Binary(left=syntax.Name(text=word), right=value)
            ) if word in (at.node, "label"):
                texts += descendants(value)
    same = (text for text in texts if isinstance(text, syntax.Text) and text.constant == was)
    yield from {(text.span, quoted(new.name)) for text in same}


def _add(forms: list[Form], sort: str, text: str, source: Source) -> Source:
    match sort, forms[-1].written:
        case "parameter", syntax.Metric() | syntax.Let() as owner:
            last = (owner.parameters or [owner.name])[-1].span.end
            empty = re.match(r" *\( *\)", source.text[last:])
            new = f", {text}" if owner.parameters else f"({text})"
            return splicing.spliced(source, last, last + (empty.end() if empty else 0), new)
        case "sees", syntax.Node() as node:
            if not (lines := edits.settings_of(node, "sees")):
                return edits.add_statement(source, node, f"sees {text}")
            return splicing.spliced(source, lines[-1].span.end, lines[-1].span.end, f", {text}")
        case "example", syntax.Node():
            source, _ = edits.name_evidence(source, _at(forms))
            node = edits.find_node(source, _at(forms))
            values = "".join(f',\n  {name} = ""' for name in edits.example_names(node, source))
            return edits.add_statement(source, node, f"example {text}{values}")
        case _, syntax.Metric() | syntax.Node() as block:
            return edits.add_statement(source, block, text)
    return edits.add_item(source, text)


def _remove(forms: list[Form], source: Source, project: Project) -> Source:
    if len(forms) < 2:
        raise DagjudgeError("The file itself cannot be removed.")
    form, owner = forms[-1], forms[-2].written
    _require_unread(form, source, project)
    match form.sort, owner:
        case "node", _:
            return edits.delete_node(source, _at(forms))
        case "parameter", syntax.Metric() | syntax.Let() as owner if owner.parameters:
            if len(owner.parameters) > 1:
                return splicing.remove_from_list(source, owner.parameters, form.written)
            return splicing.replace(source, splicing.outer(source, form.written), "")
        case "sees", syntax.Node() as node:
            return _remove_clause(source, node, form.written)
    return splicing.remove_from_block(source, owner, form.written)


def _remove_clause(
    source: Source, owner: syntax.Node | syntax.Test, clause: syntax.Syntax
) -> Source:
    line = next(line for line in edits.settings_of(owner) if line.span.holds(clause.span.start))
    if len(line.clauses) > 1:
        return splicing.remove_from_list(source, line.clauses, clause)
    return splicing.remove_from_block(source, owner, line)


def _require_unread(form: Form, source: Source, project: Project) -> None:
    """What another part reads must stay: the reader could go on with a field of that name."""
    name, parts = getattr(form.written, "name", None), list(descendants(tree_of(source).items))
    targets = {part.target.span for part in parts if isinstance(part, syntax.Branch)}
    named = (p for p in parts if isinstance(p, syntax.Node | syntax.Let) and p is not form.written)
    readers = {part.span: part.name.text for part in named if part.name}
    for span, symbol in mentions(source, project):
        is_own = name and (symbol.source, symbol.span) == (source, name.span)
        if is_own and form.sort != "sees" and span not in {*targets, symbol.span}:
            for reader in (readers[place] for place in readers if place.holds(span.start)):
                raise DagjudgeError(f"`{reader}` reads `{form.name}`. Change it first.")


def new_errors(before: Source, after: Source, project: Project) -> list[Diagnostic]:
    """The errors that an edit adds. One that only moves or changes its words is not new."""
    old, new = ([d for d in project.check(s)[1] if d.severity == "error"] for s in (before, after))
    added = Counter(d.code for d in new) - Counter(d.code for d in old)
    return [d for d in new if d.code in added and d.message not in {d.message for d in old}]


def mended(before: Source, after: Source, project: Project) -> tuple[Source, list[str]]:
    """The source without the errors that an edit added, and each change that this takes.

    There are no changes if one of the errors has no mend.
    """
    changes: list[str] = []
    for _ in range(_MOST_MENDS):
        if not (errors := new_errors(before, after, project)):
            return after, list(dict.fromkeys(changes))
        if not (mend := _mend(errors[0], after, before, project)):
            break
        after = mend[0]
        changes.append(mend[1])
    return after, []


def _mend(
    error: Diagnostic, source: Source, before: Source, project: Project
) -> tuple[Source, str] | None:
    forms = around(form_of(source, project), error.span.start)
    last, written, at = forms[-1], forms[-1].written, _at(forms)
    clauses = (part for part in descendants(written) if isinstance(part, syntax.Clause))
    clause = next((c for c in clauses if c.name and c.span.holds(error.span.start)), None)
    if isinstance(written, syntax.Test):
        if clause and any(clause in line.clauses for line in edits.settings_of(written, "assume")):
            about = f'Remove `assume {source.excerpt(clause.span)}` from the test "{last.name}".'
            return _remove_clause(source, written, clause), about
        return splicing.remove(source, written.span), f'Remove the test "{last.name}".'
    if last.kind == "example":
        return _mend_example(last, clause, source, at)
    if isinstance(written, syntax.Node) and error.code == "missing-branch":
        edited = edits.add_statement(source, written, f"else -> {edits.UNDECIDED}")
        return edited, "Skip the cases that have no branch."
    nodes = [part.name for part in last.parts if part.sort == "node"]
    if last.sort == "metric" and not nodes:
        return splicing.remove(source, written.span), f"Remove the metric `{last.name}`."
    if error.code == "several-starts":
        old = project.compile(before)[0].metrics.get(last.name)
        start = old.start if old and old.start in nodes else nodes[0]
        return edits.set_setting(source, at, "start", start), f"Start at `{start}`."
    return None


def _mend_example(
    example: Form, clause: syntax.Clause | None, source: Source, at: At
) -> tuple[Source, str]:
    node, (start, end) = edits.find_node(source, at), example.written.span
    if clause and clause.name:
        return _remove_clause(
            source, node, clause
        ), f"Remove `{clause.name.text}` from the examples."
    for name in edits.example_names(node, source):
        if f"{name} =" not in example.inputs:
            named, names = edits.name_evidence(source, at)
            line = f",\n{splicing.margin_at(source, start)}  {name} = null"
            edited = named if names else splicing.spliced(source, end, end, line)
            return edited, "Leave the new evidence empty in the examples."
    about = f"Remove the example with the answer `{example.text('answer')}`."
    return splicing.remove_from_block(source, node, example.written), about
