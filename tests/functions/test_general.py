from dataclasses import dataclass
from datetime import date

import pytest

from dagjudge.functions import general
from dagjudge.functions.general import enumerate_, sorted_, zip_
from dagjudge.functions.interface import Explained
from dagjudge.readers.case import Case


@dataclass
class Order:
    id: int
    note: str | None = None


class Money:
    def __init__(self, cents):
        self.cents = cents

    def __eq__(self, other):
        return self.cents == other.cents


@pytest.mark.parametrize(
    ("whole", "part"),
    [
        ("cafe\u0301 noir", "café"),
        ("", ""),
        ([1, [0.1 + 0.2]], [0.3]),
        ([date(2024, 1, 2)], "2024-01-02"),
        ([Money(1)], Money(1)),
        ([Order(1)], {"id": 1.0, "note": None}),
        ({"a": None}, "a"),
        ({"a": 1, "b": 2}, {"a": 1}),
        (Order(1), {"note": None}),
    ],
)
def test_contains(whole, part):
    assert general.contains(whole, part).value is True


@pytest.mark.parametrize(
    ("whole", "part", "reason"),
    [
        ("Hello", "hello", 'The text does not contain "hello".'),
        (["ab"], "a", 'The list has no item "a".'),
        ([1], True, "The list has no item yes."),
        ({}, "a", 'The map has no key "a".'),
        ({"a": 1}, {"b": None}, "`b` is missing."),
        ({"a": "1"}, {"a": 1}, '`a` is "1", not 1.'),
    ],
)
def test_contains_says_what_is_lacking(whole, part, reason):
    assert general.contains(whole, part) == Explained(False, reason)


@pytest.mark.parametrize(
    ("whole", "part"), [("STRASSE", "straße"), (["A"], "a"), ({"K": "V"}, {"k": "v"})]
)
def test_contains_in_any_case(whole, part):
    assert general.contains(whole, part, case_sensitive=False).value is True


def test_is_instance_knows_ancestors():
    assert general.is_instance(KeyError(), "LookupError").value is True
    assert general.is_instance("1", "int") == Explained(False, "The type is `str`, not `int`.")


def test_worked_values():
    assert [general.count(each) for each in ("e\u0301", "", [[], []], {"a": 1})] == [1, 0, 2, 1]
    assert general.text({"a": ["한", 2]}) == '{"a": ["한", 2]}'
    assert general.flatten([[1, [2]], "ab", (), (3,)]) == [1, [2], "ab", 3]
    assert general.unique([{"a": 1}, "é", {"a": 1.0}, "e\u0301"]) == [{"a": 1}, "é"]
    assert general.join(["a", 2.0]) == "a\n2"
    assert general.join([], ", ") == ""
    assert general.keys({"b": 1, "a": 2}) == ["b", "a"]
    assert general.pick(Case(input="q", output=""), ["output"]) == {"output": ""}


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (general.error, ["No order."], "^No order.$"),
        (general.contains, ["42", 4], "only text"),
        (general.contains, [["3", "4"], 4], "Convert one"),
        (general.contains, [[True], "TRUE"], "Convert one"),
        (general.contains, [42, 4], "not the number 42"),
        (general.join, [["a", None]], "Item 2 is null"),
        (general.pick, [Case(input="q"), ["output"]], "`output` is missing"),
        (general.pick, [Case(input="q"), ["inpt"]], "Did you mean `input`"),
        (general.pick, [{"a": 1}, [1]], "must be text"),
        (general.pick, ["a", ["a"]], "a case or a map"),
    ],
)
def test_errors(function, arguments, message):
    with pytest.raises(ValueError, match=message):
        function(*arguments)


def test_is_empty():
    assert all(map(general.is_empty, [None, "", " \n\u3000", [], (), {}, set()]))
    assert not any(map(general.is_empty, [0, False, ".", [""], {"a": None}, object()]))


def test_a_yes_has_its_reason_too():
    assert general.contains("Hello", "ell").reason == 'The text contains "ell".'
    assert general.contains([1], 1).reason == "The list has the item 1."
    assert general.contains({"a": 1}, {"a": 1}).reason == 'The map has {"a": 1}.'
    assert general.is_instance(True, "int").reason == "The type is `bool`."


def test_get_tells_null_from_absent():
    assert general.get({"a": None}, "a", "absent") is None
    assert general.get({"a": None}, "b", "absent") == "absent"
    assert general.get(Order(1), "note", "absent") is None
    assert general.get({"e\u0301": 1}, "é") == 1
    assert [general.get([1, 2], index, 0) for index in (-3, -2, 1, 2)] == [0, 1, 2, 0]
    assert general.get(None, "a", 0) == 0
    for value in ('{"a": 1}', [1]):
        with pytest.raises(ValueError, match="not the text"):
            general.get(value, "a")


def test_pairs():
    assert enumerate_(["a", "b"], 1) == [[1, "a"], [2, "b"]]
    assert zip_([1, 2], ["a", "b"]) == [[1, "a"], [2, "b"]]
    with pytest.raises(ValueError, match="has 1 item, but the second has 2"):
        zip_([1], [1, 2])


def test_sorted():
    assert sorted_([3, 0.5, 2]) == [0.5, 2, 3]
    assert sorted_(["b", "a", "10"]) == ["10", "a", "b"]
    assert sorted_(["21", "12"]) == ["12", "21"]
    assert sorted_([[2, "a"], [1, "b"], [1, "a"]]) == [[1, "a"], [1, "b"], [2, "a"]]
    rows = [{"n": 1, "id": "a"}, {"n": 2, "id": "b"}, {"n": 1, "id": "c"}]
    assert [row["id"] for row in sorted_(rows, "n", descending=True)] == ["b", "a", "c"]


@pytest.mark.parametrize(
    ("values", "by", "message"),
    [
        ([1, "a"], None, "mixes"),
        (["9", "10"], None, '"10" comes before "9"'),
        ([{"a": 1}], None, "`by"),
        ([1, None], None, "no order for null"),
        ([1, float("nan")], None, "no order"),
        ([{"a": 1}], "b", "no `b`"),
    ],
)
def test_what_has_no_order_is_an_error(values, by, message):
    with pytest.raises(ValueError, match=message):
        sorted_(values, by)
