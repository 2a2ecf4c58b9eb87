"""One evaluation of a dataset. Whatever can be refused is refused before a judge is asked."""

from __future__ import annotations

import asyncio
import os
import sys
from collections import Counter, deque
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from functools import cached_property, partial
from itertools import count, islice
from pathlib import Path
from typing import Any

from dagjudge.engine.graph import BoundMetric
from dagjudge.engine.stops import finish
from dagjudge.engine.types import FIELDS
from dagjudge.errors import DagjudgeError
from dagjudge.judges.limits import BudgetSpent
from dagjudge.judges.protocol import JudgeUnavailable
from dagjudge.judges.registry import DEFAULT_CONCURRENCY
from dagjudge.model.case_result import CaseResult
from dagjudge.model.redaction import add_environment
from dagjudge.model.result import Failure, Result
from dagjudge.model.values import as_text
from dagjudge.readers.case import Case
from dagjudge.readers.dataset import LOOKAHEAD, BadRow, read_cases
from dagjudge.running.batched import TaskOutputs, answer_in_rounds, identity_of
from dagjudge.running.choosing import Choice, Row, check_fields, missing_field
from dagjudge.running.options import RunOptions
from dagjudge.running.provenance import git_commit, journal_of, new_run
from dagjudge.running.scoring import Scoring, any_waits
from dagjudge.running.selection import Chosen
from dagjudge.running.simulation import Simulation
from dagjudge.running.store.journal import Journal
from dagjudge.running.store.records import row_digest
from dagjudge.running.store.run_file import UNFINISHED
from dagjudge.running.stream import Abandon, Job, LiveRows, score_stream
from dagjudge.running.task import Answered, Task
from dagjudge.running.tool_names import ToolNames

_SOURCE_FILES = {".dag": "rules", ".py": "code", ".toml": "a configuration"}
_FIRST_ROWS = 10
_MOST_KINDS = 1_000
_STREAM_LOOKAHEAD = 10 * LOOKAHEAD
"""A stream's rows are held in memory while they are searched for a field."""


class Evaluation:
    """`run` is filled in as `go` proceeds. It keeps no cases: `deliver` gets those, in order."""

    def __init__(
        self,
        scoring: Scoring,
        cases: Any,
        options: RunOptions,
        warn: Callable[[str], None],
        variant: Mapping[str, Any] | None = None,
    ) -> None:
        self.scoring, self.options, self._warn = scoring, options, warn
        self.metrics, self.judges = scoring.metrics, scoring.judges
        scoring.judges.budget.gives_up = True
        add_environment()
        self._choice = Choice(options, scoring.judges.config, warn)
        self.dataset = dataset = read_cases(
            cases,
            mapping=options.mapping,
            list_separator=options.list_separator,
            encoding=options.encoding,
            warn=warn,
        )
        if dataset.unmapped:
            raise DagjudgeError("\n".join(f"{dataset.name}: {line}" for line in dataset.unmapped))
        scoring.judges.follow(dataset.judges_named())
        scoring.metrics.set_dataset_calls(dataset.metrics)
        self.task: Task | None = None
        self.has_begun = False
        self.is_kept = True
        """Off where only the totals are wanted, which need no diagram of any metric."""
        self.examples: int | None = None
        """Where only the first cases of each kind are shown, how many of them need reasons."""
        self._alike: Counter[object] = Counter()
        self._outputs: TaskOutputs | None = None
        if function := options.task:
            self.task = Task(
                function,
                variant or {},
                retries=options.retries or 0,
                timeout=options.task_timeout,
                deadline=options.deadline,
                concurrency=options.concurrency or DEFAULT_CONCURRENCY,
            )
            if options.simulate:
                self.task = Simulation(self.task, scoring, options)
        self.run = new_run(
            judges=scoring.judges.names,
            dataset=dataset.name,
            task=self.task.full_name if self.task else None,
            report_evaluators=dataset.report_evaluators,
            tags={str(name): as_text(tag) for name, tag in (options.tags or {}).items()},
            variant=dict(variant or {}),
            repeat=self._choice.repeat,
        )
        self.total = self._choice.total(dataset.total)
        self._source: Iterator[Row] = self._choice.of(dataset)
        is_live = isinstance(cases, str) and cases == "-"
        self._live = LiveRows(self._source) if is_live else None
        self._source = iter(self._live) if self._live else self._source
        self._held: deque[Row] = deque()
        self._check_fields()
        self.tools = self._checked_tools()
        while scoring.judges.notes:
            warn(scoring.judges.notes.popitem()[0])
        self._unseen = {field for field in self._fields_read() if field != "id"}
        self.journal = self._journal(Path(out), cases) if (out := options.out) else None

    def ahead(self, most: int | None, *, patient: bool = False) -> Iterator[Row]:
        """The first rows, which the run will still get. A live stream ends at its first pause."""
        if self.dataset.is_repeatable:
            yield from islice(self._choice.of(self.dataset), most)
            return
        most = _STREAM_LOOKAHEAD if most is None else most
        yield from islice(list(self._held), most)
        more = self._live.until_pause() if self._live and not patient else self._source
        for row in islice(more, max(most - len(self._held), 0)):
            self._held.append(row)
            yield row

    def rows(self) -> Iterator[Row]:
        while self._held:
            yield self._held.popleft()
        yield from self._source

    async def go(self, deliver: Callable[[CaseResult], None]) -> None:
        def tally(result: CaseResult) -> None:
            self.run.summary.add(result)
            if self.tools and result.case:
                self.tools.see(result.case)
            if self._unseen and result.case:
                self._unseen = {name for name in self._unseen if getattr(result.case, name) is None}
            deliver(result)

        with ExitStack() as stack:
            self._open(stack)
            if self.task:
                # Loading would hold up the tasks under way, and count towards their duration.
                await asyncio.to_thread(self.judges.load)
            try:
                await self._answer_batches(stack)
            except JudgeUnavailable as stop:
                self.run.stopped = str(stop)
                return
            if self.journal:
                self.journal.open()
            self.has_begun = True
            self.run.stopped = UNFINISHED
            self._is_whole = True
            # More cases than requests, so that a free slot never waits for a case to start.
            at_once = 2 * self.judges.requests_at_once
            lost_none = await score_stream(self._jobs(), tally, at_once)
            if not self._is_whole:
                self.run.stopped = self._why_stopped()
            elif not lost_none:
                self.run.stopped = "A case was cancelled by the code that it ran."
            else:
                self.run.stopped = "\n".join(self.tools.misspelt()) or None
                if self.judges.batches:
                    stack.close()
                    self.judges.batches.discard()
                    if self._outputs:
                        self._outputs.discard()

    def _why_stopped(self) -> str:
        budget = self.judges.budget
        if (
            not isinstance(budget.stopped, BudgetSpent)
            or budget.requests <= self.run.summary.requests
        ):
            return str(budget.stopped)
        cost = f", at a cost of {budget.cost:.4f}" if budget.cost else ""
        sent = f"With those that no finished case here holds, {budget.requests:,} were sent{cost}."
        return f"{budget.stopped} {sent}"

    def why_nothing_was_scored(self) -> str | None:
        """Where that is so, and the cause is one that the user can mend."""
        summary = self.run.summary
        if not summary.cases and self._choice.is_filtered:
            return f"No case of {self.dataset.name} was chosen."
        if not summary.cases or not summary.is_unscored:
            return None
        replaced = self.dataset.column_of("output")
        problems = [
            missing_field(
                field, self.dataset, readers, replaced if field == "expected_output" else None
            )
            for field in sorted(self._unseen)
            if (readers := [r for r in self.metrics.rules if field in r.definition.reads])
        ]
        return "\n".join(["Nothing was scored.", *problems]) if problems else None

    def _open(self, stack: ExitStack) -> None:
        stack.callback(self.note_metrics)
        stack.callback(self.judges.close)
        if self.journal:
            stack.callback(self.journal.close)

    async def _answer_batches(self, stack: ExitStack) -> None:
        if not (batches := self.judges.batches):
            return

        def unfinished() -> Iterator[tuple[int, Case, int]]:
            finished = self.journal.finished_rows() if self.journal else {}
            for index, row in enumerate(self.ahead(sys.maxsize, patient=True)):
                if isinstance(row, Case) and index not in finished:
                    yield index, row, self._attempt(index)

        async def answered(index: int, row: Case) -> Case | Failure:
            return (await self._answered(index, row, self.metrics.for_case(row)))[0]

        stack.enter_context(batches.claim(identity_of(self.run, self.scoring)))
        if self.task:
            self._outputs = stack.enter_context(
                closing(TaskOutputs(self.task, batches.folder, self.run))
            )
        await answer_in_rounds(self.scoring, unfinished, answered)

    def _attempt(self, index: int) -> int:
        """With a task it is the application that varies, and equal outputs share their answers."""
        return 1 if self.task else index % self.run.repeat + 1

    def note_metrics(self) -> None:
        self.run.judges = self.judges.names
        if self.is_kept:
            self.run.metrics = self.metrics.records()

    async def _jobs(self) -> AsyncIterator[Job[CaseResult]]:
        budget, rows = self.judges.budget, self.rows()
        for index in count():
            if self._live and not self._held:
                await self._live.ready()
            if (row := next(rows, None)) is None:
                self._choice.warn_of_unfound()
                return
            if self.journal and (earlier := self.journal.finished(index)) is not None:
                yield earlier
            elif budget.stopped:
                self._is_whole = False
                if not (self.journal and index < self.journal.length):
                    return
            elif isinstance(row, BadRow):
                yield self._kept(CaseResult(index, row.id, None, {}, row.message), row)
            else:
                chosen = self.metrics.for_case(row)
                if self.task or any_waits(chosen):
                    yield partial(self._judge, index, row, chosen)
                else:
                    yield self._kept(self._score_now(index, row, chosen), row)

    def _score_now(self, index: int, row: Case, chosen: Chosen) -> CaseResult:
        """Reasons take longer than plain checks do, so a case that is only counted gets none."""
        if self.examples and chosen is self.metrics.common and self._has_only_plain_checks:
            result = finish(self.scoring.score(row, chosen, index, explains=False))
            kind = tuple((each.passed, each.label) for each in result.results.values())
            if self._alike[kind] >= self.examples and result.is_complete:
                return result
            if len(self._alike) < _MOST_KINDS:
                self._alike[kind] += 1
        return finish(self.scoring.score(row, chosen, index))

    @cached_property
    def _has_only_plain_checks(self) -> bool:
        """With one node each, a failure's kind is known without its causes."""
        definitions = [rule.definition for rule in self.metrics.rules]
        return all(d.size == 1 and d.nodes[d.start].kind.is_pure for d in definitions)

    async def _answered(self, index: int, row: Case, chosen: Chosen) -> Answered:
        if not self.task:
            return Answered(row)
        if self.journal and (kept := self.journal.output(index, row)):
            return Answered(kept)
        rules = (rule for rule in chosen.values() if isinstance(rule, BoundMetric))
        is_timed = any("duration" in rule.definition.reads for rule in rules)
        if self._outputs:
            return Answered(await self._outputs.run(index, row, is_timed=is_timed))
        return await self.task.run(row, is_timed=is_timed)

    async def _judge(self, index: int, row: Case, chosen: Chosen) -> CaseResult | None:
        case, spent, calls, so_far = await self._answered(index, row, chosen)
        if isinstance(case, Failure):
            if so_far and (stop := self.judges.budget.stopped):
                self._leave_unjudged(stop)
                return None
            errors = dict.fromkeys(chosen, Result.of_failure(case))
            failed = CaseResult(index, row.id or "", so_far or row, errors, calls=calls)
            return self._kept(failed, row)
        chosen = self.task.runnable(chosen, row, case) if self.task else chosen
        attempt = self._attempt(index)
        try:
            result = await self.scoring.score(case, chosen, index, attempt=attempt, spent=spent)
        except asyncio.CancelledError:
            self._keep_output(index, row, case)
            raise
        result = replace(result, calls=calls) if calls else result
        if result.is_complete:
            return self._kept(result, row)
        is_final = not self._keep_output(index, row, case)
        # A failure must not be forgotten if its output cannot be judged again.
        if (stop := self.judges.budget.stopped) and not (is_final and result.outcome == "failed"):
            self._leave_unjudged(stop)
            return None
        return self._kept(result, row, is_final=is_final)

    def _leave_unjudged(self, stop: JudgeUnavailable) -> None:
        """The case is not in error. It was not judged, and a resumed run will judge it."""
        self._is_whole = False
        if self._live:
            self._live.stop()
        if not isinstance(stop, BudgetSpent):
            raise Abandon

    def _keep_output(self, index: int, row: Case, case: Case) -> bool:
        """Whether a resumed run could judge this very case again."""
        return not (self.task and self.journal) or self.journal.add_output(index, row, case)

    def _kept(self, result: CaseResult, row: Row, *, is_final: bool = False) -> CaseResult:
        if self.run.repeat > 1:
            result = replace(result, attempt=result.index % self.run.repeat + 1)
        if self.journal:
            self.journal.add(result, row_digest(row), is_final=is_final)
        return result

    def _fields_read(self) -> set[str]:
        return {field for rule in self.metrics.rules for field in rule.definition.reads}

    def _check_fields(self) -> None:
        # A task may return any field.
        supplied = FIELDS.keys() - {"input"} if self.task else ()
        check_fields(
            self.ahead(None),
            self.dataset,
            self.metrics.rules,
            supplied,
            self._warn,
        )
        if not self.metrics.common:
            own = (row for row in self.ahead(LOOKAHEAD) if isinstance(row, Case) and row.metrics)
            if not [self.metrics.for_case(row) for row in own]:
                raise DagjudgeError("There is no metric to run. Name one with `-m NAME`.")

    def _checked_tools(self) -> ToolNames:
        """A suspect name is looked for in all rows, since a later case may declare that tool."""
        tools = ToolNames(self.metrics.rules)
        for number, row in enumerate(self.ahead(None) if tools and not self.task else (), 1):
            if isinstance(row, Case):
                tools.see(row)
            if number % _FIRST_ROWS == 0 and not tools.misspelt():
                break
        if self.dataset.is_repeatable and (problems := tools.misspelt()):
            raise DagjudgeError("\n".join(problems))
        return tools

    def _journal(self, path: Path, cases: Any) -> Journal:
        def first_rows(count: int) -> Iterator[Row]:
            for row in self.ahead(count, patient=True):
                if isinstance(row, Case):
                    self.metrics.for_case(row)  # Its own metrics are then checked too.
                yield row

        self.refuse_input(path, cases)
        self.run.commit = git_commit(self.judges.config.folder)
        journal = journal_of(self.scoring, path, self.run, self._warn, self.options.task)
        with journal.closing_on_failure():
            refuse_existing(path, self.options)
            if self.options.resume:
                journal.resume(first_rows)
        return journal

    def refuse_input(self, path: Path, cases: Any) -> None:
        """Not even `overwrite` replaces what the run reads, under whatever name."""
        if not path.is_file():
            return
        inputs: dict[Any, str] = {
            name: "rules" for metric in self.metrics.records().values() for name in metric.sources
        }
        if isinstance(cases, str | os.PathLike):
            inputs[0 if cases == "-" else cases] = "the cases"
        if cache := self.judges.cache:
            inputs[cache.path] = "the cache"
        holds = _SOURCE_FILES.get(path.resolve().suffix)
        for name, what in inputs.items():
            with suppress(OSError, ValueError):
                holds = what if os.path.samestat(path.stat(), os.stat(name)) else holds  # noqa: PTH116
        if holds:
            raise DagjudgeError(f"{path} holds {holds}. Choose another file for the run.")


def refuse_existing(path: Path, options: RunOptions) -> None:
    if path.exists() and not options.resume and not options.overwrite:
        ways = (
            "`--resume` to go on, or `--overwrite` (in Python, `resume=True` or `overwrite=True`)"
        )
        raise DagjudgeError(f"{path} exists. Add {ways}.")
