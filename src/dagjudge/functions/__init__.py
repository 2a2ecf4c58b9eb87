"""The built-in functions of the rule language.

A function's annotations are its contract: callers check arguments against them, so the function
checks only what lies inside a list or map. One that cannot give a right answer raises `ValueError`.
"""

from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any

from dagjudge.functions import (
    answers,
    conversations,
    general,
    json_text,
    numbers,
    overlap,
    patterns,
    privacy,
    ranking,
    rubrics,
    schemas,
    segments,
    spans,
    text,
    tools,
)

_FUNCTIONS: tuple[Callable[..., Any], ...] = (
    general.count,
    general.is_empty,
    general.error,
    general.contains,
    general.is_instance,
    general.has_image,
    general.text,
    general.keys,
    general.pick,
    general.get,
    general.first,
    general.last,
    general.flatten,
    general.unique,
    general.join,
    general.enumerate_,
    general.zip_,
    general.sorted_,
    rubrics.leaves,
    numbers.time,
    numbers.hours,
    numbers.days,
    numbers.mean,
    numbers.min_,
    numbers.max_,
    numbers.sum_,
    numbers.abs_,
    numbers.log2,
    numbers.round_,
    numbers.any_,
    numbers.all_,
    numbers.range_,
    numbers.average_precision,
    numbers.number,
    segments.sentences,
    segments.words,
    segments.lines,
    segments.paragraphs,
    text.split,
    text.lower,
    text.upper,
    text.trim,
    text.replace,
    text.starts_with,
    text.ends_with,
    text.similarity,
    overlap.normalized,
    overlap.token_f1,
    overlap.rouge,
    overlap.bleu,
    overlap.chrf,
    answers.math_answer,
    answers.multiple_choice,
    ranking.recall_at,
    ranking.precision_at,
    ranking.reciprocal_rank,
    ranking.ndcg,
    privacy.personal_data,
    patterns.matches,
    patterns.find_all,
    json_text.is_json,
    json_text.parse_json,
    schemas.matches_schema,
    json_text.field_accuracy,
    json_text.differing_paths,
    tools.tools_match,
    tools.tool_recall,
    tools.trajectory_match,
    tools.arguments_match,
    spans.times_made,
    spans.model_requests,
    spans.span_matches,
    conversations.dialogue,
    conversations.calls,
    conversations.exchanges,
)

BUILTINS: Mapping[str, Callable[..., Any]] = MappingProxyType(
    {function.__name__.removesuffix("_"): function for function in _FUNCTIONS}
)
"""Each function by its name in the language. `exists` is the evaluator's own."""

RANGES: Mapping[str, Callable[..., list[tuple[int, int]]]] = MappingProxyType(
    {
        "sentences": segments.ranges_of(segments.cut_sentences),
        "words": segments.ranges_of(segments.cut_words),
        "lines": segments.ranges_of(segments.cut_lines),
        "paragraphs": segments.ranges_of(segments.cut_paragraphs),
        "split": text.split_ranges,
        "personal_data": privacy.personal_data_ranges,
    }
)
"""For a function that cuts a text, what gives each unit's start and end from the same arguments."""

CONSTANT_CHECKS: Mapping[tuple[str, str], Callable[[Any], object]] = MappingProxyType(
    {
        ("matches", "pattern"): patterns.compiled,
        ("find_all", "pattern"): patterns.compiled,
        ("matches_schema", "schema"): schemas.checked_schema,
        ("span_matches", "query"): spans.compile_query,
    }
)
"""By function and parameter, what raises `ValueError` for an argument that can never work."""
