"""Checking a value against a JSON Schema, with no network and no pattern that can hang.

JSON Schema ignores every key that it does not know, so a wrapper or a misspelt keyword would pass
every value. A schema is therefore checked first. The validator is that of `jsonschema`, with exact
decimals and without its slow paths.
"""

import json
import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Set
from contextvars import ContextVar
from dataclasses import dataclass, field
from difflib import get_close_matches
from fractions import Fraction
from functools import cache, lru_cache, partial
from typing import Any

from dagjudge.errors import listed, suggest
from dagjudge.functions.data import as_map
from dagjudge.functions.interface import Explained
from dagjudge.functions.json_text import parse_json
from dagjudge.functions.numbers import read_duration
from dagjudge.functions.patterns import compiled, timed
from dagjudge.functions.text import comparable
from dagjudge.model.values import brief, plain

_HOLDERS = ("json_schema", "function", "schema", "parameters", "input_schema", "inputSchema")
"""The keys under which providers' response formats and tool definitions hold a schema."""
_WRAPPER_KEYS = {"name", "title", "description", "strict", "cache_control", "annotations"}
_NOT_VALIDATORS = frozenset(
    """
    $anchor $comment $defs $dynamicAnchor $id $recursiveAnchor $schema $vocabulary id definitions
    title description default examples deprecated readOnly writeOnly then else minContains
    maxContains exclusiveMinimum exclusiveMaximum contentEncoding contentMediaType contentSchema
    discriminator example externalDocs nullable xml enumNames enumDescriptions errorMessage
    propertyOrder propertyOrdering strict
    """.split()  # noqa: SIM905
)
"""Keywords that other keywords read, and annotations: JSON Schema's, OpenAPI's and the like."""
_MEANT = {
    **dict.fromkeys(["min", "ge", "gte"], "minimum"),
    **dict.fromkeys(["max", "le", "lte"], "maximum"),
    **dict.fromkeys(["regex", "regexp", "match", "matches"], "pattern"),
    **dict.fromkeys(["choices", "options", "values", "allowed"], "enum"),
    **dict.fromkeys(["equals", "value"], "const"),
    "gt": "exclusiveMinimum",
    "lt": "exclusiveMaximum",
    "fields": "properties",
    "ref": "$ref",
}
_TYPES = {"string", "number", "integer", "boolean", "array", "object"}
_TYPES |= {"str", "int", "float", "bool"}

_FORMATS = ("date", "time", "date-time", "uri", "uri-reference", "uuid", "hostname", "ipv4", "ipv6")
_FORMAT_NOTES = {"int32", "int64", "float", "double", "byte", "binary", "password", "path", "enum"}
"""What OpenAPI, Pydantic and Gemini write to say how a value is stored or shown."""

MAX_VISITS = 100
"""How often one dynamic reference may be followed for one list or map."""
_DYNAMIC = ("$dynamicRef", "$recursiveRef")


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
        problem = _best_error(instance, root, dialect)
    except BaseException as error:
        # A library in Rust panics if the stack runs out while it calls back into Python.
        if type(error).__name__ not in ("RecursionError", "PanicException"):
            raise
        raise ValueError("The value is nested too deeply, or the schema never ends.") from None
    if problem is None:
        return True
    if problem.validator in ("required", "dependentRequired"):
        return Explained(False, f"At {problem.json_path}, {problem.message}.")
    if problem.validator in ("additionalProperties", "unevaluatedProperties"):
        extra = re.sub(" do(es)? not match any of the regexes.*", " not allowed", problem.message)
        return Explained(False, f"At {problem.json_path}: {extra[:120]}.")
    rule = f"`{problem.validator}`: {brief(problem.validator_value)}"
    broken = rule if problem.validator else "`false`"
    return Explained(False, f"{problem.json_path} fails {broken}.")


def checked_schema(schema: Any) -> str:
    """The schema as JSON text, or an error that says what is wrong with it."""
    source = json.dumps(_unwrapped(_json_data(schema, set())))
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
        _refuse_ignored(part, dialect, referred)
        _refuse_unknown_format(part.get("format"))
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


def _unwrapped(schema: Any) -> Any:
    """The schema inside a response format or a tool's definition; any other schema as it is."""
    if not isinstance(schema, dict):
        return schema
    others = schema.keys() - _WRAPPER_KEYS
    if schema.get("type") in ("json_schema", "function"):
        others -= {"type"}
    match list(others):
        case [holder] if holder in _HOLDERS and isinstance(schema[holder], dict):
            return _unwrapped(schema[holder])
    return schema


def _refuse_ignored(schema: Mapping[str, Any], dialect: Any, referred: Set[str]) -> None:
    """Raise `ValueError` for a key that looks like a demand, and that `dialect` would ignore.

    `referred` holds the keys that some `$ref` leads through.
    """
    keywords = {keyword.lower(): keyword for keyword in dialect.VALIDATORS}
    known = {*dialect.VALIDATORS, *_NOT_VALIDATORS, *referred}
    for key, setting in schema.items():
        if key in known or key.startswith("x-"):
            continue
        folded = key.lower().replace("_", "").replace("-", "")
        near = [keywords[name] for name in get_close_matches(folded, keywords, n=1, cutoff=0.85)]
        if meant := [_MEANT[folded]] if folded in _MEANT else near:
            raise ValueError(f"`{key}` is not a schema keyword. Did you mean {listed(meant)}?")
        # Other text is a note for people, such as "unit": "kg".
        if not isinstance(setting, str) or setting in _TYPES:
            raise ValueError(
                f"`{key}` is not a keyword in this version of JSON Schema, so it would check "
                f"nothing. A field belongs under `properties`, and a note is written `x-{key}`."
            )


@dataclass
class _Visits:
    """What one validation knows, by the identities of a schema and of a part of the value."""

    errors: dict[tuple[int, int], Any] = field(default_factory=dict)
    following: set[tuple[int, int]] = field(default_factory=set)
    dynamic: Counter[tuple[int, int]] = field(default_factory=Counter)


_VISITS: ContextVar[_Visits] = ContextVar("visits")


def _refuse_unknown_format(name: str | None) -> None:
    known = {*_formats().checkers, *_FORMAT_NOTES}
    if name is not None and name not in known:
        raise ValueError(
            f"The format {brief(name)} cannot be checked. Use a `pattern`, or write `x-format` "
            f"for a note. {suggest(name, known)}".strip()
        )


@cache
def _formats() -> Any:
    """The same checks in every version of JSON Schema, and whatever else is installed."""
    from jsonschema import Draft202012Validator, FormatChecker

    checker, standard = FormatChecker(()), Draft202012Validator.FORMAT_CHECKER.checkers
    checker.checkers = {name: standard[name] for name in _FORMATS}
    # The library takes any text with an "@" for an email address.
    is_email = re.compile(r"[^\s@]+@[^\s@.]+(?:\.[^\s@.]+)+").fullmatch
    own: dict[str, Callable[[str], Any]] = {
        "email": is_email,
        "idn-email": is_email,
        "duration": lambda text: "P" in text[:2] and read_duration(text) is not None,
        "regex": compiled,
    }
    for name, test in own.items():
        checker.checks(name, ValueError)(partial(_if_text, test))
    return checker


def _if_text(test: Callable[[str], Any], value: Any) -> bool:
    return not isinstance(value, str) or bool(test(value))


def _best_error(instance: Any, schema: Any, dialect: Any) -> Any:
    """The error that best says why JSON data does not fit a schema, or None if it fits."""
    from jsonschema.exceptions import best_match
    from referencing import Registry

    token = _VISITS.set(_Visits())
    try:
        validator = _extended(dialect)(schema, registry=Registry(), format_checker=_formats())
        return best_match(validator.iter_errors(instance))
    finally:
        _VISITS.reset(token)


@cache
def _extended(dialect: Any) -> Any:
    from jsonschema import validators

    own = dialect.VALIDATORS
    keywords = {"pattern": _pattern, "multipleOf": _multiple_of, "uniqueItems": _unique_items}
    references = {name: partial(_counted, own[name]) for name in _DYNAMIC if name in own}
    extend: Any = validators.extend
    return extend(dialect, {**keywords, **references, "$ref": partial(_remembered, own["$ref"])})


def _remembered(
    follow: Callable[..., Any], validator: Any, reference: str, instance: Any, schema: Any
) -> Iterator[Exception]:
    """Each branch of a recursive `anyOf` would check the same parts again, at every depth."""
    from jsonschema import ValidationError
    from jsonschema.exceptions import best_match

    visits, key = _VISITS.get(), (id(schema), id(instance))
    if key in visits.following:
        raise RecursionError
    if key not in visits.errors:
        visits.following.add(key)
        errors = list(follow(validator, reference, instance, schema))
        visits.following.remove(key)
        if not visits.dynamic:  # Otherwise the answer depends on the way here.
            best = best_match(errors)
            visits.errors[key] = best and (best, list(best.absolute_path))
        yield from errors
    elif visits.errors[key]:
        best, path = visits.errors[key]
        fields = ("validator", "validator_value", "instance", "schema")
        yield ValidationError(best.message, path=path, **{f: getattr(best, f) for f in fields})


def _counted(
    follow: Callable[..., Any], validator: Any, reference: str, instance: Any, schema: Any
) -> Iterator[Exception]:
    visits, key = _VISITS.get().dynamic, (id(schema), id(instance))
    visits[key] += isinstance(instance, list | dict)  # Equal numbers may be one object.
    if visits[key] > MAX_VISITS:
        raise ValueError(
            f"A dynamic reference checks one part of the value more than {MAX_VISITS} times. "
            "Use `$ref`."
        )
    yield from follow(validator, reference, instance, schema)


def _pattern(validator: Any, source: str, instance: Any, schema: Any) -> Iterator[Exception]:
    if isinstance(instance, str) and not timed(source, compiled(source).search, instance):
        yield _failure("does not match")


def _multiple_of(validator: Any, step: float, instance: Any, schema: Any) -> Iterator[Exception]:
    # As decimals: in binary, 19.99 is no multiple of 0.01.
    if validator.is_type(instance, "number") and Fraction(repr(instance)) % Fraction(repr(step)):
        yield _failure("is not a multiple")


def _unique_items(validator: Any, wanted: bool, instance: Any, schema: Any) -> Iterator[Exception]:
    if wanted and isinstance(instance, list) and len(set(map(_key, instance))) < len(instance):
        yield _failure("has equal items")


def _key(value: Any) -> Hashable:
    """Equal for the values that JSON Schema calls equal: 1 and 1.0, but not 1 and true."""
    if isinstance(value, dict):
        return frozenset((name, _key(item)) for name, item in value.items())
    return tuple(map(_key, value)) if isinstance(value, list) else (isinstance(value, bool), value)


def _failure(message: str) -> Exception:
    from jsonschema import ValidationError

    return ValidationError(message)
