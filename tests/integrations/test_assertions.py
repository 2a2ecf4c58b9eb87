import subprocess
import sys

import pytest

import dagjudge
from dagjudge.integrations.assertions import assert_passes
from dagjudge.judges import InvalidReply, ScriptedJudge

RULES = dagjudge.compile("""
metric reply {
  threshold 0.6
  check sort: input {
    "skip" -> skip "Not a question."
    "label" -> verdict null { label "greeting" }
    else -> polite
  }
  binary polite: "Is it polite?" {
    sees output
    yes -> verdict 1
    no -> verdict 0.25 "It says ${output}" { label "rude" }
  }
}
""")
REPLY = RULES["reply"]


def judge(answer):
    return ScriptedJudge({"polite": answer})


@pytest.mark.parametrize("shape", [dict, dagjudge.Case])
def test_a_pass_gives_the_result(shape):
    assert assert_passes(REPLY, shape(input="?", output="Hi"), judge=judge(True)).score == 1


def test_a_failure_shows_score_path_and_reasons():
    with pytest.raises(AssertionError) as failure:
        assert_passes(REPLY, input="?", output="\x1b[2JGo away", judge=judge(False))
    assert str(failure.value).splitlines()[:3] == [
        '`reply` failed: its score 0.25 ("rude") is below 0.6.',
        "path:   sort [else] -> polite [no]",
        r"reason: It says \x1b[2JGo away",
    ]


def test_a_label_does_not_pass():
    with pytest.raises(AssertionError, match='only the label "greeting"'):
        assert_passes(REPLY.bind(threshold=0), input="label", judge=judge(True))


def test_an_error_is_no_failed_assertion():
    broken = judge(InvalidReply("No JSON.", reply="Sure!"))
    with pytest.raises(dagjudge.DagjudgeError, match=r"not be judged\. polite: No JSON") as error:
        assert_passes(REPLY, input="?", output="Hi", judge=broken)
    assert not isinstance(error.value, AssertionError)
    assert error.value.__notes__ == ["path:   sort [else] -> polite", "Sure!"]


def test_a_misspelt_tool_is_no_skip():
    metric = dagjudge.compile('metric m { on "refnud"; require never: false }')["m"]
    with pytest.raises(dagjudge.DagjudgeError, match="Did you mean `refund`"):
        assert_passes(metric, tools=["refund"], tools_called=["refund"])


@pytest.mark.parametrize("wrong", [RULES, "reply"])
def test_it_takes_one_metric(wrong):
    with pytest.raises(dagjudge.DagjudgeError, match="Expected a metric"):
        assert_passes(wrong, output="Hi")


def test_it_needs_no_pytest():
    code = "import sys, dagjudge.integrations.assertions; assert 'pytest' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
