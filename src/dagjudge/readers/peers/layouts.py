"""The files of other tools, as rows that our column names can read."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from typing import Any

from dagjudge.readers.columns import FIELDS
from dagjudge.readers.limits import parse_json
from dagjudge.readers.lists import MALFORMED, as_list, pieces
from dagjudge.readers.messages.content import read_content, text_of
from dagjudge.readers.messages.frameworks import with_deepeval_images
from dagjudge.readers.messages.parts import CallPart
from dagjudge.readers.names import fold, is_bookkeeping
from dagjudge.readers.peers import promptfoo
from dagjudge.readers.traces import exports

Row = Mapping[Any, Any]
Warn = Callable[[str], None]
Converter = Callable[[Row, Collection[str], Warn], Row]
"""Rewrites a row, given the columns that `--map` names and a way to warn."""

# DeepEval's datasets and saved runs.

_JSON_CELLS = (
    *("token_cost", "input_token_count", "output_token_count"),
    *("custom_column_key_values", "expectations"),
)
_SHARED = {"name", "comments", "context", "additional_metadata", "custom_column_key_values"}
_MULTI_TURN = _SHARED | {"scenario", "turns", "expected_outcome", "user_description"}
_SINGLE_TURN = _SHARED | {
    *("input", "actual_output", "expected_output", "retrieval_context"),
    *("source_file", "tools_called", "expected_tools"),
}


def _deepeval_rows(document: Any) -> list[Any] | None:
    """The test cases of a saved run."""
    match document:
        case {"testRunData": run}:
            return _deepeval_rows(run)
        case {"testCases": [*_]} | {"conversationalTestCases": [*_]}:
            keys = ("testCases", "conversationalTestCases")
            return [_with_images(row) for key in keys for row in as_list(document.get(key)) or ()]
    return None


def _with_images(row: Any) -> Any:
    """A saved run keeps its images apart, and a dataset has their URLs in the markers."""
    if not isinstance(row, dict):
        return row
    others = {key: value for key, value in row.items() if key != "imagesMapping"}
    return with_deepeval_images(others, row.get("imagesMapping") or {})


def _deepeval_row(row: Row, mapped: Collection[str], warn: Warn) -> Row:
    """The row such that DeepEval's CSV, JSON Lines and JSON give one and the same case."""
    row = dict(row)
    for column in _JSON_CELLS:
        if isinstance(row.get(column), str):
            with suppress(ValueError):
                row[column] = parse_json(row[column])
    # The CSV has no `persona`; the other formats repeat the description in it.
    if row.get("persona") == {"characteristics": row.get("user_description")}:
        row["persona"] = None
    for column in () if "turns" in row else ("context", "retrieval_context"):
        if isinstance(row[column], str):
            if "|" in row[column]:
                warn(
                    "DeepEval joins the chunks of a context with `|`, so they were split there. "
                    "A chunk that itself held a `|`, such as a Markdown table, cannot be "
                    "recovered; DeepEval's JSON format keeps it."
                )
            row[column] = pieces(row[column], "|")
    return dict(_with_images(row))


# Inspect's logs in JSON. Its datasets have our column names already.

_ATTACHMENT = "attachment://"


def _inspect_ai_rows(document: Any) -> list[Any] | None:
    match document:
        case {"eval": {"task": _}, "samples": [*samples]}:
            return [_inspect_sample(s) if isinstance(s, Mapping) else s for s in samples]
        case {"eval": {"task": _}, "plan": _}:
            raise ValueError("this log of Inspect's holds no samples")
    return None


def _inspect_sample(sample: Mapping[str, Any]) -> dict[str, Any] | ValueError:
    kept = ("id", "input", "target", "messages", "metadata", "choices", "scores", "error", "output")
    try:
        row = _resolved({key: sample.get(key) for key in kept}, sample.get("attachments") or {})
        said = row["output"] or {}
        # There is no choice where the model never answered, as after an error.
        choices = said.get("choices")
        row["output"] = choices[0]["message"] if choices else said.get("completion") or None
    except MALFORMED as error:
        return ValueError(f"the sample `{sample.get('id')}` is not as Inspect writes it: {error}")
    if row["target"] == "":  # Inspect writes this where there is none.
        row["target"] = None
    return {**row, "duration": sample.get("total_time"), "epoch": sample.get("epoch")}


def _resolved(value: Any, attachments: Mapping[str, str]) -> Any:
    """A log keeps long texts and images apart, and refers to them."""
    if isinstance(value, str) and value.startswith(_ATTACHMENT):
        return attachments[value.removeprefix(_ATTACHMENT)]
    if isinstance(value, dict):
        return {key: _resolved(item, attachments) for key, item in value.items()}
    return [_resolved(item, attachments) for item in value] if isinstance(value, list) else value


# LangSmith's datasets as CSV have a column for each key of the inputs and of the outputs.

_PREFIXES = {"input": "input_", "expected_output": "output_"}


def _is_langsmith(columns: Collection[Any]) -> bool:
    named = {FIELDS.get(fold(str(column))) for column in columns}
    return named.isdisjoint(_PREFIXES) and all(_keys(columns, p) for p in _PREFIXES.values())


def _keys(columns: Collection[Any], prefix: str) -> list[str]:
    """Columns such as `input_tokens` are about a request, and no part of it."""
    named = (column for column in columns if str(column).lower().startswith(prefix))
    return [name for name in named if not is_bookkeeping(name) and "token" not in name.lower()]


def _langsmith_row(row: Row, mapped: Collection[str], warn: Warn) -> Row:
    """With `--map` on such a column, the user has said what the columns are."""
    if any(column.lower().startswith(tuple(_PREFIXES.values())) for column in mapped):
        return row
    warn(
        "The `input_…` and `output_…` columns are read as LangSmith's: a map of inputs, and a map "
        "of expected outputs. To take one column, add `--map expected_output=COLUMN`."
    )
    gathered = {
        field: {key[len(prefix) :]: row[key] for key in _keys(row, prefix) if row[key] is not None}
        for field, prefix in _PREFIXES.items()
    }
    return {field: value or None for field, value in gathered.items()} | dict(row)


# A trace of Langfuse's.


def _langfuse_row(row: Row, mapped: Collection[str], warn: Warn) -> Row:
    if not exports.is_export(row):
        return row
    own = exports.trace_row(exports.recorded_spans([row]))
    if "trace" not in row:
        return own | {column: row[column] for column in mapped if column in row}
    beside = {key: value for key, value in row.items() if key not in ("trace", "observations")}
    return own | beside | ({"trace": row["trace"]} if "trace" in mapped else {})


# A line of a batch's output file, from OpenAI or Anthropic.


def _batch_row(row: Row, mapped: Collection[str], warn: Warn) -> Row:
    """Its `id` is the provider's. `custom_id` is the one that the user knows."""
    has_output = any(FIELDS.get(fold(str(key))) == "output" and row[key] is not None for key in row)
    match row:
        case {"response": {"status_code": _}}:
            return {**row, "id": row["custom_id"]}
        case {"result": {"type": _}} | {"response": None, "error": {}} if not has_output:
            line = {key: row[key] for key in ("custom_id", "result", "error") if key in row}
            kept = {key: row[key] for key in row if key != "result" or key in mapped}
            return kept | {"id": row["custom_id"], "response": line}
    return row


# The samples of lm-evaluation-harness.


def _lm_eval_row(row: Row, mapped: Collection[str], warn: Warn) -> Row:
    """A task that compares likelihoods has a response for each option, and so no output."""
    fields = {key: value for key, value in row.items() if key != "metrics"}
    match row["arguments"]:
        case {"gen_args_0": {"arg_0": prompt}} | [[prompt, *_], *_]:
            fields["input"] = prompt
    match row["filtered_resps"]:
        case [str(text)] | [[str(text)]]:
            fields["output"] = text
    return fields


# The eval sets of Google's ADK, in snake_case or camelCase.


def _adk_rows(document: Any) -> list[Any] | None:
    match document:
        case {"eval_cases": [*cases], "eval_set_id": _} | {"evalCases": [*cases], "evalSetId": _}:
            return [row for case in cases for row in _adk_case(_folded(case))]
    return None


def _folded(data: Mapping[str, Any]) -> dict[str, Any]:
    return {fold(key): value for key, value in data.items() if value is not None}


def _adk_case(case: Mapping[str, Any]) -> Iterator[dict[str, Any] | ValueError]:
    """A row for each message of the user. A later one has the conversation so far as its input."""
    steps = list(map(_folded, case.get("conversation", ())))
    if not steps:
        yield ValueError(f"the case `{case['evalid']}` has no `conversation`")
    earlier: list[dict[str, Any]] = []
    for number, step in enumerate(steps, 1):
        asked = {"role": "user", "content": text_of(read_content(step["usercontent"]))}
        expected = step.get("finalresponse") and text_of(read_content(step["finalresponse"]))
        between = _folded(step.get("intermediatedata", {}))
        events = (event.get("content") or [] for event in between.get("invocationevents", ()))
        parts = [part for content in events for part in read_content(content)]
        calls = [{"name": p.name, "args": p.arguments} for p in parts if isinstance(p, CallPart)]
        yield {
            "id": case["evalid"] if len(steps) == 1 else f"{case['evalid']}/{number}",
            "input": [*earlier, asked] if earlier else asked["content"],
            "expected_output": expected,
            "expected_tools": between.get("tooluses", calls) if between else None,
            "session_input": case.get("sessioninput"),
            "rubrics": step.get("rubrics") or case.get("rubrics"),
        }
        earlier += [asked, {"role": "assistant", "content": expected}] if expected else [asked]


_ROW_LAYOUTS: tuple[tuple[Callable[[Collection[Any]], bool], Converter], ...] = (
    ({"custom_id", "response"}.issubset, _batch_row),
    ({"custom_id", "result"}.issubset, _batch_row),
    ({"doc_id", "arguments", "filtered_resps"}.issubset, _lm_eval_row),
    (_SINGLE_TURN.issubset, _deepeval_row),
    (_MULTI_TURN.issubset, _deepeval_row),
    (promptfoo.has_columns, promptfoo.converted),
    (_is_langsmith, _langsmith_row),
    ({"observations", "trace"}.issubset, _langfuse_row),
    ({"observations", "id", "name", "timestamp"}.issubset, _langfuse_row),
)
"""What tells a tool's columns, and what rewrites its rows."""
_DOCUMENTS = {
    "DeepEval": _deepeval_rows,
    "the ADK": _adk_rows,
    "Inspect": _inspect_ai_rows,
    "promptfoo": promptfoo.rows_in,
}


def converter_for(columns: Collection[Any]) -> Converter | None:
    """What rewrites the rows with these columns, if they are some tool's."""
    return next((convert for has_columns, convert in _ROW_LAYOUTS if has_columns(columns)), None)


def rows_in(document: Any) -> list[Any] | None:
    """The rows of a file that is one tool's document. Raises ValueError if it cannot give them."""
    for tool, read in _DOCUMENTS.items():
        try:
            if (rows := read(document)) is not None:
                return rows
        except MALFORMED as error:
            raise ValueError(f"this file is not as {tool} writes it: {error}") from None
    return None


def is_document(value: Any) -> bool:
    try:
        return rows_in(value) is not None
    except ValueError:
        return True
