"""Which label holds for which case of a run, and why the others do not count."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from dagjudge.analysis import fields
from dagjudge.analysis.fields import LabelColumn, choose_metric, folded, result_of, spelling
from dagjudge.analysis.label_file import Labels, load_labels, output_digest
from dagjudge.errors import DagjudgeError
from dagjudge.language import syntax
from dagjudge.language.diagnostics import Reporter
from dagjudge.language.parser import parse
from dagjudge.language.source import Source
from dagjudge.model.case import CaseData
from dagjudge.model.label import RANDOM, Label
from dagjudge.model.result import Result, named_steps
from dagjudge.model.run import Run
from dagjudge.model.values import as_text, composed, counted

EXAMPLE = "used as an example"
PICKED = "not drawn at random"
OTHER_METRIC, REPLACED = "for another metric", "replaced by a later row"
Truth = bool | str
_Lets = dict[str, syntax.Expression]


class Match(NamedTuple):
    label: Label
    digest: str
    """Of the case's output."""
    aside: str | None
    """Why it stays out of the estimates."""


@dataclass(frozen=True)
class LabelSet:
    """The rows of a labels file."""

    name: str
    rows: Sequence[Label] = field(repr=False)

    @classmethod
    def of(cls, labels: "Labels | LabelSet") -> "LabelSet":
        if isinstance(labels, LabelSet):
            return labels
        name = Path(labels).name if isinstance(labels, str | os.PathLike) else "labels"
        return cls(name, load_labels(labels))

    def metrics(self, known: Iterable[str]) -> list[str]:
        """Those of the known ones that some row names."""
        named = {folded(row.metric) for row in self.rows if row.metric}
        return [name for name in known if folded(name) in named]

    def nodes(self, metric: str) -> list[str]:
        own = (row for row in self.rows if _is_for(row, metric))
        return list(dict.fromkeys(row.node for row in own if row.node))

    def choose_metric(self, run: Run, metric: str | None) -> str:
        """The named one, the only one of the run that the rows name, or the run's only one."""
        named = self.metrics(run.summary.metrics)
        return choose_metric(run, named[0] if metric is None and len(named) == 1 else metric)

    def may_hold_for(self, id: str, case: CaseData | None) -> bool:
        """Whether some row names this id, or has this content under another row number."""
        return (id := composed(id.strip())) in self._keys or (
            case is not None and id.isdecimal() and output_digest(case) in self._keys
        )

    @cached_property
    def _keys(self) -> set[str | None]:
        return {key for row in self.rows for key in (row.id, row.digest)}

    def match(self, run: Run, metric: str, node: str | None = None) -> "Matches":
        """The labels of a metric's result, or with `node` those of that node's answer."""
        rows = [row for row in self.rows if row.node == node]
        unused = Counter(OTHER_METRIC for row in rows if not _is_for(row, metric))
        by_id, numbers = defaultdict(list), _row_numbers(run, rows)
        # The last that fits holds, and one that names the metric comes after those that do not.
        for row in sorted(rows, key=lambda row: row.metric is not None):
            if _is_for(row, metric):
                by_id[_present_id(row, numbers)].append(row)
        found, outputs = _matches(run, metric, by_id)
        used = {id(match.label) for match in found.values()}
        for key, own in by_id.items():
            for row in own:
                if id(row) not in used and spelling(row.label) is not None:
                    unused[_why_unused(row, outputs.get(key, ()))] += 1
        return Matches(self.name, run, found, unused)


def _is_for(row: Label, metric: str) -> bool:
    return row.metric is None or folded(row.metric) == folded(metric)


def _follows_content(row: Label) -> bool:
    """Whether its id may be a row number, and its digest can find the case at another."""
    return row.id.isdecimal() and (row.digest or "").startswith("v2-")


def _row_numbers(run: Run, rows: Sequence[Label]) -> dict[str | None, list[str]]:
    """For the digest of each such row, the row numbers at which the run has that content."""
    numbers: dict[str | None, list[str]] = {row.digest: [] for row in rows if _follows_content(row)}
    for case in run.cases if numbers else ():
        if case.case and case.id.isdecimal() and (digest := output_digest(case.case)) in numbers:
            numbers[digest].append(case.id)
    return numbers


def _present_id(row: Label, numbers: Mapping[str | None, list[str]]) -> str:
    """The id that the labelled case has now. Of rows with equal content, it is the nearest."""
    own = numbers[row.digest] if _follows_content(row) else []
    return min(own, key=lambda number: abs(int(number) - int(row.id)), default=row.id)


def _fits(row: Label, digest: str) -> bool:
    """A case with an id of its own need only have the same output."""
    if _follows_content(row):
        return row.digest == digest
    return row.digest is None or _output_in(row.digest) == _output_in(digest)


def _output_in(digest: str) -> str:
    return digest.split("-")[1]


def _matches(
    run: Run, metric: str, by_id: dict[str, list[Label]]
) -> tuple[dict[int, Match], dict[str, tuple[str, ...]]]:
    """The matches by position, and the digests of the outputs that each labelled id has."""
    record = run.metrics.get(metric)
    examples = Examples(record.sources if record else {})
    found: dict[int, Match] = {}
    outputs: dict[str, tuple[str, ...]] = {}
    for position, case in enumerate(run.cases):
        if not case.case or not (rows := by_id.get(key := composed(case.id.strip()))):
            continue
        digest, known = output_digest(case.case), outputs.get(key, ())
        outputs[key] = known if digest in known else (*known, digest)
        row = next((row for row in reversed(rows) if _fits(row, digest)), None)
        if row and spelling(row.label) is not None:
            aside = None if row.drawn == RANDOM else PICKED
            is_example = examples.include(result_of(case, metric))
            found[position] = Match(row, _output_in(digest), EXAMPLE if is_example else aside)
    # Where tries of one id differ, only a digest says which of them was labelled.
    sure = {n: m for n, m in found.items() if m.label.digest or len(outputs[m.label.id]) == 1}
    return sure, outputs


def _why_unused(row: Label, outputs: tuple[str, ...]) -> str:
    if not outputs:
        return "with an id that no case has"
    if not any(_fits(row, digest) for digest in outputs):
        return "of another output"
    if not row.digest and len(outputs) > 1:
        return "without the digest that says which try is meant"
    return REPLACED


@dataclass(frozen=True)
class Matches:
    name: str
    run: Run = field(repr=False)
    by_position: dict[int, Match] = field(repr=False)
    unused: Counter[str]
    """How many rows hold for no case, by cause."""

    @property
    def aside(self) -> dict[int, str]:
        return {position: m.aside for position, m in self.by_position.items() if m.aside}

    def note(self, *, with_aside: bool = True) -> str:
        """Says which labels do not count. Empty if all do."""
        causes = self.unused + Counter(self.aside.values() if with_aside else ())
        why = ", ".join(f"{count:,} {cause}" for cause, count in causes.most_common())
        return f"Set aside {counted(causes.total(), 'label')}: {why}." if causes else ""

    def require_some(self, metric: str) -> None:
        if len(self.aside) == len(self.by_position):
            message = f"No label in `{self.name}` counts for `{metric}`. {self.note()}"
            raise DagjudgeError(message.strip())

    def column(self, *, with_aside: bool = False) -> LabelColumn:
        kept = (pair for pair in self.by_position.items() if with_aside or not pair[1].aside)
        return LabelColumn(self.name, {position: match.label.label for position, match in kept})


def truths_of(matches: Matches, metric: str, positive: Any) -> Mapping[int, Truth]:
    """By position. A metric that gives labels is held to classes, unless they say yes or no."""
    summary = matches.run.summary.metrics[metric]
    values = [match.label.label for match in matches.by_position.values()]
    is_yes_or_no = positive is not None or set(fields.read_classes(values)) <= {"yes", "no", None}
    read: list[Any]
    if summary.labels and (summary.pass_rate is None or not is_yes_or_no):
        read = list(map(fields.meaning, values))
        if read and set(read).isdisjoint(map(fields.meaning, summary.labels)):
            raise DagjudgeError(f"`{metric}` and `{matches.name}` have no class in common.")
    else:
        read = fields.read_labels(values, matches.name, positive) if values else []
    pairs = zip(matches.by_position, read, strict=True)
    return {position: truth for position, truth in pairs if truth is not None}


def agrees(truth: Truth, passed: float | None, label: str | None) -> bool:
    """Whether a result with this pass and this label is what the truth asks for."""
    return passed == truth if isinstance(truth, bool) else fields.meaning(label) == truth


class Examples:
    """The `example` lines in some rule files, given as their texts by name."""

    def __init__(self, sources: Mapping[str, str]) -> None:
        files = (parse(Reporter(Source(name, text))) for name, text in sources.items())
        self._shown = [shown for file in files for shown in _examples(file.items, {}) if shown]

    def include(self, result: Result | None) -> bool:
        """Whether some request for this result showed everything that one of the examples does."""
        if not self._shown or result is None:
            return False
        for _, step in named_steps(result.steps):
            for answer in (step, *step.units) if step.question is not None else ():
                evidence = {**(step.evidence or {}), **(getattr(answer, "evidence", None) or {})}
                seen = set(map(_key, (*evidence.values(), getattr(answer, "unit", None))))
                if any(shown <= seen for shown in self._shown):
                    return True
        return False


def _examples(body: Sequence[syntax.Syntax], outer: _Lets) -> Iterator[set[str]]:
    lets = outer | {line.name.text: line.value for line in body if isinstance(line, syntax.Let)}
    for line in body:
        if isinstance(line, syntax.Metric | syntax.Node):
            yield from _examples(line.body, lets)
        elif isinstance(line, syntax.Setting) and line.name.text == "example":
            values = (_literal(clause.value, lets) for clause in line.clauses if clause.name)
            yield {_key(value) for value in values if value is not None}


def _literal(written: syntax.Expression, lets: _Lets) -> Any:
    """None for what is computed, which is then not compared."""
    match written:
        case syntax.Name(text=name) if name in lets:
            return _literal(lets[name], {key: lets[key] for key in lets if key != name})
        case syntax.Text():
            return written.constant
        case syntax.Constant():
            return written.value
        case syntax.Unary(operator="-", operand=syntax.Constant(value=int() | float() as number)):
            return -number
        case syntax.List():
            return [_literal(item, lets) for item in written.items]
        case syntax.Map():
            return {key.constant: _literal(value, lets) for key, value in written.entries}
    return None


def _key(value: Any) -> str:
    """Without spacing, and the same for a text and for a list of only that text."""
    if isinstance(value, list):
        return " ".join(map(_key, value))
    if isinstance(value, Mapping):
        return " ".join(sorted(f"{name} {_key(item)}" for name, item in value.items()))
    return " ".join(composed(as_text(value)).split())
