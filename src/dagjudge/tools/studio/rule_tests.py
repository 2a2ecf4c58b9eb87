"""The file's tests as the page lists them, and a tried case as a new test."""

from collections.abc import Iterator, Sequence
from typing import Any

from dagjudge.blocking import block
from dagjudge.compiler.files import Module
from dagjudge.engine.graph import BoundMetric, Definition
from dagjudge.language import syntax
from dagjudge.language.diagnostics import Diagnostic
from dagjudge.model.result import Answer, Result, Step
from dagjudge.readers.case import Case
from dagjudge.readers.rows import given_case
from dagjudge.tools.editing.edits import literal
from dagjudge.tools.studio.cases import given_fields

EXPECTATIONS = {"passed": "passed", "failed": "not passed", "skipped": 'status == "skipped"'}


def test_views(module: Module, diagnostics: Sequence[Diagnostic]) -> list[dict[str, Any]]:
    """Runs them. One that does not compile has not passed."""
    compiled, views = {test.line: test for test in module.tests}, []
    for item in module.tree.items:
        if not isinstance(item, syntax.Test):
            continue
        line = module.source.position(item.span.start)[0]
        own = [found for found in diagnostics if item.span.holds(found.span.start)]
        problems = [found.message for found in own if found.severity == "error"]
        warnings = []
        if not problems and (test := compiled.get(line)):
            outcome = block(test.run(given_case))
            problems, warnings = outcome.problems, [*outcome.warnings]
        elif not problems:
            problems = ["Its metric has errors."]
        title, metric = item.title.constant or "", module.source.excerpt(item.metric.span)
        views.append(
            {
                "title": title,
                "line": line,
                "metric": metric,
                "problems": problems,
                "warnings": warnings,
            }
        )
    return views


def test_of(
    title: str, call: str, rule: BoundMetric, case: Case, result: Result, expected: str
) -> str:
    """A test with the fields that the metric reads, and with the judge's answers assumed."""
    parts = (rule.definition, *rule.definition.used())
    read = {name for part in parts for name in part.fields | part.optional_fields}
    data = given_fields(case)
    if "tools_called" not in data:
        read |= {"turns", "spans"} if "tools_called" in read else set()
    takes_case = any(not function.built_in for part in parts for function in part.functions)
    lines = [
        f"given {k} = {literal(value)}" for k, value in data.items() if takes_case or k in read
    ]
    lines += [f"assume {line}" for line in _assumptions(result.steps, rule.definition)]
    lines.append(f"expect {EXPECTATIONS.get(expected) or f'label == {literal(result.label)}'}")
    body = "\n".join(lines).replace("\n", "\n  ")
    return f"test {literal(title)} for {call} {{\n  {body}\n}}"


def _assumptions(steps: Sequence[Step], metric: Definition) -> Iterator[str]:
    for step in steps:
        node = metric.nodes.get(step.node)
        if not node or not node.judged or step.status == "error" or step.branch == "empty":
            continue
        if step.branch in node.kind.exits:
            yield f"{step.node} = {step.branch}"
        elif units := [
            unit for unit in step.units if unit.status == "answered" and step.kind != "arena"
        ]:
            yield f"{step.node} = [{', '.join(map(_answer, units))}]"
        elif step.status == "answered" or step.steps or step.units:
            yield f"{step.node} = {_answer(step)}"


def _answer(answer: Answer) -> str:
    if answer.status == "skipped":
        return "skip"
    return {"true": "yes", "false": "no"}.get(spelt := literal(answer.answer), spelt)
