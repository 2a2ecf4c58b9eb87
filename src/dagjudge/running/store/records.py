"""Results, metrics and media as JSON, for the run file and for `--format jsonl`."""

import json
import math
import re
from base64 import b64decode, b64encode
from collections.abc import Callable, Container, Mapping
from dataclasses import MISSING, asdict, fields, is_dataclass, replace
from datetime import UTC, datetime
from functools import cache
from hashlib import blake2b
from pkgutil import resolve_name
from types import GenericAlias
from typing import TYPE_CHECKING, Any

from pydantic import TypeAdapter

from dagjudge.model.case import CaseData
from dagjudge.model.case_result import CaseResult
from dagjudge.model.media import Media
from dagjudge.model.redaction import holds_secret, redacted_data
from dagjudge.model.result import Failure, JudgeCall, Result, named_steps
from dagjudge.model.run import MetricRecord
from dagjudge.model.values import plain
from dagjudge.readers.case import Case, with_folder
from dagjudge.readers.dataset import BadRow

if TYPE_CHECKING:
    import networkx as nx

_ALWAYS = frozenset({"status", "score", "passed", "label", "reason", "path", "steps", "places"})
_DEEPEST = 100
"""A value that is nested deeper probably holds itself."""


def line_of(record: Mapping[str, Any]) -> bytes:
    """One redacted line of JSON. Half an emoji, which UTF-8 cannot hold, becomes its escape."""
    text = json.dumps(record, ensure_ascii=False, default=_without_defaults)
    if holds_secret(text):
        text = json.dumps(redacted_data(json.loads(text)), ensure_ascii=False)
    return text.encode(errors="backslashreplace") + b"\n"


def _without_defaults(item: Any) -> Any:
    if not is_dataclass(item) or isinstance(item, Media):
        return plain(item)
    shape: Any = type(item)
    return {
        name: value
        for name, default in _defaults(shape)
        if (value := getattr(item, name)) is not default and value != default
    }


@cache
def _defaults(shape: Any) -> list[tuple[str, Any]]:
    """A result shows its main fields even when they are null."""
    kept = _ALWAYS if shape is Result else {"status", "answer"}
    return [
        (f.name, MISSING if f.name in kept else {} if f.name == "reported" else f.default)
        for f in fields(shape)
    ]


def case_record(case: CaseResult) -> dict[str, Any]:
    record = {"id": case.id, "passed": case.passed, "results": case.results}
    optional: dict[str, Any] = {"problem": case.problem, "attempt": case.attempt}
    optional["time"] = case.time and case.time.isoformat()
    optional["calls"] = case.calls
    return record | {name: value for name, value in optional.items() if value}


def case_data(case: CaseData) -> dict[str, Any]:
    """The fields that are there, as JSON data."""
    data: dict[str, Any] = plain(case.stored())
    return data


def row_digest(row: CaseData | BadRow) -> str:
    data = case_data(row) if isinstance(row, CaseData) else None
    return blake2b(json.dumps(data, sort_keys=True).encode(), digest_size=12).hexdigest()


def read_case(record: Mapping[str, Any]) -> CaseResult:
    case = Case.restore(record["case"]) if record.get("case") else None
    results = _results().validate_python(record["results"])
    for result in results.values():
        _restore_failures(result)
    return CaseResult(
        int(record["index"]),
        record["id"],
        case,
        results,
        record.get("problem"),
        record.get("attempt"),
        record.get("seconds"),
        datetime.fromisoformat(record["time"]).astimezone(UTC) if "time" in record else None,
        [JudgeCall(**call) for call in record.get("calls", ())],
    )


def output_record(case: Case) -> dict[str, Any] | None:
    """A case with what the task gave. None if `read_output` would give something else."""
    record: dict[str, Any] = {"case": case_data(case)}
    if not _is_json(case.output):
        if not (typed := _typed(case.output)):
            return None
        record["typed_output"] = typed
    is_exact = _is_json([case.attributes, case.usage])
    return record if is_exact and not holds_secret(json.dumps(record, ensure_ascii=False)) else None


def read_output(record: Mapping[str, Any], row: Case) -> Case:
    """The case of an `output_record`. What the task left alone is taken from the `row` itself."""
    stored, of_row = record["case"], row.stored()
    case = Case.restore(stored)
    fields: dict[str, Any] = {
        name: getattr(row, name)
        for name in ("input", "expected_output", "metadata", "contestants")
        if name in of_row and plain(of_row[name]) == plain(stored.get(name))
    }
    if "tools_called" not in stored:
        fields["tools_called"] = None  # The calls in earlier turns are not the task's.
    if typed := record.get("typed_output"):
        fields["output"] = _rebuilt(typed)
    return with_folder(case.model_copy(update=fields), row.folder)


def _is_json(value: Any, depth: int = 0) -> bool:
    """Whether a run file gives the value back as it is."""
    if type(value) is dict and all(type(key) is str for key in value):
        value = list(value.values())
    if type(value) is list:
        return depth < _DEEPEST and all(_is_json(item, depth + 1) for item in value)
    if type(value) is float:
        return math.isfinite(value)
    return value is None or type(value) in (str, bool, int, Media)


def _typed(value: Any) -> dict[str, Any] | None:
    """A Pydantic model, a dataclass or the like, or a list of them, with the name of its class."""
    is_list = type(value) is list
    kind = type(value[0] if is_list else value)
    typed = {"class": f"{kind.__module__}:{kind.__qualname__}", "is_list": is_list}
    try:
        dumped = _adapter(typed).dump_json(value, by_alias=True, round_trip=True, warnings="error")
        typed["data"] = json.loads(dumped)
        return typed if _rebuilt(typed) == value else None
    except Exception:  # The user's class decides what goes wrong.
        return None


def _rebuilt(typed: Mapping[str, Any]) -> Any:
    return _adapter(typed).validate_json(json.dumps(typed["data"]))


def _adapter(typed: Mapping[str, Any]) -> TypeAdapter[Any]:
    try:
        kind = resolve_name(typed["class"])
    except ImportError as error:
        raise ValueError(f"the class of an output cannot be imported: {error}") from None
    if not isinstance(kind, type):
        raise TypeError(f"`{typed['class']}` is no class")
    shape: Any = GenericAlias(list, kind) if typed["is_list"] else kind
    return TypeAdapter(shape)


def _restore_failures(result: Result) -> None:
    """Version 1 kept a step's failure only as its reason."""
    for _, step in named_steps(result.steps):
        if step.status == "error" and not step.error:
            node, _, cause = step.reason.partition(": ")
            step.error = Failure(node, cause)


@cache
def _results() -> TypeAdapter[dict[str, Result]]:
    return TypeAdapter(dict[str, Result])


def metric_data(metric: MetricRecord) -> dict[str, Any]:
    return asdict(replace(metric, graph=_graph_data(metric.graph)))


def read_metric(record: Mapping[str, Any]) -> MetricRecord:
    values = {f.name: record[f.name] for f in fields(MetricRecord)}
    return replace(MetricRecord(**values), graph=_graph(record["graph"]))


def _graph_data(graph: "nx.DiGraph[str]") -> Any:
    import networkx as nx

    data = nx.node_link_data(graph, edges="edges")
    for node in data["nodes"]:
        node["uses"] = node["uses"] and _graph_data(node["uses"])
    return data


def _graph(data: Any) -> "nx.DiGraph[str]":
    import networkx as nx

    graph: nx.DiGraph[str] = nx.DiGraph(nx.node_link_graph(data, edges="edges"))
    for _, node in graph.nodes(data=True):
        node.update(uses=node["uses"] and _graph(node["uses"]), settings=tuple(node["settings"]))
    for _, _, edge in graph.edges(data=True):
        edge["branches"] = tuple(edge["branches"])
    return graph


_MARK = b'"$media"'
_DATA_URL = re.compile(rb'"(data:image/[\w.+-]+;base64,[A-Za-z0-9+/=]+)"')


def may_hold_media(line: bytes) -> bool:
    return _MARK in line or b'"data:image/' in line


def without_data_urls(line: bytes, keep: Callable[[Media], None]) -> bytes:
    """The line with a reference in place of each text that is an image's data URL."""

    def refer(found: re.Match[bytes]) -> bytes:
        url = found[1].decode()
        try:
            media = Media.of_url(url)
        except ValueError:
            return found[0]
        # A URL that would not be spelt the same again, a key, or a quotation inside a text.
        is_text = (
            line[found.start() - 1 : found.start()] != b"\\" and line[found.end() :][:1] != b":"
        )
        if media.address != url or not is_text:
            return found[0]
        keep(media)
        return b'{%s: "url", "digest": "%s"}' % (_MARK, str(media.digest).encode())

    return _DATA_URL.sub(refer, line)


def attachment_record(media: Media) -> dict[str, Any]:
    data = b64encode(media.data or b"").decode()
    return {"digest": media.digest, "media_type": media.media_type, "data": data}


def read_attachment(record: Mapping[str, Any]) -> Media:
    return Media.of_bytes(b64decode(record["data"]), record["media_type"])


def restored(fields: dict[str, Any], find: Callable[[str], Media], known: Container[str]) -> Any:
    """For `json.loads`: the media that a map refers to, or else the map."""
    if not fields.keys() <= {"$media", "media_type", "digest", "url"}:
        return fields
    match fields:
        case {"$media": str(kind), "digest": str(digest)} if digest in known:
            return find(digest).address if kind == "url" else find(digest)
        case {"$media": "image" | "audio" | "video" | "file" as kind} if "digest" not in fields:
            return Media(kind, fields.get("media_type"), url=fields.get("url"))
    return fields
