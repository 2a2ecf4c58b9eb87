import pytest

from dagjudge.cases.case import Case, ToolCall
from dagjudge.functions.conversations import exchanges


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
        "tools_called": [ToolCall(name="find")],
        "history": [],
    }
    assert last == {
        "input": "Thanks.",
        "output": "",
        "retrieval_context": None,
        "tools_called": None,
        "history": [{"input": "When?", "output": "Today."}],
    }


@pytest.mark.parametrize(("window", "sizes"), [(0, [0, 0, 0]), (10, [0, 1, 2])])
def test_window(window, sizes):
    assert [len(each["history"]) for each in exchanges(TURNS, window)] == sizes


def test_no_exchange():
    assert exchanges([]) == exchanges(TURNS[:4]) == []


def test_errors():
    with pytest.raises(ValueError, match="0 or more"):
        exchanges(TURNS, -1)
    with pytest.raises(ValueError, match="`turns`: a turn must be a map"):
        exchanges(["Hi."])
