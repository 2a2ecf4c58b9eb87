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

_NAMES = {
    general: "count is_empty error contains is_instance has_image text keys pick get first last "
    "flatten unique join enumerate_ zip_ sorted_",
    rubrics: "leaves",
    numbers: "time hours days mean min_ max_ sum_ abs_ log2 round_ any_ all_ range_ "
    "average_precision number",
    segments: "sentences words lines paragraphs",
    text: "split lower upper trim replace starts_with ends_with similarity",
    overlap: "normalized token_f1 rouge bleu chrf",
    answers: "math_answer multiple_choice",
    ranking: "recall_at precision_at reciprocal_rank ndcg",
    privacy: "personal_data",
    patterns: "matches find_all",
    json_text: "is_json parse_json field_accuracy differing_paths",
    schemas: "matches_schema",
    tools: "tools_match tool_recall trajectory_match arguments_match times_made",
    spans: "model_requests span_matches",
    conversations: "dialogue calls exchanges",
}

BUILTINS: Mapping[str, Callable[..., Any]] = MappingProxyType(
    {n.removesuffix("_"): getattr(module, n) for module in _NAMES for n in _NAMES[module].split()}
)
"""Each function by its name in the language. `exists` is the evaluator's own."""

COSTLY = frozenset(
    [
        "sentences",
        "words",
        "similarity",
        "normalized",
        "token_f1",
        "rouge",
        "bleu",
        "chrf",
        "math_answer",
        "multiple_choice",
        "personal_data",
        "field_accuracy",
        "differing_paths",
        "matches_schema",
        "span_matches",
    ]
)
"""Those that take far longer than the expression around them, so that none is worth two calls."""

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
