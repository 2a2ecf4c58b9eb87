"""Runs as the analyses take them: read from a file case by case, and never held whole."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Generic, TypeVar

from dagjudge.errors import DagjudgeError
from dagjudge.files import explained
from dagjudge.model.case_result import CaseResult
from dagjudge.model.run import Run
from dagjudge.model.values import as_text
from dagjudge.readers.case import Case
from dagjudge.readers.dataset import read_cases
from dagjudge.running.store.run_file import FORMAT, open_run

RunSource = Run | str | os.PathLike[str]
"""A run, or the path of a run file."""
Item = TypeVar("Item")


class CaseView(Sequence[Item], Generic[Item]):
    """Something for each case, or for those at `positions`, which is made when it is read."""

    def __init__(
        self,
        run: Run,
        make: Callable[[int, CaseResult], Item],
        positions: Sequence[int] | None = None,
    ) -> None:
        self._cases = run.cases
        self._make = make
        self._positions = range(len(run.cases)) if positions is None else positions

    def __len__(self) -> int:
        return len(self._positions)

    def __iter__(self) -> Iterator[Item]:
        if len(self) == len(self._cases):
            return map(self._make, self._positions, self._cases)
        return map(self._at, self._positions)

    def __getitem__(self, index: Any) -> Any:
        chosen = self._positions[index]
        return list(map(self._at, chosen)) if isinstance(index, slice) else self._at(chosen)

    def _at(self, position: int) -> Item:
        return self._make(position, self._cases[position])


def as_run(source: RunSource) -> Run:
    return source if isinstance(source, Run) else open_run(source)


def variant_name(run: Run) -> str:
    """Its task's keyword arguments, as in `prompt=short, k=3`. Empty if there are none."""
    return ", ".join(f"{name}={as_text(value)}" for name, value in run.variant.items())


def run_or_cases(source: Any, **reading: Any) -> Run:
    """A run as it is, or any source of cases as a run with no results."""
    if is_run(source):
        return as_run(source)
    return Run(
        cases=[
            CaseResult(index, row.id or "", row, {})
            if isinstance(row, Case)
            else CaseResult(index, row.id, None, {}, row.message)
            for index, row in enumerate(read_cases(source, **reading))
        ]
    )


def run_files(folder: Path, *, deep: bool = False) -> list[Path]:
    """Those in a folder, or with `deep` also below it. There must be one."""
    if not folder.is_dir():
        raise DagjudgeError(f"{folder} is not a folder.")
    with explained("read", folder):
        paths = sorted(folder.glob("**/*" if deep else "*"))
    # A hidden file is a lock, or a run file that is being replaced.
    if not (found := [path for path in paths if path.name[0] != "." and is_run(path)]):
        raise DagjudgeError(f"{folder} holds no run file. `dagjudge run … --out FILE` writes one.")
    return found


def is_run(source: Any) -> bool:
    """A run or a run file, and not some source of cases."""
    if isinstance(source, Run):
        return True
    if not isinstance(source, str | os.PathLike) or not (path := Path(source)).is_file():
        return False
    with explained("read", path), path.open("rb") as file:
        return f'"{FORMAT}"'.encode() in file.readline(80)
