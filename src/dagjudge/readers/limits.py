"""How large a case may be, and JSON read within those limits."""

import json
import re
from collections import Counter
from typing import Any

import jiter

MAX_CASE_SIZE = 10_000_000
"""Characters of one case as its file holds it."""
MAX_DEPTH = 100
"""Lists and maps inside one another."""
MAX_ALIAS_EXPANSION = 100_000_000
"""Characters that the aliases of one YAML file may stand for."""
MAX_WORKBOOK_SIZE = 1_000_000_000
"""Bytes of an xlsx file once unpacked."""
MAX_UNPACKED_SIZE = 1_000_000_000
"""Characters of a gzip file once unpacked."""
MAX_OPEN_TRACES = 10_000
"""Traces of a stream that wait for more spans."""
MAX_OPEN_SIZE = 200_000_000
"""Characters of their spans, and again of the turns of all sessions."""
REMEMBERED_TRACES = 20_000
"""Traces of a stream whose ids are kept, to tell a span that comes late."""
MAX_SESSIONS = 5_000
"""Sessions of a stream whose turns are kept."""

TOO_LARGE = f"the case is larger than the limit of {MAX_CASE_SIZE:,} characters"
TOO_DEEP = f"lists and maps are nested deeper than the limit of {MAX_DEPTH}"

_CONTAINERS = (dict, list, tuple)
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


def check_depth(value: Any) -> None:
    """Raise ValueError if the value nests deeper than the limit."""
    level = [value] if isinstance(value, _CONTAINERS) else []
    for _ in range(MAX_DEPTH + 1):
        if not level:
            return
        level = [
            item
            for each in level
            for item in (each.values() if type(each) is dict else each)
            if type(item) is not str and isinstance(item, _CONTAINERS)
        ]
    raise ValueError(TOO_DEEP)


def repeated_key(key: object) -> str:
    return f"the key `{key}` appears twice in one map"


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result = dict(pairs)
    if len(result) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(repeated_key(key))
    return result


# Not strict: a raw tab or line break inside a text has only one reading.
_DECODER = json.JSONDecoder(object_pairs_hook=_without_repeats, strict=False)


def parse_json(text: str) -> Any:
    """The JSON value. Raises JSONDecodeError if it is not JSON, ValueError if it is refused."""
    try:
        # Twice as fast. What it refuses, the standard decoder reads or explains.
        value = jiter.from_json(text.encode(), catch_duplicate_keys=True, cache_mode="keys")
    except ValueError:
        value = _decoded(text)
    if len(text) > 2 * MAX_DEPTH and text.count("[") + text.count("{") > MAX_DEPTH:
        check_depth(value)
    return value


def _decoded(text: str) -> Any:
    try:
        value = _DECODER.decode(text)
    except RecursionError:
        raise ValueError(TOO_DEEP) from None
    if "\\" in text and _ESCAPED_SURROGATE.search(text):
        try:
            json.dumps(value, ensure_ascii=False).encode()
        except UnicodeEncodeError as error:
            half = ascii(error.object[error.start]).strip("'")
            raise ValueError(f"`{half}` is half of a character: the text was cut there") from None
    return value
