"""Which of a dataset's rows a run takes, and whether they have the fields that the rules read."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from hashlib import blake2b
from itertools import count, islice

from dagjudge.compiler.library import compile_source
from dagjudge.config import Config
from dagjudge.engine.graph import BoundMetric, Definition
from dagjudge.engine.stops import finish
from dagjudge.engine.walker import Walk
from dagjudge.errors import DagjudgeError, listed, nearest
from dagjudge.language.parser import parse_expression
from dagjudge.language.source import Source
from dagjudge.model.case_result import case_fingerprint
from dagjudge.model.run import Run
from dagjudge.model.values import counted
from dagjudge.readers.case import Case
from dagjudge.readers.columns import FIELDS
from dagjudge.readers.dataset import BadRow, Dataset
from dagjudge.readers.traces.sessions import sampling_key
from dagjudge.running.options import RunOptions
from dagjudge.running.store.run_file import open_run

Row = Case | BadRow


class Choice:
    """Applies `where`, `failed_in`, `sample`, `limit` and `repeat` to the rows of a dataset."""

    def __init__(self, options: RunOptions, config: Config, warn: Callable[[str], None]) -> None:
        self.limit, self.sample = options.limit, options.sample
        self.repeat = options.repeat or 1
        where, earlier = options.where, options.failed_in
        self._where = None if where is None else _condition(where, config)
        self._failed, self._warn = None, warn
        if earlier is not None:
            self._failed = _Failed(earlier if isinstance(earlier, Run) else open_run(earlier))
        self.is_filtered = any(part is not None for part in (self.sample, where, earlier))

    def total(self, rows: int | None) -> int | None:
        if self.is_filtered or not rows:
            return None
        return min(rows, self.limit or rows) * self.repeat

    def of(self, rows: Iterable[Row]) -> Iterator[Row]:
        chosen = filter(None, map(self._kept, rows, count(1))) if self.is_filtered else rows
        first = islice(chosen, self.limit)
        return first if self.repeat == 1 else (row for row in first for _ in range(self.repeat))

    def warn_of_unfound(self) -> None:
        """Call it once all rows were read."""
        if self._failed and self._failed.unfound and not self.limit:
            cases = counted(len(self._failed.unfound), "failed case")
            self._warn(f"The dataset no longer has {cases} of the earlier run.")

    def _kept(self, row: Row, number: int) -> Row | None:
        name = row.id or ""
        if self._failed and not self._failed.includes(row, number):
            return None
        key = name if isinstance(row, BadRow) else sampling_key(row)
        if self.sample is not None and sample_position(key) >= self.sample:
            return None
        if not self._where or isinstance(row, BadRow):
            return row
        result = finish(Walk(self._where, {}, row, NotImplemented).measure(1))
        if result.error:
            # To leave it out would hide a misspelt key.
            advice = "To leave out cases that lack a value, begin with `exists(…) and`."
            return BadRow(
                name, f"`where` has no answer for `{name}`. {result.error.cause} {advice}"
            )
        return row if result.passed else None


class _Failed:
    """The cases that failed in a run. A row without an id is recognised by its content."""

    def __init__(self, run: Run) -> None:
        self._ids: dict[tuple[str, str], set[str]] = defaultdict(set)
        """Those of the failed cases, by each thing that a row may have in common with them."""
        self._answers: set[str] = set()
        for result in run.cases:
            if not result.case:
                continue
            self._answers.add(answer := case_fingerprint(result.case, with_answer=True))
            if result.outcome == "failed":
                question = case_fingerprint(result.case)
                for key in (("id", result.id), ("answer", answer), ("question", question)):
                    self._ids[key].add(result.id)
        self.unfound = {name for kind, name in self._ids if kind == "id"}

    def includes(self, row: Row, number: int) -> bool:
        if row.id != str(number):
            key = "id", row.id or ""
        elif isinstance(row, BadRow):
            return True  # It may be one of them.
        elif (answer := case_fingerprint(row, with_answer=True)) in self._answers:
            key = "answer", answer
        else:
            key = "question", case_fingerprint(row)
        self.unfound.difference_update(self._ids.get(key, ()))
        return key in self._ids


def sample_position(id: str) -> float:
    """From 0 to 1, and the same in every run, so that a larger sample holds a smaller one."""
    digest = blake2b(id.encode(errors="backslashreplace"), digest_size=6).digest()
    return int.from_bytes(digest) / 2**48


def _condition(text: str, config: Config) -> Definition:
    written, reporter = parse_expression(text)
    definition, diagnostics = None, reporter.diagnostics
    if written:
        source = Source("where", f"metric where {{ check holds: true and ({text}\n) }}")
        module, diagnostics = compile_source(source, config.marked_functions())
        definition = module.metrics.get("where")
    if not definition:
        problem = " ".join(f"{d.message} {d.hint}" for d in diagnostics[:1]).strip()
        raise DagjudgeError(f"In `where`, `{text}`: {problem or 'This is not one expression.'}")
    if definition.waits:
        raise DagjudgeError("`where` cannot call an async function.")
    return definition


def check_fields(
    rows: Iterable[Case | BadRow],
    dataset: Dataset,
    rules: Collection[BoundMetric],
    supplied: Collection[str],
    warn: Callable[[str], None],
) -> None:
    """A missing field stops the run if no case can do without it."""
    wanted = {field for rule in rules for field in rule.definition.fields} - set(supplied)
    problems, is_fatal = [], False
    for field, why in sorted(_never_seen(rows, wanted).items()):
        readers = [rule for rule in rules if field in rule.definition.fields]
        is_fatal |= bool(_likely_column(field, dataset))
        is_fatal |= any(field in rule.definition.certain_fields for rule in readers)
        problems.append(f"{missing_field(field, dataset, readers)} {why}".strip())
    if is_fatal:
        raise DagjudgeError("\n".join(problems))
    for problem in problems:
        warn(f"{problem} A case whose path reads it will be an error.")


def missing_field(
    field: str, dataset: Dataset, readers: Iterable[BoundMetric], replaced: str | None = None
) -> str:
    """`replaced` is the column that was read as the output, where a task gives that instead."""
    problem = f"No case in {dataset.name} has `{field}`, "
    problem += f"needed by {listed(dict.fromkeys(rule.name for rule in readers))}."
    if column := _likely_column(field, dataset) or replaced:
        problem += f" If it is the column `{column}`, add `--map '{field}={column}'`"
        problem += f", or in Python `mapping={{{field!r}: {column!r}}}`."
    elif dataset.columns:
        others = listed(sorted(dataset.columns)[:12], "or")
        problem += f" If it is the column {others}, add `--map {field}=COLUMN` (`mapping=`)."
    if field == "output" and not column:
        problem += " To have your application write it, add `--task MODULE:FUNCTION` (`task=`)."
    return problem


def _likely_column(field: str, dataset: Dataset) -> str | None:
    spellings = (spelling for spelling, meant in FIELDS.items() if meant == field)
    return next(filter(None, (nearest(name, dataset.columns) for name in spellings)), None)


def _never_seen(rows: Iterable[Case | BadRow], fields: set[str]) -> dict[str, str]:
    """Each with what the first case can add. With no case, the rows' own problems say more."""
    first, unread, rows = None, "", iter(rows)
    while fields and (row := next(rows, None)):
        if isinstance(row, Case):
            first = first or row
            fields = {field for field in fields if getattr(row, field) is None}
        else:
            unread = unread or f"A row that might have it could not be read: {row.message}"
    if not first:
        return {}
    return {field: unread or first.why_absent(field).partition(". ")[2] for field in fields}
