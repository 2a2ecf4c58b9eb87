import pytest

from dagjudge.model.case import CaseError
from dagjudge.readers.case import Case
from dagjudge.readers.rows import case_from_row


@pytest.mark.parametrize(
    "column", ["output", "Actual Output", "actual-output", "actualOutput", "RESPONSE", " answer "]
)
def test_names_of_a_column(column):
    assert case_from_row({column: "x"}) == Case(output="x")


def test_other_columns_join_the_metadata():
    row = {"name": "a", "additional_metadata": '{"k": 1}', "Team": "007", "note": None}
    assert case_from_row(row) == Case(id="a", metadata={"k": 1, "Team": "007"})
    assert case_from_row({"metadata": "easy"}).metadata == {"metadata": "easy"}


@pytest.mark.parametrize(
    ("cell", "items"),
    [
        ('["a", "b"]', ["a", "b"]),
        ("['a', \"it's\"]", ["a", "it's"]),
        ("['a' 'b'\n 'c']", ["a", "b", "c"]),
        ("[1] Smith said so", ["[1] Smith said so"]),
        ("| a | b |\n| 1 | 2 |", ["| a | b |\n| 1 | 2 |"]),
        ("Two days; not on Sundays.", ["Two days; not on Sundays."]),
        ("[]", []),
        ("", None),
    ],
)
def test_a_list_in_a_cell(cell, items):
    assert case_from_row({"contexts": cell}).retrieval_context == items


@pytest.mark.parametrize("mark", "|;")
def test_a_joined_list_is_split_only_when_asked(mark):
    row = {"context": f"One.{mark}Two."}
    with pytest.warns(UserWarning, match="--list-separator"):
        assert case_from_row(row).context == [row["context"]]
    assert case_from_row(row, list_separator=mark).context == ["One.", "Two."]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"output": 1, "response": 2}, "`output` and `response` both .* `--map output=output`"),
        ({"context": '["a", "b'}, "field `context`: .* is neither JSON"),
        ({"context": "['a', ...]"}, "field `context`: .* is neither JSON"),
        ({"metadata": "{'a': 1, 'a': 2}"}, "field `metadata`"),
        ({"metadata": '{"a": {"b", 1}}'}, "field `metadata`"),
        ({"metadata": {"k": 1}, "k": 2}, "it has a key `k`"),
        ({"duration": "1,500"}, "field `duration`"),
    ],
)
def test_refusals(row, message):
    with pytest.raises(CaseError, match=message):
        case_from_row(row)


def test_mapping_wins_and_loses_nothing():
    row = {"inputs": {"question": "q", "docs": ["d"]}, "answer": "a", "reference": "r"}
    mapping = {"input": "inputs.question", "context": "inputs.docs.0", "output": "reference"}
    assert case_from_row(row, mapping=mapping) == Case(
        input="q", context=["d"], output="r", metadata={"inputs": row["inputs"], "answer": "a"}
    )


def test_a_ragas_conversation():
    messages = [
        {"type": "human", "content": "Book it"},
        {"type": "ai", "content": "", "tool_calls": [{"name": "book", "args": {"n": 2}}]},
        {"type": "tool", "content": "Booked"},
    ]
    for cell in (messages, repr(messages)):
        case = case_from_row({"user_input": cell})
        assert case.input is None
        assert [turn.role for turn in case.turns] == ["user", "assistant", "tool"]
        assert case.tools_called[0].output == "Booked"


def test_deepevals_export_is_split_at_pipes(warned):
    columns = (
        "input actual_output expected_output retrieval_context context name comments source_file "
        "tools_called expected_tools token_cost additional_metadata custom_column_key_values"
    )
    row = dict.fromkeys(columns.split()) | {"retrieval_context": "a|b", "token_cost": "0.5"}
    case = case_from_row(row, warn=warned.append)
    assert case == Case(retrieval_context=["a", "b"], metadata={"token_cost": 0.5})
    assert "JSON format keeps it" in warned[0]


@pytest.mark.parametrize("reply", ["output", "Response", "actual_output"])
def test_an_answer_beside_a_reply_is_the_expected_one(reply):
    case = case_from_row({"answer": "18", reply: "180"})
    assert (case.output, case.expected_output) == ("180", "18")
    assert case_from_row({"answer": "a", reply: "b", "expected": "c"}).expected_output == "c"


@pytest.mark.parametrize(
    "row",
    [
        {"metrics": {"latency": 1.5, "bleu": 0.3}},
        {"metrics": '{"latency": 1.5}'},
        {"metrics": [{"name": "bleu", "value": 0.3}]},
        {"metrics": {"bleu": {"score": 0.3}}},
        {"metrics": ["f1"], "f1": 0.5},
        {"metrics": 3},
        {"tools": "a hammer"},
        {"tools": [1, 2]},
    ],
)
def test_a_column_that_only_has_the_name_of_a_field_is_metadata(row):
    assert case_from_row({"output": "a", **row}) == Case(output="a", metadata=row)


@pytest.mark.parametrize("word", ["null", "None", "nan"])
def test_a_word_for_nothing_names_no_tool(word):
    case = case_from_row({"output": word, "tools_called": word, "context": word, "duration": word})
    assert (case.output, case.tools_called, case.context, case.duration) == (word, None, None, None)


@pytest.mark.parametrize(
    ("said", "failed"),
    [({"success": "false"}, True), ({"ok": 0}, True), ({"error": "False"}, False)],
)
def test_a_failure_as_a_table_spells_it(said, failed):
    assert case_from_row({"tools_called": {"name": "a"} | said}).tools_called[0].failed is failed


def test_an_empty_key_does_not_hide_the_text_of_a_document():
    assert case_from_row({"context": [{"text": "", "content": "Real"}]}).context == ["Real"]
