"""Turns the JSON of a DeepEval DAG into a rule file, and notes where the two differ."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from textwrap import wrap
from typing import cast

from dagjudge.compiler.library import compile_source
from dagjudge.errors import DagjudgeError, listed
from dagjudge.files import read_text
from dagjudge.integrations.deepeval_dag.document import (
    Answer,
    Asked,
    Chain,
    Dag,
    Decision,
    End,
    GEval,
    Judgement,
    OtherMetric,
    Task,
    VerdictEntry,
    read_dag,
)
from dagjudge.integrations.deepeval_dag.spelling import (
    CONVERSATIONAL,
    Names,
    gist,
    literal,
    seen,
    standard_call,
)
from dagjudge.language.diagnostics import RuleError
from dagjudge.language.formatter import format_source
from dagjudge.language.source import Source
from dagjudge.model.values import as_text, brief, printable

_COMMENT_WIDTH = 94


class Writer:
    def __init__(self, dag: Dag) -> None:
        self.dag, self.chain = dag, Chain(dag)
        self.notes: list[str] = []
        self._asked = {id: node for id, node in dag.nodes.items() if isinstance(node, Asked)}
        self._is_conversation = _is_conversation(dag)
        self._names = Names()
        self._name = {id: self._names.new(*_title(node)) for id, node in self._asked.items()}
        self._decisions: dict[str, list[Decision]] = {id: [] for id in self._asked}
        for decision in self.chain.decisions.values():
            self._decisions[decision.judgement].append(decision)
        # A judgement that leads on in several ways is asked once, and read by a gate for each.
        self._gates = {
            decision: self._names.new(f"{self._name[id]} gate", "gate")
            for id, decisions in self._decisions.items()
            for decision in (decisions if len(decisions) > 1 else ())
        }
        self._needed = {id for id, decisions in self._decisions.items() if decisions}
        for id in reversed(self._asked):
            self._needed.update(self._tasks_above(id) if id in self._needed else ())
        self._leaves: dict[str, tuple[str, str]] = {}
        """The name and the text of the node for each metric at a leaf."""

    def metric(self, title: str) -> str:
        nodes = [text for id, node in self._asked.items() for text in self._nodes(id, node)]
        start = self._target(self.chain.start, "Whatever the judge answers")
        if start.startswith("verdict "):
            head, start = start.removeprefix("verdict "), self._names.new("result", "verdict")
            nodes.append(f"verdict {start}: {head}")
        settings = [f"start {start}"] if self._asked.keys() - self._needed else []
        body = "\n\n".join([*settings, *nodes, *(text for _, text in self._leaves.values())])
        head = "# Imported from a DeepEval DAG, with its scores divided by 10."
        return f"{head}\nmetric {Names(()).new(title, 'dag')} {{\n{body}\n}}\n"

    def _tasks_above(self, id: str) -> dict[str, Task]:
        above = {parent: self.dag.nodes[parent] for parent in self.dag.parents[id]}
        return {parent: node for parent, node in above.items() if isinstance(node, Task)}

    def _note(self, message: str) -> str:
        """Keep it for the user, and give it as a comment."""
        if message not in self.notes:
            self.notes.append(message)
        return "".join(f"# {line}\n" for line in wrap(printable(message), _COMMENT_WIDTH))

    def _nodes(self, id: str, node: Asked) -> Iterator[str]:
        name, answers, comment = self._name[id], self.dag.answers(id), ""
        if len(answers) == 1:
            only = brief(answers[0])
            yield self._note(f"`{name}` is left out: its only verdict is {only}.").rstrip()
            return
        if not self.chain.can_run(id):
            why = "it waits for verdicts that exclude each other"
            comment = self._note(f"`{name}` never runs: {why}.")
        elif id not in self._needed:
            comment = self._note(f"`{name}` never runs here: no score depends on its answer.")
        if not (shown := self._evidence(id, node)):
            shown = ["turns"] if self._is_conversation else ["input", "output"]
            comment += self._note(
                f"In DeepEval `{name}` sees nothing of the case: it has no `evaluation_params`, "
                f"and no task right above it. Here it sees {listed(shown)}; change that if needed."
            )
        lines = [f"sees {', '.join(shown)}"]
        if isinstance(node, Task):
            yield comment + _block(f"task {name}: {literal(node.instructions)}", lines)
        elif isinstance(node, Judgement):
            if len(decisions := self._decisions[id]) == 1:
                lines += self._branches(decisions[0])
            elif not node.is_binary:
                lines.append(f"options {', '.join(map(_pattern, answers))}")
            kind = "binary" if node.is_binary else "nonbinary"
            yield comment + _block(f"{kind} {name}: {literal(node.criteria)}", lines)
            for decision in filter(self._gates.__contains__, decisions):
                yield _block(f"check {self._gates[decision]}: {name}", self._branches(decision))

    def _evidence(self, id: str, node: Asked) -> list[str]:
        shown = self._fields(node.evaluation_params, node.turn_window)
        titles = Names(clause.partition(" ")[0] for clause in shown)
        written = []
        for parent, task in self._tasks_above(id).items():
            title, name = titles.new(task.output_label, "task"), self._name[parent]
            written.append(name if title == name else f"{title} = {name}")
        return written + shown

    def _fields(self, parameters: list[str] | None, window: list[int] | None = None) -> list[str]:
        return list(dict.fromkeys(seen(p, self._is_conversation, window) for p in parameters or ()))

    def _branches(self, decision: Decision) -> list[str]:
        name, lines = self._target(decision, ""), []
        for number, (answer, target) in enumerate(decision.branches.items(), 1):
            # To the compiler, the label that a gate reads is open text.
            is_open = decision in self._gates and isinstance(answer, str)
            pattern = "else" if is_open and number == len(decision.branches) else _pattern(answer)
            place = f"Where `{name}` is {brief(answer)}"
            lines.append(f"{pattern} -> {self._target(target, place)}")
        return lines

    def _target(self, target: Decision | End, place: str) -> str:
        if isinstance(target, Decision):
            return self._gates.get(target) or self._name[target.judgement]
        if len(target.leaves) == 1:
            return self._leaf(target.leaves[0])
        if target.leaves:
            both = " and ".join(map(self._describe, target.leaves))
            cause = f"two scores are reached, {both}"
            result = "keeps whichever finishes last"
        else:
            cause = "no score is reached"
            result = "gives none, since a node runs only when all its parents have led to it"
        self._note(f"{place}, {cause}. DeepEval {result}. Here it is an error: choose a score.")
        return f"verdict error({literal(f'In the imported DAG {cause}.')})"

    def _describe(self, leaf: str) -> str:
        score, judgement = self._leaf(leaf).removeprefix("verdict "), self.dag.parents[leaf][0]
        answer = cast(VerdictEntry, self.dag.nodes[leaf]).verdict
        return f"{score} (`{self._name[judgement]}` is {brief(answer)})"

    def _leaf(self, leaf: str) -> str:
        verdict = cast(VerdictEntry, self.dag.nodes[leaf])
        if not isinstance(child := verdict.child, GEval | OtherMetric):
            assert verdict.score is not None
            return f"verdict {as_text(verdict.score / 10)}"
        if (key := child.model_dump_json()) not in self._leaves:
            written = self._geval(child) if isinstance(child, GEval) else self._other(child)
            self._leaves[key] = written
        return self._leaves[key][0]

    def _geval(self, geval: GEval) -> tuple[str, str]:
        name, comment = self._names.new(geval.name, "geval"), ""
        criteria = (geval.criteria or "").strip()
        ignored = {
            "evaluation_steps": criteria and geval.evaluation_steps,
            "strict_mode": geval.strict_mode,
        }
        if dropped := [setting for setting, is_set in ignored.items() if is_set]:
            comment = self._note(
                f"`{name}` is written without its {listed(dropped)}, which DeepEval too "
                "ignores in this G-Eval when it runs inside a DAG."
            )
        shown = self._fields(geval.evaluation_params)
        if self._is_conversation:
            shown = list(dict.fromkeys(["turns", *shown]))
        steps = () if criteria else geval.evaluation_steps or ()
        lines = [f"sees {', '.join(shown or ['spans'])}", "scale 0 to 10"]
        lines += [f"step {literal(step)}" for step in steps]
        head = literal(criteria or geval.name.strip() or "Follow the steps.")
        return name, comment + _block(f"geval {name}: {head}", lines)

    def _other(self, metric: OtherMetric) -> tuple[str, str]:
        theirs = metric.metric_class
        name = self._names.new(theirs.removesuffix("Metric"), "metric")
        if standard := standard_call(theirs, metric.kwargs or {}):
            ours, call = standard
            return name, self._note(
                f"DeepEval's {theirs} became `std.{ours}`, with only the settings shown. "
                "The two ask different questions, so their scores can differ."
            ) + f"use {name}: {call}"
        return name, self._note(
            f"No standard metric stands for DeepEval's {theirs}, so `{name}` is an error. Write "
            "its rule, or call it through `dagjudge.integrations.deepeval.as_function`."
        ) + f"verdict {name}: error({literal(f'{theirs} was not imported.')})"


def _is_conversation(dag: Dag) -> bool:
    parts = [getattr(node, "child", node) for node in dag.nodes.values()]
    return any(
        getattr(part, "turn_window", None)
        or CONVERSATIONAL.intersection(part.evaluation_params or ())
        for part in parts
        if isinstance(part, Asked | GEval)
    )


def _title(node: Asked) -> tuple[str, str]:
    if isinstance(node, Task):
        return node.label or node.output_label, "task"
    assert isinstance(node, Judgement)
    return node.label or gist(node.criteria), "question"


def _pattern(answer: Answer) -> str:
    return literal(answer) if isinstance(answer, str) else brief(answer)


def _block(head: str, lines: Sequence[str]) -> str:
    return "\n".join([f"{head} {{", *lines, "}"])


def import_dag(path: Path) -> tuple[str, list[str]]:
    """The rule file's text, and a sentence for each thing in it that needs the user's eye."""
    document = read_text(path)
    try:
        writer = Writer(read_dag(document))
        source = Source(f"{path.stem}.dag", writer.metric(path.stem))
        _, diagnostics = compile_source(source, {})
        if errors := [found for found in diagnostics if found.severity == "error"]:
            raise DagjudgeError(f"Its rules would not compile.\n{RuleError(errors)}")
    except DagjudgeError as error:
        raise DagjudgeError(f"Cannot import {path}. {error}") from None
    return format_source(source), writer.notes
