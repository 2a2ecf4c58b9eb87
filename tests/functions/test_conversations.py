import pytest

from dagjudge.functions.conversations import dialogue, exchanges
from dagjudge.model.case import ToolCall
from dagjudge.readers.case import Case


def said(role, content, **more):
    return {"role": role, "content": content, **more}


TURNS = [
    said("system", "Be brief."),
    said("assistant", "Welcome."),
    said("user", "Hi."),
    said("user", "My order?"),
    said("assistant", None, tools_called=["find"]),
    said("tool", "shipped", retrieval_context=["a"]),
    said("assistant", "Shipped.", retrieval_context=["b"]),
    said("user", "When?"),
    said("assistant", "Today."),
    said("user", "Thanks."),
    said("assistant", ""),
    said("user", "Bye."),
]


@pytest.mark.parametrize("turns", [TURNS, Case(turns=TURNS).turns])
def test_exchanges(turns):
    first, _, last = exchanges(turns, window=1)
    assert first == {
        "input": "Hi.\n\nMy order?",
        "output": "Shipped.",
        "retrieval_context": ["a", "b"],
        "context_so_far": ["a", "b"],
        "tools_called": [ToolCall(name="find")],
        "history": [],
    }
    assert last == {
        "input": "Thanks.",
        "output": "",
        "retrieval_context": None,
        "context_so_far": ["a", "b"],
        "tools_called": None,
        "history": [{"input": "When?", "output": "Today."}],
    }


@pytest.mark.parametrize(("window", "sizes"), [(0, [0, 0, 0]), (10, [0, 1, 2])])
def test_window(window, sizes):
    assert [len(each["history"]) for each in exchanges(TURNS, window)] == sizes


@pytest.mark.parametrize(
    ("window", "contexts", "expected"),
    [
        (10, [None, [], ["a"], ["b", "a"]], [None, [], ["a"], ["a", "b"]]),
        (1, [["a"], None, [], ["b"], ["c"]], [["a"], ["a"], ["a"], ["a", "b"], ["b", "c"]]),
        (0, [["a"], None], [["a"], None]),
    ],
)
def test_context_so_far(window, contexts, expected):
    replies = [said("assistant", "So.", retrieval_context=context) for context in contexts]
    turns = [turn for reply in replies for turn in (said("user", "And?"), reply)]
    assert [each["context_so_far"] for each in exchanges(turns, window)] == expected


def test_context_from_before_the_first_message_counts():
    turns = [said("system", "", retrieval_context=["a"]), *TURNS[7:9]]
    assert [each["context_so_far"] for each in exchanges(turns)] == [["a"]]


def test_dialogue():
    assert dialogue(TURNS[:7]) == [*TURNS[1:4], said("assistant", "Shipped.")]


def test_no_exchange():
    assert exchanges([]) == exchanges(TURNS[:4]) == []


def test_errors():
    with pytest.raises(ValueError, match="0 or more"):
        exchanges(TURNS, -1)
    with pytest.raises(ValueError, match="`turns`: a turn must be a map"):
        exchanges(["Hi."])
