"""A trace as Langfuse's download and its API give it: a list of observations."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from dagjudge.readers.spans import Recorded
from dagjudge.readers.traces.operation import parsed

_ABOUT = ("name", "userId", "sessionId", "tags", "release", "version", "environment", "timestamp")


def is_download(value: Any) -> bool:
    """Whether the value is one trace of Langfuse's."""
    match value:
        case {"observations": [{"startTime": _, "type": _}, *_]}:
            return True
    return False


def about(download: Mapping[str, Any]) -> dict[str, Any]:
    """The trace's id and what else it says of itself."""
    trace = download.get("trace") or download
    metadata = {key: trace[key] for key in _ABOUT if trace.get(key)}
    own = parsed(trace.get("metadata"))
    if isinstance(own, dict):
        tracers = ("attributes", "resourceAttributes", "scope")
        metadata |= {key: value for key, value in own.items() if key not in tracers}
    return {"id": trace.get("id"), "metadata": metadata or None}


def recorded_spans(download: Mapping[str, Any]) -> list[Recorded]:
    """A span for each observation, with the attributes that Langfuse's own SDK would send."""
    trace = download.get("trace") or download
    try:
        return [_recorded(observation, trace) for observation in download["observations"]]
    except KeyError as error:
        raise ValueError(f"not a Langfuse trace: an observation has no {error}") from None
    except (AttributeError, TypeError, ValueError) as error:
        raise ValueError(f"not a Langfuse trace: {error}") from None


def _recorded(observation: Mapping[str, Any], trace: Mapping[str, Any]) -> Recorded:
    own = {f"observation.{key}": observation.get(key) for key in ("input", "output")}
    own["observation.type"] = observation["type"].lower()
    if not observation.get("parentObservationId"):
        for key in ("input", "output"):
            if observation.get(key) is None:
                own[f"trace.{key}"] = parsed(trace.get(key))  # A download quotes it twice.
    metadata = parsed(observation.get("metadata"))
    sent = metadata.get("attributes") if isinstance(metadata, dict) else None
    attributes = {f"langfuse.{key}": value for key, value in own.items() if value is not None}
    start = _nanoseconds(observation["startTime"])
    end = observation.get("endTime")
    return Recorded(
        trace_id=None,
        span_id=observation["id"],
        parent_id=observation.get("parentObservationId"),
        start=start,
        end=_nanoseconds(end) if end else start if observation["type"] == "EVENT" else None,
        name=observation.get("name") or "",
        attributes=(sent if isinstance(sent, dict) else {}) | attributes,
        status="error" if observation.get("level") == "ERROR" else "unset",
    )


def _nanoseconds(time: str | datetime) -> int:
    moment = time if isinstance(time, datetime) else datetime.fromisoformat(time)
    return round(moment.timestamp() * 1e6) * 1000
