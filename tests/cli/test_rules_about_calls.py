"""The commands that help with writing, on a metric that has `on` and `require`."""

import json
from pathlib import Path

import pytest

RULES = """\
metric refunds {
  on "refund", "credit_*" if not call.failed
  require small: call.arguments.amount <= 100 "It is ${call.arguments.amount}."
  geval fair: "How fair is the refund?" {
    sees call
  }
}

test "each call takes its own branch" for refunds {
  given tools_called = [{"name": "refund", "arguments": {"amount": n}} for n in [1, 500]]
  assume fair = 1
  expect label == "small"
}
"""


@pytest.fixture(autouse=True)
def _rules(folder):
    Path("rules.dag").write_text(RULES)


def test_fmt(cli):
    Path("rules.dag").write_text(
        RULES.replace('", "credit_*" if', '","credit_*"   if').replace("small: ", "small :")
    )
    cli("fmt", "rules.dag")
    assert Path("rules.dag").read_text() == RULES


def test_coverage_counts_the_branches_of_every_call(cli):
    assert "refunds: 2 of 2 branches taken" in cli("test", "rules.dag").out


def test_pin_and_then_plan_a_request_for_each_call_that_meets_the_requirements(cli, endpoint):
    calls = [{"name": "refund", "arguments": {"amount": amount}} for amount in (1, 2, 500)]
    Path("cases.jsonl").write_text(json.dumps({"tools_called": calls}))
    assert "in refunds.fair" in cli("pin", "rules.dag", "--judge", "openai:x").out
    ran = cli("plan", "rules.dag", "cases.jsonl", "--judge", "openai:x", "--format", "json")
    total = json.loads(ran.out)["total"]
    assert (total["least"]["requests"], total["most"]["requests"]) == (2, 2)
