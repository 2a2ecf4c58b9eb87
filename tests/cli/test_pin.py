from pathlib import Path

from support.endpoint import completion

RULES = """\
metric m {
  verdict v: mean(kind, varied, given)
  # Reviewed.
  geval kind: "Kind?" {
    sees output  # only
  }
  geval varied: "About ${output}?"
  geval given: "Clear?" { sees output; step "Read." }
}
"""
STEPS = ['Look for "please" and ${thanks}.', "Then\\decide.\n한글"]


def test_pinned_steps_are_those_of_earlier_runs(cli, endpoint):
    Path("a.dag").write_text(RULES)
    Path("cases.jsonl").write_text('{"output": "a"}')
    endpoint.respond = lambda r: completion({"items": STEPS}) if "logprobs" not in r else None
    run = ["run", "a.dag", "cases.jsonl", "--judge", "openai:pin"]
    cli(*run)
    requests = len(endpoint.requests)
    ran = cli("pin", "a.dag", "--judge", "openai:pin")
    assert ("pinned 2 steps in m.kind" in ran.out, "m.varied vary" in ran.err) == (True, True)
    pinned = Path("a.dag").read_text("utf-8")
    assert 'sees output  # only\n    step "Look for \\"please\\" and \\${thanks}."\n' in pinned
    assert cli(*run).status in (0, 1)
    assert len(endpoint.requests) == requests
    assert "nothing to pin" in cli("pin", "a.dag").out


def test_a_failure_leaves_the_file(cli, endpoint):
    Path("a.dag").write_text(RULES)
    endpoint.respond = lambda request: completion({"items": []})
    assert cli("pin", "a.dag", "--judge", "openai:x").status == 2
    assert Path("a.dag").read_text() == RULES
