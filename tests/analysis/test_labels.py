import json
from dataclasses import replace

import pytest
from analysis.scored import HOSTILE
from render.policy import refunding

import dagjudge
from dagjudge import Case, DagjudgeError
from dagjudge.analysis import Label, agree, calibrate, compare, compare_variants, output_digest
from dagjudge.analysis.label_matching import LabelSet
from dagjudge.judges import ScriptedJudge

RULES = 'metric kind { binary polite: "Is it polite?" { sees output } }'
OUTPUTS = [f"please {n}" for n in range(20)] + [f"go {n}" for n in range(20)]
LABELS = [Label(f"c{n}", "please" in output) for n, output in enumerate(OUTPUTS)]


def judged(passes=lambda output: "please" in output, outputs=OUTPUTS, rules=RULES, **options):
    def answer(request):
        return (
            {True: 0.9, False: 0.1}
            if passes(request.evidence["output"])
            else {False: 0.9, True: 0.1}
        )

    cases = [{"id": f"c{n}", "input": "Well?", "output": o} for n, o in enumerate(outputs)]
    judge = ScriptedJudge({"polite": answer})
    return dagjudge.evaluate(dagjudge.compile(rules), cases, judge=judge, **options)


def lenient(output):
    return "please" in output or output < "go 16"


def titled(findings, title):
    return next(finding for finding in findings if finding.title == title)


def test_every_disagreement_is_listed_with_its_text():
    labels = [*LABELS[:20], replace(LABELS[20], note="An order."), *LABELS[21:]]
    findings = agree(judged(lenient), labels=labels)
    assert findings[0].rows[0][:2] == ("Accuracy", 0.8)
    rows = titled(findings, "Worst cases").rows
    assert len(rows) == 8
    assert rows[0] == ("c20", 1, "no", "`polite` is yes.", "Well?", "go 0", "An order.")


def test_labels_that_do_not_hold_are_set_aside_and_counted():
    labels = [
        Label("c0", False),
        *LABELS[:2],
        Label("c2", False, digest=output_digest(Case(output="an older one"))),
        Label(
            "c3",
            True,
            metric="Kind",
            drawn="Random.",
            digest=output_digest(Case(output="please 3")),
        ),
        Label("c4", False, metric="other"),
        Label("gone", False),
    ]
    findings = agree(judged(), labels=labels)
    assert findings[0].rows[0][:2] == ("Accuracy", 1)
    assert "3 of 40 cases" in findings[0].note
    assert titled(findings, "Labels").note == (
        "Set aside 4 labels: 1 for another metric, 1 replaced by a later row, "
        "1 of another output, 1 with an id that no case has."
    )


def test_a_hard_case_is_listed_and_stays_out_of_the_estimates():
    findings = agree(judged(), labels=[Label("c0", False, drawn="hard"), *LABELS[1:]])
    assert findings[0].rows[0][:2] == ("Accuracy", 1)
    assert "1 not drawn at random" in findings[0].note
    assert titled(findings, "Worst cases").rows[0][-1] == "(not drawn at random)"


@pytest.mark.parametrize("value", ['"go 0"', "order"])
def test_a_case_that_the_rule_shows_as_an_example_stays_out(value):
    example = f'sees output; example no "An order.", output = {value}'
    taught = judged(rules='let order = "go  0"\n' + RULES.replace("sees output", example))
    assert "39 of 40 cases; left out: 1 used as an example" in agree(taught, labels=LABELS)[0].note
    assert compare(judged(), taught, labels=LABELS).changes[0].pairs == 39


def test_of_tries_that_differ_only_the_one_with_the_digest_is_labelled():
    cases = [{"id": "a", "output": output} for output in ("please", "go")]
    judge = ScriptedJudge({"polite": lambda request: request.evidence["output"] == "please"})
    run = dagjudge.evaluate(dagjudge.compile(RULES), cases, judge=judge)
    with pytest.raises(DagjudgeError, match="without the digest that says which try"):
        agree(run, labels=[Label("a", True)])
    label = Label("a", False, digest=output_digest(Case(output="go")))
    assert agree(run, labels=[label])[0].rows[0][:2] == ("Accuracy", 1)


def test_a_node_is_held_to_its_own_labels():
    labels = [replace(label, node="polite") for label in LABELS]
    [table] = agree(judged(lenient), labels=labels)
    assert table.rows[0][:3] == ("polite", 40, 0.8)
    assert calibrate(judged(), labels=labels)[0].value == 0.9
    assert "Did you mean `polite`" in agree(judged(), labels=[Label("c0", 1, node="polit")])[0].note


def test_more_passes_are_not_better_when_they_are_false():
    old, new = judged(), judged(lenient)
    assert compare(old, new).changes[0].verdict == "better"
    comparison = compare(old, new, labels=LABELS)
    [change] = comparison.changes
    assert (change.measure, change.new, change.verdict) == ("agreement", 0.8, "worse")
    assert {flip.direction for flip in comparison.flips} == {"worse"}
    assert "8 passed and 0 failed by the new" in comparison.notes[-1]
    assert "agrees significantly better" in str(compare(new, old, labels=LABELS))
    assert compare(new, old, labels=LABELS)
    assert compare_variants([old, new, old], labels=LABELS).unbeaten == ["run 1", "run 3"]


def test_a_flip_without_a_label_has_no_direction():
    flips = compare(judged(), judged(lenient), labels=LABELS[:21]).flips
    assert [flip.direction for flip in flips] == ["worse"] + ["unlabelled"] * 7


def test_rules_are_not_compared_on_different_outputs():
    other = judged(outputs=[f"{output}!" for output in OUTPUTS])
    with pytest.raises(DagjudgeError, match="both judged the same output"):
        compare(judged(), other, labels=LABELS)


def test_the_commands_read_a_labels_file(cli, folder):
    outputs = [*OUTPUTS[:20], f"go 0{HOSTILE}", *OUTPUTS[21:]]
    judged(outputs=outputs, out="old.jsonl")
    judged(lenient, outputs, out="new.jsonl")
    rows = "".join(f"{label.id};{'Good' if label.label else 'Bad'}\n" for label in LABELS)
    (folder / "labels.csv").write_text(f"ID;Label\n{rows}")
    labels = ["--labels", "labels.csv", "--positive", "good"]
    shown = cli("agree", "new.jsonl", *labels).out
    assert "c20: judge 1.000, label no" in shown
    assert "\x1b" not in shown
    assert cli("compare", "old.jsonl", "new.jsonl", *labels).status == 1
    assert cli("compare", "new.jsonl", "old.jsonl", *labels).status == 0
    assert cli("calibrate", "old.jsonl", *labels).status == 0
    ran = cli(
        "report", "new.jsonl", *labels[:2], "-e", 'roc(positive = "good")', "--format", "json"
    )
    assert json.loads(ran.out)["findings"][1]["value"] == pytest.approx(0.8)
    assert "either as a field" in cli("agree", "new.jsonl").err


def matched(cases, labels):
    run = dagjudge.evaluate(dagjudge.compile("metric any { check yes_: true }"), cases)
    return LabelSet.of(labels).match(run, "any").column().values


def test_labels_of_rows_without_ids_follow_their_cases():
    rows = [Case(input=question, output="Yes.") for question in "abca"]
    labels = [Label(str(n), n, digest=output_digest(row)) for n, row in enumerate(rows, 1)]
    assert matched(rows, labels) == {0: 1, 1: 2, 2: 3, 3: 4}
    moved = [Case(input="new", output="Yes."), *rows]
    assert matched(moved, labels) == {1: 1, 2: 2, 3: 3, 4: 4}
    taken_back = Label("3", None, digest=output_digest(rows[1]))
    assert matched(moved, [*labels, taken_back]) == {1: 1, 3: 3, 4: 4}
    assert matched(moved[:1], labels) == {}


def test_a_case_with_an_id_keeps_its_label_when_its_question_is_edited():
    label = Label("a", "yes", digest=output_digest(Case(input="Wel?", output="Hi")))
    assert matched([Case(id="a", input="Well?", output="Hi")], [label]) == {0: "yes"}


def test_digests_of_version_1_still_match():
    call = {"id": "c1", "type": "function", "function": {"name": "find", "arguments": '{"id": 1}'}}
    turns = [
        {"role": "user", "content": "Hi"},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c1", "content": "ok"},
        {"role": "assistant", "content": "Done."},
    ]
    calls = [{"name": "find", "arguments": {"id": 1}, "output": "ok"}]
    stored = {
        "v1-287be24989d1": Case(output="Hi"),
        "v1-4697feae4a23": Case(output={"a": [1.5, None]}, tools_called=calls),
        "v1-6862a5f6d7a5": Case(turns=turns),
        "v1-c8e139ec5825": Case(contestants={"a": "x", "b": "y"}),
    }
    labels = [Label(str(n), "yes", digest=digest) for n, digest in enumerate(stored, 1)]
    assert len(matched(list(stored.values()), labels)) == 4
    assert matched([Case(output="Hi!")], labels) == {}


def test_a_nodes_label_is_held_to_every_call():
    run = refunding([(500, "EUR"), (5, "EUR")], [(500, "EUR"), (5, "EUR")])
    labels = [Label("1", "no", node="small"), Label("2", ["no", "yes"], node="small")]
    [table] = agree(run, labels=labels, metric="refunds")
    assert table.rows[0][:3] == ("small", 3, 1)
