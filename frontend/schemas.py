"""Prints the JSON Schema of the data that Python gives the pages, by the file that it becomes."""

import json
from typing import Any

from pydantic import ConfigDict, TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from dagjudge.render import views

CONFIG = ConfigDict(use_attribute_docstrings=True)


class ForTypeScript(GenerateJsonSchema):
    """Only models get a name, and tuples are spelt as json-schema-to-typescript reads them."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def tuple_schema(self, schema: Any) -> Any:
        found = super().tuple_schema(schema)
        if "prefixItems" in found:
            found["items"] = found.pop("prefixItems")
        return found


def definitions(*types: Any) -> dict[str, Any]:
    adapter = TypeAdapter(tuple[types], config=CONFIG)
    return adapter.json_schema(schema_generator=ForTypeScript)["$defs"]


own = (item for item in vars(views).values() if getattr(item, "__module__", "") == views.__name__)
shared = definitions(*own)
print(json.dumps({"src/shared/types.ts": shared}))
