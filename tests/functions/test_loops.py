import pytest

from dagjudge.functions.loops import times_made
from dagjudge.readers.case import ToolCall


def test_only_a_call_that_brings_nothing_new_is_a_repeat():
    calls = [
        {"name": "find", "arguments": {"id": id}, "output": output}
        for id, output in [(1, "a"), (2, "a"), (1, "b"), (1.0, "a"), (1, "a")]
    ]
    assert times_made(calls) == [1, 1, 1, 2, 3]


def test_arguments_that_were_not_recorded_are_not_equal():
    unknown = ToolCall(name="find").model_copy(update={"arguments": None})
    assert times_made([unknown]) == [1]
    with pytest.raises(ValueError, match="not recorded"):
        times_made([unknown, unknown])
