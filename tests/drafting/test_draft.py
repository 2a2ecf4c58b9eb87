import json
import re
from pathlib import Path

import pytest
from support.endpoint import completion, prompt_of, refusal

import dagjudge
from dagjudge.errors import DagjudgeError
from dagjudge.judges import ScriptedJudge
from dagjudge.judges.protocol import JudgeError, JudgeUnavailable
from dagjudge.tools.drafting import NoDraft, draft
from dagjudge.tools.drafting.review import Policy

POLICY = "# Refunds\n\n- Never refund more than $100. Be polite.\n- Refunds take three days.\n"
GOOD = """\
# @1
metric small {
  on "refund"
  require within: call.arguments.amount <= 100
}
metric polite {
  # @2
  binary kind: "Is it polite?" { sees output }
}
test "too much" for small {
  given tools_called = [{"name": "refund", "arguments": {"amount": 101}}]
  expect not passed and "more than $100" in reason
}
test "rude" for polite { assume kind = no; expect not passed }
# not covered @3: It is a fact.
"""
CALL = {"name": "refund", "arguments": {"amount": 5}, "output": '{"state": "paid"}'}
CASES = [{"output": "Done.", "tools_called": [CALL]}] * 2


def writer(*replies):
    left = iter(replies)
    return ScriptedJudge({"draft": lambda _: next(left)})


def test_each_sentence_becomes_a_comment_or_is_listed():
    judge = writer(f"```dag\n{GOOD}```")
    drafted = draft(POLICY, CASES, judge=judge)
    assert (drafted.rounds, drafted.problems) == (1, [])
    assert drafted.covered == [
        ("Never refund more than $100.", ["small"]),
        ("Be polite.", ["polite.kind"]),
    ]
    assert drafted.not_covered == [("Refunds take three days.", "It is a fact.")]
    assert drafted.text.startswith("# Never refund more than $100.\nmetric small {\n")
    assert drafted.text.endswith("# - Refunds take three days.\n#   Why: It is a fact.\n")
    [asked] = judge.requests
    assert "- [@1] Never refund more than $100. [@2] Be polite." in asked.evidence["policy"]
    tool = 'The tool "refund": 2 calls, 0 with `failed`\narguments: {amount: 5}\n'
    assert tool + 'result: {state: "paid"}' in asked.evidence["cases"]


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ('on "refund"', 'on "refund", "refnds"', "Did you mean `refund`?"),
        ("sees output", "sees outptu", "Did you mean `output`?"),
        ("<= 100", "<= 1000", 'The test "too much" fails.'),
        ("# @2", "", "neither cited nor listed as not covered: @2"),
        ("# @2", "# @2\n", "`# @2` is not right above"),
        ("# @2", "# @2 @9", "no sentence @9"),
        (
            "for polite { assume kind = no; expect not passed }",
            "for small { expect true }",
            "no test",
        ),
        ("sees output", "sees output, context", "2 cases of 2 would be in error"),
        ("metric polite", "metric polite(tone)", "polite"),
        ("sees output", "sees output; judge other", "other"),
        ("# @1", 'import "secret.txt" as s\n# @1', "cannot import"),
    ],
)
def test_problems_go_back_to_the_judge(old, new, problem):
    judge = writer(faulty := GOOD.replace(old, new), GOOD)
    drafted = draft(POLICY, CASES, judge=judge)
    assert (drafted.rounds, drafted.problems) == (2, [])
    assert judge.requests[1].evidence["draft"] == faulty
    assert problem in judge.requests[1].evidence["problems"]


def test_a_metric_that_never_runs_covers_nothing():
    unused = "# @3\nmetric idle(days) { check c: days == 3 }\n"
    drafted = draft(POLICY, judge=writer(GOOD + unused), rounds=1)
    assert len(drafted.not_covered) == 1
    assert "# @3" not in drafted.text


@pytest.mark.parametrize("second", ["metric {", JudgeError("Too long.")])
@pytest.mark.filterwarnings("ignore:Round 2 failed")
def test_the_best_draft_that_compiles_stands(second):
    drafted = draft(POLICY, judge=writer(GOOD.replace("# @2", ""), second), rounds=2)
    assert ("Be polite.", "The draft does not say why.") in drafted.not_covered
    assert len(drafted.problems) == 1


def test_no_draft_comes_from_a_judge_that_is_gone_or_writes_no_rules():
    with pytest.raises(JudgeUnavailable):
        draft(POLICY, judge=writer(GOOD.replace("# @2", ""), JudgeUnavailable("Wrong key.")))
    with pytest.raises(NoDraft, match="in 2 rounds"):
        draft(POLICY, judge=ScriptedJudge({"draft": "# Sorry."}))


def test_the_policy_stays_a_comment():
    sentence = 'Say "${output}" \x1b[0m } metric x { ' + "a-very-long " * 20 + "end."
    drafted = draft(f"{sentence}\n\nBe polite.\n\n{sentence}", judge=writer(GOOD), rounds=1)
    rules = dagjudge.compile(drafted.text)
    assert list(rules) == ["small", "polite"]
    assert rules["small"]._rule.definition.description == sentence.replace("\x1b", r"\x1b")


def test_a_policy_reads_the_same_however_it_was_saved():
    assert Policy.of("\ufeff" + POLICY.replace("\n", "\r\n")) == Policy.of(POLICY)


@pytest.mark.parametrize(
    ("policy", "options", "message"),
    [
        ("# Title\n", {}, "no sentences"),
        ("Be kind. " * 4000, {}, "at most 30,000"),
        ("policy.md", {}, "Path('policy.md')"),
        (Path("absent.md"), {}, "Cannot read"),
        (POLICY, {"rounds": 0}, "`rounds`"),
    ],
    ids=range(5),
)
def test_bad_input_is_refused_before_any_request(policy, options, message):
    with pytest.raises(DagjudgeError, match=re.escape(message)):
        draft(policy, judge=writer(), **options)


@pytest.fixture
def command(cli, folder, endpoint):
    (folder / "policy.md").write_text(POLICY)
    (folder / "cases.jsonl").write_text("\n".join(map(json.dumps, CASES)))
    arguments = "draft policy.md cases.jsonl -o rules.dag --judge openai:m --no-cache"
    return lambda *more: cli(*arguments.split(), *more)


def test_the_command_writes_draws_and_plans(command, cli, folder, endpoint):
    endpoint.script += [completion({"text": "metric {"}), completion({"text": GOOD})]
    ran = command()
    assert ran.status == 0, ran.err
    assert "It covers 2 of the policy's 3 sentences." in ran.out
    assert "Requests" in ran.out
    assert "## Kinds of node" in prompt_of(endpoint.requests[0])
    assert "Be polite." in (folder / "rules-diagrams/polite.svg").read_text()
    assert cli("test", "rules.dag").status == cli("fmt", "--check", "rules.dag").status == 0
    assert (command().status, len(endpoint.requests)) == (2, 2)


@pytest.mark.parametrize("reply", [completion({"text": "metric {"}), refusal(401, "Wrong key.")])
def test_the_command_never_writes_what_does_not_compile(command, folder, endpoint, reply):
    (folder / "rules.dag").write_text("# Mine.")
    endpoint.script.append(reply)
    assert command("--overwrite", "--rounds", 1).status == 3
    assert (folder / "rules.dag").read_text() == "# Mine."


def test_each_round_can_go_through_a_file(command, folder, endpoint):
    for number, text in enumerate([GOOD.replace("# @2", ""), GOOD], 1):
        assert command("--batch-dir", "batch").status == 3
        assert not (folder / "rules.dag").exists()
        request = json.loads((folder / f"batch/requests-{number}.jsonl").read_text())
        response = {"status_code": 200, "body": completion({"text": text}).body}
        reply = {"custom_id": request["custom_id"], "response": response}
        (folder / f"batch/replies-{number}.jsonl").write_text(json.dumps(reply) + "\n")
    assert "in 2 rounds" in command("--batch-dir", "batch").out
    assert not endpoint.requests
