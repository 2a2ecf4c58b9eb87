import math

import pytest

from dagjudge.functions import patterns
from dagjudge.functions.interface import Explained
from dagjudge.functions.schemas import matches_schema

DRAFT_7 = "http://json-schema.org/draft-07/schema#"
ORDER = {
    "type": "object",
    "required": ["id"],
    "properties": {"id": {"$ref": "#/$defs/id"}, "pattern": {"const": {"$ref": "café"}}},
    "patternProperties": {"^n_": {"type": "integer"}, "^never": False},
    "additionalProperties": False,
    "$defs": {"id": {"type": "string", "pattern": r"^\p{Lu}\d+$"}},
}
SLOW, STUBBORN = "(a|aa)+$", "a" * 60 + "!"


def test_values_that_fit():
    assert matches_schema({"id": "A1", "n_x": 2, "pattern": {"$ref": "cafe\u0301"}}, ORDER) is True
    assert matches_schema((1, "a"), {"$schema": DRAFT_7, "items": [{"type": "integer"}]}) is True
    assert matches_schema("{}", {"type": "string"}) is True
    assert matches_schema(None, {}) is True


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        ({}, "At $, 'id' is a required property."),
        ({"id": "a"}, r'$.id fails `pattern`: "^\p{Lu}\d+$".'),
        ({"id": "A1", "n_x": "2"}, '$.n_x fails `type`: "integer".'),
        ({"id": "A1", "other": 1}, "At $: 'other' not allowed."),
        ("prose", '$ fails `type`: "object".'),
    ],
)
def test_the_reason_names_the_place(value, reason):
    assert matches_schema(value, ORDER) == Explained(False, reason)


@pytest.mark.parametrize(
    ("value", "schema", "message"),
    [
        (1, {"type": "text"}, r"not valid at \$.type"),
        (1, {"pattern": "("}, "not valid"),
        (1, {"items": {"requried": ["a"]}}, "Did you mean `required`"),
        (1, {"min": 2}, "Did you mean `minimum`"),
        (1, {"min_length": 2}, "Did you mean `minLength`"),
        (1, {"regex": "a"}, "Did you mean `pattern`"),
        (1, {"name": "string"}, "under `properties`"),
        (1, {"age": {"type": "integer"}}, "under `properties`"),
        (1, {"dependencies": {"a": ["b"]}}, "this version"),
        (1, {"name": "a", "inputSchema": {}, "outputSchema": {}}, "check nothing"),
        (1, {"items": {"$ref": "other.json"}}, "Nothing is fetched"),
        (1, {"$ref": "#/$defs/gone"}, "not part of it"),
        (1, {"$ref": "#/mine", "mine": {"type": 3}}, "not valid"),
        (1, {"$ref": "#"}, "never ends"),
        (1, {"not": {"$ref": "#"}}, "never ends"),
        (1, {"items": {"$schema": DRAFT_7}}, "two versions"),
        (math.nan, {"type": "string"}, "no number nan"),
        ('{"a": 1}', {"required": ["b"]}, "parse_json"),
    ],
)
def test_errors(value, schema, message):
    with pytest.raises(ValueError, match=message):
        matches_schema(value, schema)


def test_a_reference_to_a_file_is_not_read(tmp_path):
    (tmp_path / "any.json").write_text("{}")
    with pytest.raises(ValueError, match="Nothing is fetched"):
        matches_schema(1, {"$ref": (tmp_path / "any.json").as_uri()})


@pytest.mark.parametrize(
    ("value", "schema"),
    [
        (STUBBORN, {"pattern": SLOW}),
        ([STUBBORN], {"$schema": DRAFT_7, "pattern": SLOW, "items": {"$ref": "#"}}),
        ({STUBBORN: 1}, {"unevaluatedProperties": False, "patternProperties": {SLOW: {}}}),
        ({STUBBORN: 1}, {"$ref": "#/mine", "mine": {"patternProperties": {SLOW: {}}}}),
    ],
)
def test_no_pattern_can_hang(value, schema, monkeypatch):
    monkeypatch.setattr(patterns, "TIMEOUT", 0.02)
    with pytest.raises(ValueError, match="takes too long"):
        matches_schema(value, schema)


@pytest.mark.parametrize(
    "schema",
    [
        {"name": "order", "strict": True, "schema": ORDER},
        {"type": "json_schema", "json_schema": {"name": "order", "schema": ORDER}},
        {"type": "json_schema", "name": "order", "schema": ORDER},
        {"type": "function", "function": {"name": "order", "parameters": ORDER}},
        {"name": "order", "description": "An order.", "input_schema": ORDER},
    ],
)
def test_a_wrapped_schema_is_used(schema):
    assert matches_schema({"id": "A1"}, schema) is True
    assert matches_schema({}, schema).value is False


def test_notes_are_accepted():
    schema = {"type": "number", "unit": "kg", "x-order": 1, "example": 2, "nullable": True}
    assert matches_schema(1, schema) is matches_schema(None, schema) is True


def test_multiples_are_exact():
    assert all(matches_schema(n / 100, {"multipleOf": 0.01}) is True for n in range(1950, 2050))
    assert matches_schema(19.995, {"multipleOf": 0.01}).value is False


def test_unique_items():
    maps = [{"id": n} for n in range(5000)]
    assert matches_schema([*maps, {"id": True}, [1], 1, "1"], {"uniqueItems": True}) is True
    assert matches_schema([*maps, {"id": 1.0}], {"uniqueItems": True}).value is False


def tree(reference):
    branches = [
        {"type": "object", "properties": {"of": dict(reference), "op": {"const": name}}}
        for name in ("not", "neg", "abs")
    ]
    return {"$dynamicAnchor": "node", "anyOf": [*branches, {"type": "integer"}]}


def nested(leaf):
    for _ in range(30):
        leaf = {"of": leaf, "op": "abs"}
    return leaf


def test_a_recursive_union_checks_each_part_once():
    assert matches_schema(nested(1), tree({"$ref": "#"})) is True
    assert matches_schema(nested("1"), tree({"$ref": "#"})).value is False


def test_a_dynamic_union_is_refused_at_its_limit():
    with pytest.raises(ValueError, match="more than 100 times"):
        matches_schema(nested(1), tree({"$dynamicRef": "#node"}))


@pytest.mark.parametrize("dialect", [{}, {"$schema": "http://json-schema.org/draft-04/schema#"}])
@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("date", "2024-02-29", "2023-02-29"),
        ("time", "15:00:00Z", "3 pm"),
        ("date-time", "2024-05-15T15:00:00+09:00", "tomorrow"),
        ("duration", "PT5S", "5"),
        ("email", "ana@example.com", "ask @ana"),
        ("uri", "https://example.com/a?b=1", "see the site"),
        ("uuid", "123e4567-e89b-12d3-a456-426614174000", "123"),
        ("hostname", "example.com", "example com"),
        ("ipv4", "203.0.113.7", "300.0.113.7"),
        ("regex", "a+", "(a"),
    ],
)
def test_a_format_is_checked(name, good, bad, dialect):
    schema = dialect | {"properties": {"at": {"format": name}}}
    assert matches_schema({"at": good}, schema) is True
    assert matches_schema({"at": None}, schema) is True
    assert matches_schema({"at": bad}, schema) == Explained(
        False, f'$.at fails `format`: "{name}".'
    )


def test_a_format_that_would_check_nothing_is_refused():
    with pytest.raises(ValueError, match="Did you mean `date-time`"):
        matches_schema("soon", {"format": "datetime"})
    assert matches_schema({"format": 7}, {"properties": {"format": {"format": "int64"}}}) is True


@pytest.mark.parametrize("frames", range(8))
def test_an_endless_schema_is_an_error_wherever_the_stack_ends(frames):
    def deeper(left):
        return deeper(left - 1) if left else matches_schema(1, {"$ref": "#"})

    with pytest.raises(ValueError, match="never ends"):
        deeper(frames)
