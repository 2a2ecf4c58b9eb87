"""`evaluate`: runs metrics over a dataset."""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from dagjudge.api.rules import (
    Metrics,
    Rules,
    config_of,
    main_metrics,
    open_rules,
    own_rules,
    rule_of,
)
from dagjudge.blocking import block
from dagjudge.compiler.library import STANDARD
from dagjudge.engine.graph import BoundMetric
from dagjudge.errors import DagjudgeError
from dagjudge.language.source import Source
from dagjudge.model.run import Run, RunStopped
from dagjudge.running.evaluation import Evaluation
from dagjudge.running.options import RunOptions, ScorerOptions, keywords_of
from dagjudge.running.scoring import Scoring
from dagjudge.running.selection import MetricSet
from dagjudge.running.variants import evaluations


@keywords_of(RunOptions)
def evaluate(rules: Metrics, cases: Any, **options: Any) -> Run:
    """Run metrics over a dataset.

    Raises RunStopped, which holds the finished cases, if a judge is unavailable or a budget is
    spent. It takes every option of a Scorer, and these.

    Args:
        rules: A rule file, its compiled rules, a metric or a list of metrics. Of a file's
            metrics it runs those that need no argument and that no other uses.
        cases: A file, a DataFrame, or any iterable of dicts or Cases.
        task: The application, a function from a case's input to its output or to a Case.
        retries, task_timeout: How often to call the task again, and the seconds that it may take.
        simulate, user: A judge plays the user that each `input` describes, for at most so many
            messages, and the task gets the messages so far. `user` is another judge for that role.
        repeat: How many times to try each case.
        limit, sample, where, failed_in: Choose cases: the first so many, a share by a hash of
            the id, those for which an expression holds, or those that failed in another run.
        mapping, list_separator, encoding: How to read the cases.
        out, resume, overwrite: The run file, and what to do if it exists.
        batch, batch_dir: Send the requests through OpenAI's Batch API, or as files in a folder.
        tags: Names and values to record with the run.
    """
    return block(aevaluate(rules, cases, **options))


@keywords_of(RunOptions)
async def aevaluate(rules: Metrics, cases: Any, **options: Any) -> Run:
    """`evaluate`, in the caller's event loop."""
    return await _collected(prepare(rules, cases, RunOptions.of(options)))


def evaluate_variants(
    rules: Metrics, cases: Any, vary: Mapping[str, Sequence[Any]], **options: Any
) -> list[Run]:
    """A run for each variant of the `task`, all under one budget and cache.

    Args:
        vary: The values to try for each of the task's keyword arguments. Each combination is a
            variant, which its run holds as `variant`.
        options: As for `evaluate`, but `out` is a folder, which gets a file for each variant.
    """
    checked = RunOptions.of(options)

    async def run_all() -> list[Run]:
        return [await _collected(each) for each in prepare_variants(rules, cases, vary, checked)]

    return block(run_all())


async def _collected(evaluation: Evaluation) -> Run:
    evaluation.scoring.judges.log_notes()
    await evaluation.go(evaluation.run.cases.append)
    if evaluation.run.stopped:
        raise RunStopped(evaluation.run)
    for sentence in evaluation.tools.never_called(only_close=True):
        warnings.warn(sentence, stacklevel=2)
    if problem := evaluation.why_nothing_was_scored():
        warnings.warn(problem, stacklevel=2)
    return evaluation.run


# What follows serves the command line and the integrations, and is not public.


def metric_set_of(
    rules: Metrics, judge: object = None, chosen: Sequence[BoundMetric] = ()
) -> MetricSet:
    rules = open_rules(rules) if isinstance(rules, str | os.PathLike) else rules
    if isinstance(rules, Rules):
        source = rules._module.source if rules._module else None
        return MetricSet(chosen or main_metrics(rules), own_rules(rules), config_of(source))
    chosen = [rule_of(metric) for metric in (rules if isinstance(rules, Iterable) else [rules])]
    own = [m for m in chosen if m.definition is not STANDARD.get(m.definition.name)]
    source = _common_source(own, has_judge=bool(judge))
    return MetricSet(chosen, {metric.name: metric for metric in own}, config_of(source))


def prepare(
    rules: Metrics,
    cases: Any,
    options: RunOptions,
    chosen: Sequence[BoundMetric] = (),
    warn: Callable[[str], None] = warnings.warn,
) -> Evaluation:
    return Evaluation(scoring_of(rules, options, chosen), cases, options, warn)


def prepare_variants(
    rules: Metrics,
    cases: Any,
    vary: Mapping[str, Sequence[Any]],
    options: RunOptions,
    chosen: Sequence[BoundMetric] = (),
    warn: Callable[[str], None] = warnings.warn,
) -> Iterator[Evaluation]:
    return evaluations(scoring_of(rules, options, chosen), cases, vary, options, warn)


def _common_source(metrics: Sequence[BoundMetric], *, has_judge: bool) -> Source | None:
    """The file whose configuration a run takes. The metrics' order must not choose a judge."""
    judged = [metric for metric in metrics if metric.definition.judges]
    configs = [config_of(metric.definition.source) for metric in judged]
    for metric, config in zip(judged, configs, strict=True):
        if config.judges != configs[0].judges or (
            config.judge != configs[0].judge and not has_judge
        ):
            raise DagjudgeError(
                f"`{judged[0].name}` and `{metric.name}` have configurations with different "
                "judges. Evaluate them separately."
            )
    return next((metric.definition.source for metric in (*judged, *metrics)), None)


def scoring_of(
    rules: Metrics, options: ScorerOptions, chosen: Sequence[BoundMetric] = ()
) -> Scoring:
    return Scoring.of(metric_set_of(rules, options.judge, chosen), options)
