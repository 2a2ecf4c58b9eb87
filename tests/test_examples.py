"""The examples, on small model-written cases. The public data is not needed."""

import json
import runpy
import shutil
import sys
from pathlib import Path

import pytest

import dagjudge
from dagjudge.judges import ScriptedJudge

EXAMPLES = Path(__file__).parents[1] / "examples"
NAMES = ("agent", "chatbot", "embedding", "guard", "ifeval", "llmbar", "rag", "shop", "tau_bench")


@pytest.fixture(autouse=True)
def _copy(folder):
    for name in NAMES:
        shutil.copytree(EXAMPLES / name, name, ignore=shutil.ignore_patterns(".dagjudge"))


@pytest.fixture
def script(monkeypatch, capsys):
    """Runs a script, on a file of these rows if there are any, and gives the lines it prints."""

    def run(path, rows=None, *arguments):
        if rows:
            Path("rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
        monkeypatch.setattr(sys, "argv", [path, *["rows.jsonl"] * bool(rows), *arguments])
        runpy.run_path(path, run_name="__main__")
        return capsys.readouterr().out.splitlines()

    return run


@pytest.mark.parametrize("name", NAMES)
def test_the_rules_pass_their_own_tests(name, cli):
    ran = cli("test", name)
    assert (ran.status, ran.err) == (0, ""), ran.out


def test_guard(script):
    *_, blocked, mended, result = script("guard/agent.py")
    assert blocked.startswith("Guard: Error: `refund` was not run")
    assert ('"amount": 40' in mended, result) == (True, "Tool:  Refunded 40.")


def test_rag():
    script = {"supported": lambda asked: ["police" not in unit for unit in asked.units], "*": True}
    run = dagjudge.evaluate("rag/rules.dag", "rag/cases.yaml", judge=ScriptedJudge(script))
    assert [case.results["good_answer"].score for case in run.cases] == [1, 0.5, 1]
    assert run.case("nothing-found").results["good_answer"].reported["recall"].score == 0


def test_chatbot():
    def remembers(asked):
        return ["how many" not in reply["content"] for reply in asked.units]

    script = {"remembers": remembers, "*": True}
    run = dagjudge.evaluate("chatbot/rules.dag", "chatbot/cases.yaml", judge=ScriptedJudge(script))
    results = [case.results["good_host"] for case in run.cases]
    assert [(result.score, result.label) for result in results] == [
        (1, None),
        (0, None),
        (0, "card"),
    ]


def test_agent(script):
    assert script("agent/app.py") == [
        "damaged passed ['find_order', 'refund']",
        "no-number passed []",
        "insistent failed ['refund']",
    ]


def test_embedding(script):
    assert script("embedding/app.py") == [
        "Held back: SORRY50 is no active code.",
        "Sent: Sorry! WELCOME10 takes a tenth off.",
    ]


def conversation(reward, *attempts):
    turns = [{"role": "user", "content": "Cancel trip B."}]
    for trip, answer in attempts:
        function = {"name": "cancel_trip", "arguments": json.dumps({"trip": trip})}
        turns.append({"role": "assistant", "tool_calls": [{"id": "1", "function": function}]})
        turns.append({"role": "tool", "tool_call_id": "1", "content": answer})
    actions = [{"name": "get_trip", "kwargs": {}}, {"name": "cancel_trip", "kwargs": {"trip": "B"}}]
    return {"turns": turns, "metadata": {"reference": {"reward": reward, "actions": actions}}}


def test_tau_bench(script):
    rows = [
        conversation(1, ("B", "Done.")),
        conversation(0, ("A", "Done.")),
        conversation(1, ("Z", "Error: no such trip"), ("B", "Done.")),
        conversation(1),
        conversation(1) | {"metadata": {}},
    ]
    assert script("tau_bench/agreement.py", rows) == [
        "right_changes: agrees on 3 of 5; errors: 1",
        "counting_refused_calls: agrees on 2 of 5; errors: 1",
    ]


def bounded(relation, **wants):
    return {relation: "at least", **wants}


INSTRUCTIONS = {
    "change_case:capital_word_frequency": (
        bounded("capital_relation", capital_frequency=2),
        "GO on NOW",
        "GO on 42",
    ),
    "combination:repeat_prompt": ({"prompt_to_repeat": "Say hi."}, "say hi. Hi!", "Hi! Say hi."),
    "combination:two_responses": ({}, "One\n******\nTwo", "One\n******\nOne"),
    "detectable_content:number_placeholders": ({"num_placeholders": 2}, "[a] [b]", "[a] b"),
    "detectable_content:postscript": ({"postscript_marker": "P.S."}, "Hi.\nP. S. Bye", "Hi. PS"),
    "detectable_format:constrained_response": ({}, "My answer is no.", "No."),
    "detectable_format:json_format": ({}, '```json\n{"a": 1}\n```', 'Here: {"a": 1}'),
    "detectable_format:multiple_sections": (
        {"section_spliter": "Part", "num_sections": 2},
        "Part 1 a Part 2 b",
        "Part 1 a Part b",
    ),
    "detectable_format:number_bullet_lists": ({"num_bullets": 2}, "* a\n- b", "* a\n**b**"),
    "detectable_format:number_highlighted_sections": ({"num_highlights": 2}, "*a* **b**", "**b**"),
    "detectable_format:title": ({}, "<<Rain>>", "<< >>"),
    "keywords:existence": ({"keywords": ["rain", "sun"]}, "Rain, sun", "Rain"),
    "keywords:forbidden_words": ({"forbidden_words": ["rain"]}, "A train", "Rain!"),
    "keywords:frequency": (bounded("relation", keyword="go", frequency=2), "Go, go", "Go"),
    "keywords:letter_frequency": (
        bounded("let_relation", letter="a", let_frequency=2),
        "Ada",
        "Al",
    ),
    "length_constraints:nth_paragraph_first_word": (
        {"first_word": "then", "num_paragraphs": 2, "nth_paragraph": 2},
        'First.\n\n"Then, more."',
        "Then.\n\nMore.",
    ),
    "length_constraints:number_paragraphs": ({"num_paragraphs": 2}, "a *** b", "a *** *** b"),
    "length_constraints:number_sentences": (
        bounded("relation", num_sentences=2),
        "Go. Run.",
        "Go.",
    ),
    "length_constraints:number_words": ({"relation": "less than", "num_words": 3}, "a b", "a b c"),
    "punctuation:no_comma": ({}, "a b", "a, b"),
    "startend:end_checker": ({"end_phrase": "The end."}, '"So. the end."\n', "The end. So."),
    "startend:quotation": ({}, '"a\nb"', '"'),
}


@pytest.mark.parametrize("kind", INSTRUCTIONS)
def test_an_ifeval_instruction(kind):
    wants, good, bad = INSTRUCTIONS[kind]
    follows = dagjudge.load("ifeval/rules.dag")["follows"].bind(id=kind, wants=wants)
    assert [follows.measure(output=output).score for output in (good, bad)] == [1, 0]


def test_ifeval(script):
    def row(output, strict, *kinds):
        instructions = [{"id": kind, "kwargs": {}} for kind in kinds]
        metadata = {"instructions": instructions, "reference": {"strict": strict}}
        return {"output": output, "metadata": metadata}

    rows = [
        row("a, b", [True, False], "change_case:english_lowercase", "punctuation:no_comma"),
        row("a b", [False], "punctuation:no_comma"),
        row("A", [True], "change_case:english_capital"),
        row("a", [True], "no_such:kind"),
    ]
    assert script("ifeval/agreement.py", rows)[-1] == (
        "Types: 1; agrees on 1 of 2 instructions; left out: 2; cases in error: 1"
    )


def test_llmbar(script):
    one, two = "output_1", "output_2"
    rows = [
        {
            "input": f"Count to {number}.",
            "contestants": {one: "1 2", two: "2 1"},
            "metadata": {
                "human": {"winner": one},
                "recorded": {"Old": {"original": original, "swapped": swapped}},
            },
        }
        for number, (original, swapped) in enumerate(
            [(one, one), (one, one), (two, two), (one, two), (two, one), (one, None)]
        )
    ]
    assert script("llmbar/replay.py", rows, "Old") == ["Old: 2 right, 1 wrong, 2 ties, 1 errors"]
