"""What a run is made with: its metrics, its judges and the application's code, as plain values."""

import inspect
import os
import subprocess
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from hashlib import blake2b
from pathlib import Path
from types import FunctionType, MethodType
from typing import Any

from dagjudge.engine.graph import BoundMetric
from dagjudge.model.run import Run
from dagjudge.model.values import plain
from dagjudge.running.scoring import Scoring
from dagjudge.running.store.digests import Setting, closed_over, setting_of, source_of
from dagjudge.running.store.journal import Journal, Setup

Application = Callable[..., Any]


def new_run(**facts: Any) -> Run:
    """A run with no cases yet."""
    started = datetime.now(UTC)
    return Run(
        id=f"{started:%Y%m%d-%H%M%S}-{os.urandom(3).hex()}",
        started=started.isoformat(timespec="seconds"),
        **facts,
    )


def journal_of(
    scoring: Scoring,
    path: Path,
    run: Run,
    warn: Callable[[str], None],
    task: Application | None = None,
) -> Journal:
    """The journal of a run by this Scorer. It has claimed the file, and has not opened it."""
    code = task and application_digest(task)

    def setup() -> Setup:
        return Setup(
            threshold=scoring.metrics.threshold,
            calls={
                name: [rule.definition.name, plain(rule.arguments), rule.threshold]
                for name, rule in scoring.metrics.common.items()
                if isinstance(rule, BoundMetric)
            },
            metrics=scoring.metrics.records(),
            judges={role: judge.name for role, judge in list(scoring.judges.judges.items())},
            settings=_settings(scoring) | task_settings(task),
            application=code,
        )

    return Journal(path, run, setup, scoring.judges.shared, warn)


def _settings(scoring: Scoring) -> dict[str, Setting]:
    """What a result depends on that the text of the rules does not show."""
    found = {
        f"the parameters of {judge.name}": setting_of(judge.parameters or {})
        for judge in list(scoring.judges.judges.values())
    }
    parts = scoring.metrics.definitions()
    for function in (f for part in parts for f in part.functions if not f.built_in):
        name = f"the function {function.name}"
        found[name] = setting_of(function.implementation)
        if cells := closed_over(function.implementation):
            found[f"the variables of {name}"] = setting_of(cells, may_vary=True)
    return found


def task_settings(task: Application | None) -> dict[str, Setting]:
    """A function with a name has nothing beside its code, which `application_digest` covers."""
    is_named = isinstance(task, FunctionType) and task.__name__ != "<lambda>"
    return {} if task is None or is_named else {"the task": setting_of(task)}


def application_digest(task: Application) -> str:
    """Of the task's file, and of the Python files that git tracks around it."""
    while isinstance(task := inspect.unwrap(task), partial):
        task = task.func
    code = task if isinstance(task, FunctionType | MethodType | type) else type(task)
    files: set[Path] = set()
    with suppress(TypeError, OSError):  # It is written in C, or was typed at a prompt.
        files.add(Path(inspect.getfile(code)).resolve(strict=True))
    # In a notebook, the function's own text is all that there is.
    digests = [] if files else [(source_of(code) or "").encode(errors="backslashreplace")]
    for folder in {file.parent for file in files} or {Path.cwd()}:
        names = _git(folder, "ls-files", "-z", "--", ":(top)*.py").split("\0")
        files.update((folder / name).resolve() for name in names if name)
    for file in files:
        with suppress(OSError):  # Git still lists a file that was deleted.
            digests.append(blake2b(file.read_bytes()).digest())
    return blake2b(b"".join(sorted(digests)), digest_size=12).hexdigest()


def git_commit(folder: Path) -> str | None:
    """The commit, with `-dirty` after it if a tracked file differs. None outside a repository."""
    return (
        _git(folder, "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*").strip()
        or None
    )


def _git(folder: Path, *arguments: str) -> str:
    """What git prints. It is empty outside a repository, and where git is not installed."""
    try:
        done = subprocess.run(
            ["git", *arguments],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=10,
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return os.fsdecode(done.stdout)
