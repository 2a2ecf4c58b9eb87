"""What a look at the cases can tell: a field that a metric needs and none has."""

from collections.abc import Callable, Collection, Iterable

from dagjudge.engine.graph import BoundMetric
from dagjudge.errors import DagjudgeError, listed, nearest
from dagjudge.readers.case import Case
from dagjudge.readers.columns import FIELDS
from dagjudge.readers.dataset import BadRow, Dataset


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
    first, rows = None, iter(rows)
    while fields and (row := next(rows, None)):
        if isinstance(row, Case):
            first = first or row
            fields = {field for field in fields if getattr(row, field) is None}
    return {field: first.why_absent(field).partition(". ")[2] for field in fields} if first else {}
