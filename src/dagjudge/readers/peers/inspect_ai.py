"""Inspect's logs in JSON. Its datasets have our column names already."""

from collections.abc import Mapping
from typing import Any

_ATTACHMENT = "attachment://"


def rows_in(document: Any) -> list[Any] | None:
    match document:
        case {"eval": {"task": _}, "samples": [*samples]}:
            return [_row(sample) if isinstance(sample, Mapping) else sample for sample in samples]
        case {"eval": {"task": _}, "plan": _}:
            raise ValueError("this log of Inspect's holds no samples")
    return None


def _row(sample: Mapping[str, Any]) -> dict[str, Any] | ValueError:
    kept = ("id", "input", "target", "messages", "metadata", "choices", "scores", "error", "output")
    try:
        row = _resolved({key: sample.get(key) for key in kept}, sample.get("attachments") or {})
        output = _completion(row.pop("output") or {})
    except (AttributeError, KeyError, TypeError) as error:
        return ValueError(f"the sample `{sample.get('id')}` is not as Inspect writes it: {error}")
    # Inspect writes an empty target where there is none.
    more = {"target": row["target"] or None, "duration": sample.get("total_time")}
    return {**row, **more, "output": output, "epoch": sample.get("epoch")}


def _completion(output: Mapping[str, Any]) -> str | None:
    """None where the model never answered, as after an error."""
    if output.get("completion") or not output.get("choices"):
        return output.get("completion") or None
    content = output["choices"][0]["message"]["content"]
    if isinstance(content, str):
        return content
    return "\n".join(part["text"] for part in content if part["type"] == "text")


def _resolved(value: Any, attachments: Mapping[str, str]) -> Any:
    """A log keeps long texts and images apart, and refers to them."""
    if isinstance(value, str) and value.startswith(_ATTACHMENT):
        return attachments[value.removeprefix(_ATTACHMENT)]
    if isinstance(value, dict):
        return {key: _resolved(item, attachments) for key, item in value.items()}
    return [_resolved(item, attachments) for item in value] if isinstance(value, list) else value
