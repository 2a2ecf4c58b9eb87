"""Prints the JSON Schema of the data that Python gives the pages, by the file that it becomes."""

import json
from collections.abc import AsyncIterator
from inspect import signature
from typing import Any, NotRequired, get_args, get_origin

from pydantic import ConfigDict, TypeAdapter
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode
from typing_extensions import TypedDict

from dagjudge.render import views
from dagjudge.tools.studio import server

CONFIG = ConfigDict(use_attribute_docstrings=True)


class ForTypeScript(GenerateJsonSchema):
    """Only models get a name, and tuples are spelt as json-schema-to-typescript reads them."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def field_is_required(self, field: Any, total: bool) -> bool:
        is_sent_whole = self.mode == "serialization" and field["type"] == "dataclass-field"
        return is_sent_whole or super().field_is_required(field, total)

    def tuple_schema(self, schema: Any) -> Any:
        found = super().tuple_schema(schema)
        if "prefixItems" in found:
            found["items"] = found.pop("prefixItems")
        return found


def definitions(*types: Any, mode: JsonSchemaMode = "serialization") -> dict[str, Any]:
    adapter = TypeAdapter(tuple[types], config=CONFIG)
    return adapter.json_schema(mode=mode, schema_generator=ForTypeScript)["$defs"]


def requests() -> list[Any]:
    """`Arguments` and `Replies`, which have a key for each of the studio's requests."""
    arguments, replies = {}, {}
    for part in (server.TextRequests, server.CaseRequests, server.LabelRequests):
        for name in server.requests_of(part):
            found = signature(getattr(part, name))
            taken = {
                p.name: p.annotation if p.default is p.empty else NotRequired[p.annotation]
                for p in [*found.parameters.values()][1:]
            }
            arguments[name] = TypedDict(f"{name.title().replace('_', '')}Arguments", taken)
            reply = found.return_annotation
            replies[name] = get_args(reply)[0] if get_origin(reply) is AsyncIterator else reply
    return [TypedDict("Arguments", arguments), TypedDict("Replies", replies)]


own = (item for item in vars(views).values() if getattr(item, "__module__", "") == views.__name__)
arguments, replies = requests()
shared, studio = definitions(*own), definitions(replies) | definitions(arguments, mode="validation")
studio |= {name: {"tsType": f'import("../shared/types").{name}'} for name in studio.keys() & shared}
print(json.dumps({"src/shared/types.ts": shared, "src/studio/types.ts": studio}))
