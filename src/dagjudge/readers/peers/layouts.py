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

Warn = Callable[[str], None]

# DeepEval's datasets and saved runs.

_JOINED = ("context", "retrieval_context")
_JSON_CELLS = (
    "token_cost",
    "input_token_count",
    "output_token_count",
    "custom_column_key_values",
    "expectations",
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
            lists = (
                as_list(document.get(key)) or () for key in ("testCases", "conversationalTestCases")
            )
            return [_with_images(row) for rows in lists for row in rows]
    return None


def _with_images(row: Any) -> Any:
    """A saved run keeps its images apart, and a dataset has their URLs in the markers."""
    if not isinstance(row, dict):
        return row
    others = {key: value for key, value in row.items() if key != "imagesMapping"}
    return with_deepeval_images(others, row.get("imagesMapping") or {})


def _is_deepeval(columns: Collection[Any]) -> bool:
    """Whether these are all the columns that DeepEval writes."""
    names = set(columns)
    return names >= _SINGLE_TURN or names >= _MULTI_TURN


def _deepeval_row(row: Mapping[Any, Any], mapped: Collection[str], warn: Warn) -> Mapping[Any, Any]:
    """The row such that DeepEval's CSV, JSON Lines and JSON give one and the same case."""
    row = dict(row)
    for column in _JSON_CELLS:
        if isinstance(row.get(column), str):
            with suppress(ValueError):
                row[column] = parse_json(row[column])
    if "turns" in row:
        # The CSV has no `persona`; the other formats repeat the description in it.
        if row.get("persona") == {"characteristics": row.get("user_description")}:
            row["persona"] = None
        return dict(_with_images(row))
    for column in _JOINED:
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
            return [
                _inspect_sample(sample) if isinstance(sample, Mapping) else sample
                for sample in samples
            ]
        case {"eval": {"task": _}, "plan": _}:
            raise ValueError("this log of Inspect's holds no samples")
    return None


def _inspect_sample(sample: Mapping[str, Any]) -> dict[str, Any] | ValueError:
    kept = ("id", "input", "target", "messages", "metadata", "choices", "scores", "error", "output")
    try:
        row = _resolved({key: sample.get(key) for key in kept}, sample.get("attachments") or {})
        said = row.pop("output") or {}
        # There is no choice where the model never answered, as after an error.
        output = (
            said["choices"][0]["message"] if said.get("choices") else said.get("completion") or None
        )
    except MALFORMED as error:
        return ValueError(f"the sample `{sample.get('id')}` is not as Inspect writes it: {error}")
    # Inspect writes an empty target where there is none.
    more = {
        "target": None if row["target"] == "" else row["target"],
        "duration": sample.get("total_time"),
    }
    return {**row, **more, "output": output, "epoch": sample.get("epoch")}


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


def _langsmith_row(
    row: Mapping[Any, Any], mapped: Collection[str], warn: Warn
) -> Mapping[Any, Any]:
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


def _is_langfuse(columns: Collection[Any]) -> bool:
    is_download = "trace" in columns or {"id", "name", "timestamp"} <= set(columns)
    return is_download and "observations" in columns


def _langfuse_row(row: Mapping[Any, Any], mapped: Collection[str], warn: Warn) -> Mapping[Any, Any]:
    if not exports.is_export(row):
        return row
    own = exports.trace_row(exports.recorded_spans([row]))
    if "trace" not in row:
        return own | {column: row[column] for column in mapped if column in row}
    beside = {key: value for key, value in row.items() if key not in ("trace", "observations")}
    return own | beside | ({"trace": row["trace"]} if "trace" in mapped else {})


# A line of a batch's output file, from OpenAI or Anthropic.


def _is_batch(columns: Collection[Any]) -> bool:
    outputs = [column for column in columns if FIELDS.get(fold(str(column))) == "output"]
    return "custom_id" in columns and (
        "response" in outputs or ("result" in columns and not outputs)
    )


def _batch_row(row: Mapping[Any, Any], mapped: Collection[str], warn: Warn) -> Mapping[Any, Any]:
    """Its `id` is the provider's. `custom_id` is the one that the user knows."""
    match row:
        case {"response": {"status_code": _}}:
            return {**row, "id": row["custom_id"]}
        case {"result": {"type": _}} | {"response": None, "error": {}}:
            line = {key: row[key] for key in ("custom_id", "result", "error") if key in row}
            kept = {key: row[key] for key in row if key != "result" or key in mapped}
            return kept | {"id": row["custom_id"], "response": line}
    return row


# The samples of lm-evaluation-harness.


def _is_lm_eval(columns: Collection[Any]) -> bool:
    return {"doc_id", "arguments", "filtered_resps"} <= set(columns)


def _lm_eval_row(row: Mapping[Any, Any], mapped: Collection[str], warn: Warn) -> Mapping[Any, Any]:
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
            try:
                return [row for case in cases for row in _adk_case(_folded(case))]
            except MALFORMED as error:
                raise ValueError(f"this eval set is not as the ADK writes it: {error}") from None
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


_ROW_LAYOUTS = (
    (_is_batch, _batch_row),
    (_is_lm_eval, _lm_eval_row),
    (_is_deepeval, _deepeval_row),
    (promptfoo.has_columns, promptfoo.converted),
    (_is_langsmith, _langsmith_row),
    (_is_langfuse, _langfuse_row),
)
_DOCUMENTS = (_deepeval_rows, _adk_rows, _inspect_ai_rows, promptfoo.rows_in)

Converter = Callable[[Mapping[Any, Any], Collection[str], Warn], Mapping[Any, Any]]
"""Rewrites a row, given the columns that `--map` names and a way to warn."""


def converter_for(columns: Collection[Any]) -> Converter | None:
    """What rewrites the rows with these columns, if they are some tool's."""
    return next((convert for has_columns, convert in _ROW_LAYOUTS if has_columns(columns)), None)


def rows_in(document: Any) -> list[Any] | None:
    """The rows of a file that is one tool's document. Raises ValueError if it cannot give them."""
    try:
        return next((rows for read in _DOCUMENTS if (rows := read(document)) is not None), None)
    except MALFORMED as error:
        raise ValueError(f"it is not as its tool writes it: {error}") from None


def is_document(value: Any) -> bool:
    try:
        return isinstance(value, Mapping) and rows_in(value) is not None
    except ValueError:
        return True
