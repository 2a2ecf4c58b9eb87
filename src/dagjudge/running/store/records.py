"""Results and metrics as JSON, for the run file and for `--format jsonl`."""

import json
from collections.abc import Mapping
from dataclasses import MISSING, asdict, fields, is_dataclass, replace
from functools import cache
from hashlib import blake2b
from typing import TYPE_CHECKING, Any

from pydantic import TypeAdapter

from dagjudge.model.case_result import CaseResult
from dagjudge.model.media import Media
from dagjudge.model.result import Failure, Result, named_steps
from dagjudge.model.run import MetricRecord
from dagjudge.model.values import plain
from dagjudge.readers.case import Case
from dagjudge.readers.dataset import BadRow

if TYPE_CHECKING:
    import networkx as nx

_ALWAYS = frozenset({"status", "score", "passed", "label", "reason", "path", "steps", "places"})


def line_of(record: Mapping[str, Any]) -> bytes:
    """One line of JSON. Half an emoji, which UTF-8 cannot hold, becomes its JSON escape."""
    text = json.dumps(record, ensure_ascii=False, default=_without_defaults)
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
    optional = {"problem": case.problem, "attempt": case.attempt}
    return record | {name: value for name, value in optional.items() if value}


def case_data(case: Case) -> dict[str, Any]:
    """The fields that are there, as JSON data."""
    data: dict[str, Any] = plain(case.stored())
    return data


def row_digest(row: Case | BadRow) -> str:
    data = case_data(row) if isinstance(row, Case) else None
    return blake2b(json.dumps(data, sort_keys=True).encode(), digest_size=12).hexdigest()


def read_case(record: Mapping[str, Any]) -> CaseResult:
    case = Case.restore(record["case"]) if record.get("case") else None
    results = _results().validate_python(record["results"])
    for result in results.values():
        _restore_failures(result)
    return CaseResult(
        record["index"],
        record["id"],
        case,
        results,
        *map(record.get, ("problem", "attempt", "seconds")),
    )


def _restore_failures(result: Result) -> None:
    """Version 1 kept a step's failure only as its reason."""
    for _, step in named_steps(result.steps):
        if step.status == "error" and not step.error:
            node, _, cause = step.reason.partition(": ")
            step.error = Failure(node, cause)


@cache
def _results() -> TypeAdapter[dict[str, Result]]:
    return TypeAdapter(dict[str, Result])


def metric_record(metric: MetricRecord) -> dict[str, Any]:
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
