"""Checking a value against a JSON Schema, with no network and no pattern that can hang."""

import json
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from dagjudge.functions.data import as_map
from dagjudge.functions.explained import Explained
from dagjudge.functions.json_text import parse_json
from dagjudge.functions.patterns import compiled, timed
from dagjudge.functions.schemas.keywords import refuse_ignored, unwrapped
from dagjudge.functions.schemas.validation import best_error
from dagjudge.functions.text import comparable
from dagjudge.model.values import brief, plain


def matches_schema(value: Any, schema: Mapping[str, Any] | bool) -> bool | Explained[bool]:
    """Whether a value fits a JSON Schema. Read JSON text with `parse_json` first."""
    try:
        source = checked_schema(schema)
        root = json.loads(source)
        _refuse_unparsed(value, root)
        names: set[str] = set()
        instance = _json_data(value, names)
        dialect = _dialect(root)
        for part in _parts(root, dialect):
            part.pop("$schema", None)  # it would switch back to the validator with no timeout
            if "patternProperties" in part:
                part["patternProperties"] = _spelt_out(part["patternProperties"], names)
            if part.get("nullable") is True and isinstance(part.get("type"), str):
                part["type"] = [part["type"], "null"]  # OpenAPI's spelling.
        problem = best_error(instance, root, dialect)
    except RecursionError:
        raise ValueError("The value is nested too deeply, or the schema never ends.") from None
    if problem is None:
        return True
    if problem.validator in ("required", "dependentRequired"):
        return Explained(False, f"At {problem.json_path}, {problem.message}.")
    if problem.validator in ("additionalProperties", "unevaluatedProperties"):
        unexpected = re.sub(
            r" do(es)? not match any of the regexes.*", " not allowed", problem.message
        )
        return Explained(False, f"At {problem.json_path}: {unexpected[:120]}.")
    rule = f"`{problem.validator}`: {brief(problem.validator_value)}"
    return Explained(
        False, f"{problem.json_path} fails {rule if problem.validator else '`false`'}."
    )


def checked_schema(schema: Any) -> str:
    """The schema as JSON text, or an error that says what is wrong with it."""
    source = json.dumps(unwrapped(_json_data(schema, set())))
    _check(source)
    return source


@lru_cache(maxsize=64)
def _check(source: str) -> None:
    root = json.loads(source)
    dialect = _dialect(root)
    parts = _parts(root, dialect, check=True)
    referred = {name for part in parts for name in str(part.get("$ref", "")).split("/")}
    for part in parts:
        if _dialect(part, dialect) is not dialect:
            raise ValueError("The schema mixes two versions of JSON Schema in its `$schema` keys.")
        refuse_ignored(part, dialect, referred)
        for pattern in [*part.get("patternProperties", ()), part.get("pattern", "")]:
            compiled(pattern)


def _dialect(schema: Any, default: Any = None) -> Any:
    from jsonschema import Draft202012Validator
    from jsonschema.validators import validator_for

    named = isinstance(schema, dict) and isinstance(schema.get("$schema"), str)
    default = default or Draft202012Validator
    return validator_for(schema, default=default) if named else default


def _parts(root: Any, dialect: Any, check: bool = False) -> list[dict[str, Any]]:
    """The schema and every schema inside it or that it refers to."""
    from jsonschema.exceptions import SchemaError
    from referencing import Registry
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import specification_with

    specification = specification_with(dialect.ID_OF(dialect.META_SCHEMA))
    parts: dict[int, dict[str, Any]] = {}

    def validate(schema: Any) -> None:
        try:
            if check and id(schema) not in parts:
                dialect.check_schema(schema, format_checker=None)
        except SchemaError as problem:
            where = problem.json_path
            raise ValueError(f"The schema is not valid at {where}: {problem.message}.") from None

    def visit(schema: Any, resolver: Any) -> None:
        if not isinstance(schema, dict) or id(schema) in parts:
            return
        parts[id(schema)] = schema
        for inner in specification.subresources_of(schema):
            if isinstance(inner, dict):
                visit(inner, resolver.in_subresource(specification.create_resource(inner)))
        for reference in (schema[key] for key in ("$ref", "$dynamicRef") if key in schema):
            try:
                target = resolver.lookup(str(reference))
            except Unresolvable:
                raise ValueError(
                    f"The schema refers to {brief(reference)}, which is not part of it. "
                    "Nothing is fetched: copy the definition into `$defs`."
                ) from None
            validate(target.contents)
            visit(target.contents, target.resolver)

    validate(root)
    visit(root, Registry().resolver_with_root(specification.create_resource(root)))
    return list(parts.values())


def _spelt_out(schemas: dict[str, Any], names: set[str]) -> dict[str, Any]:
    """Each pattern replaced by the names it matches: three keywords search them with no timeout."""
    spelt = {}
    for place, (pattern, schema) in enumerate(schemas.items()):
        search = compiled(pattern).search
        matching = [re.escape(name) for name in sorted(names) if timed(pattern, search, name)]
        spelt[rf"(?#{place})\A(?:{'|'.join(matching) if matching else '(?!)'})\Z"] = schema
    return spelt


def _json_data(value: Any, names: set[str]) -> Any:
    """The value as JSON data in NFC, with a model's null fields kept. Its keys join `names`."""
    if isinstance(value, list | tuple):
        return [_json_data(item, names) for item in value]
    if (fields := as_map(value)) is not None:
        data = {comparable(str(key)): _json_data(item, names) for key, item in fields.items()}
        names.update(data)
        return data
    leaf = plain(value)
    if isinstance(value, float) and isinstance(leaf, str):
        raise ValueError(f"JSON has no number {leaf}.")
    return comparable(leaf) if isinstance(leaf, str) else leaf


def _refuse_unparsed(value: Any, schema: Any) -> None:
    """JSON text would pass or fail as the one string that it is, whatever it spells."""
    if not (isinstance(value, str) and value.lstrip().startswith(("{", "["))):
        return
    if isinstance(schema, bool) or "string" in schema.get("type", ""):
        return
    try:
        parse_json(value)
    except ValueError:
        return
    raise ValueError("The value is JSON that is still text. Read it with `parse_json(…)` first.")
