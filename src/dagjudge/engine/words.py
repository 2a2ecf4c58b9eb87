"""A unit in a few words, as its owner would say it."""

from collections.abc import Mapping
from typing import Any

from dagjudge.model.values import as_text, brief, plain

_LENGTH = 100


def _name(call: Any) -> str:
    return as_text(call.get("name", call) if isinstance(call, dict) else call)


def quote(value: Any) -> str:
    match data := plain(value):
        case {"role": str(role), "content": _}:
            said = [f"says {brief(data['content'], _LENGTH)}"] if data.get("content") else []
            made = data.get("tools_called")
            calls = ", ".join(map(_name, made)) if isinstance(made, list) else ""
            acts = " and ".join([*said, f"calls {calls}"] if calls else said)
            return f"The {role} {acts or 'says nothing'}"
        case {"name": str(name), "arguments": Mapping() as arguments}:
            given = ", ".join(f"{key}: {brief(item, 40)}" for key, item in arguments.items())
            return f"{name}({brief(given, _LENGTH)[1:-1]})"
        case {"name": str(name)}:
            return name
        case {"input": str(asked), "output": str(replied)}:
            return f"{brief(asked, _LENGTH // 2)} is answered with {brief(replied, _LENGTH)}"
        case {"$media": kind}:
            return f"the {kind}"
        case list() if 0 < len(data) <= 3:
            return ", ".join(map(quote, data))
    return "" if data is None or not as_text(data) else brief(data, _LENGTH)
