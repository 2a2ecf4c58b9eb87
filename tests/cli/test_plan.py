import json
from pathlib import Path

import pytest

RULES = """
metric m {
  check short: count(output) < 20 { yes -> topic; no -> verdict 0 }
  nonbinary topic: "About what?" { sees input; "sales" -> good; "chat" -> skip }
  geval good: "Good?" { sees output }
}
"""


@pytest.fixture
def dagjudge(cli, endpoint):
    Path("a.dag").write_text(RULES)
    rows = [{"id": f"c{n}", "input": f"q{n}", "output": "a" * n * 2} for n in range(12)]
    Path("cases.jsonl").write_text("\n".join(map(json.dumps, [*rows, {"output": "b"}])))
    Path("dagjudge.toml").write_text(
        f'judge = "j"\n[judges.j]\nmodel = "openai:x"\nbase_url = "{endpoint.url}"\n'
        "input_price = 1e6\noutput_price = 1e6"
    )
    return lambda command, *options: cli(command, "a.dag", "cases.jsonl", *options)


def test_a_run_falls_within_the_plan_and_then_costs_nothing(dagjudge, endpoint):
    plan = json.loads(dagjudge("plan", "--format", "json").out)
    least, most = plan["total"]["least"], plan["total"]["most"]
    assert (least["requests"], most["requests"], most["cost"]) == (10, 21, most["tokens"])
    assert plan["errors"] == {"m.topic: The case has no `input`.": 1}
    assert (endpoint.requests, Path(".dagjudge").exists()) == ([], False)
    dagjudge("run")
    assert 10 < len(endpoint.requests) <= 21
    total = json.loads(dagjudge("plan", "--format", "json").out)["total"]
    assert (total["most"]["requests"], total["cached"]) == (0, len(endpoint.requests) - 1)
    assert "10 to 21" in dagjudge("plan", "--no-cache").out


def test_the_prompts_are_those_that_are_sent(dagjudge, endpoint):
    shown = dagjudge("plan", "--case", "c0").out
    dagjudge("run", "--limit", 1)
    assert all(message["content"] in shown for message in endpoint.requests[0]["messages"])
    assert "m: good, to openai:x (sent on some paths)" in shown
    assert dagjudge("plan", "--case", "absent").status == 2
