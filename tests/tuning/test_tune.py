import json
from pathlib import Path

import pytest
from render.policy import POLICY, refunding
from support.planted import NOTE, RULES, data, judge, tuned

import dagjudge
from dagjudge import DagjudgeError
from dagjudge.judges import ScriptedJudge, TransientError
from dagjudge.model.media import Media
from dagjudge.tools.tuning import tune
from dagjudge.tools.tuning.fitting import knobs_of
from dagjudge.tools.tuning.holdout import is_held_back

GRADED = "# Good enough.\nmetric reply {\n  verdict grade: output\n}\n"


def graded(size=80, good=lambda score: score >= 0.8):
    cases = [{"id": f"c{n}", "output": n / size} for n in range(size)]
    return cases, [{"id": case["id"], "label": good(case["output"])} for case in cases]


def test_a_bad_weight_is_mended_without_a_request_beyond_the_first_scoring():
    proposal = tuned("weight", 0, 70, judge=judge(can_write=False))
    definition = dagjudge.compile(proposal.text)["reply"]._rule.definition
    [weights] = knobs_of(definition.written)
    assert weights.values == pytest.approx((0.8, 0.2), abs=0.11)
    assert proposal.requests == 2 * 70


def test_a_bad_bound_is_mended_although_it_kept_cases_from_the_judge():
    proposal = tuned("bound", 0)
    assert proposal.blame[0].node == "short"
    [change] = proposal.changes
    assert 130 <= int(change.removeprefix("Change a bound in `short` from 30 to ")[:-1]) <= 170


def test_a_bad_question_is_reworded_from_the_notes_and_comments_stay():
    proposal = tuned("question", 0)
    assert proposal.blame[0].node == "solves"
    assert proposal.text == RULES["question"].replace(
        "Is it on topic?", "Does it solve the problem?"
    )
    assert proposal.after.wrong < proposal.before.wrong / 2


def test_mistakes_become_examples_and_then_count_no_more():
    proposal = tuned("question", 0, judge=judge(can_write=False, uses_examples=True))
    assert proposal.text.count(f'example no "{NOTE}"') == proposal.text.count("example yes") == 2
    again = tune(
        dagjudge.compile(proposal.text), *data("question", 0), judge=judge(uses_examples=True)
    )
    assert (again.chosen_on, again.before) == (proposal.chosen_on - 4, proposal.after)


def test_an_example_of_a_unit_names_the_one_that_was_wrong():
    text = """metric m {
      qag true_to: "Is it true?" { each claim in output; sees input, plan = null; score min }
    }"""
    cases = [
        {"id": n, "input": n, "output": ["fine", "odd" if n % 2 else "bad"]} for n in range(60)
    ]
    labels = [{"id": n, "label": n % 2} for n in range(60)]
    known = {"fine": True, "bad": False}
    script = {"true_to": lambda q: [known.get(unit, bool(q.examples)) for unit in q.units]}
    proposal = tune(dagjudge.compile(text), cases, labels, judge=ScriptedJudge(script))
    assert 'claim = "odd"' in proposal.text
    assert proposal.after.wrong == 0


def test_the_weights_of_units_are_fitted():
    text = "metric m { check met: c.ok { each c in output; weight 1 if c.major else 4 } }"
    answers = [(n % 2 == 0, n % 4 < 2) for n in range(40)]
    cases = [{"output": [{"major": True, "ok": a}, {"major": False, "ok": b}]} for a, b in answers]
    labels = [{"id": n, "label": major} for n, (major, _) in enumerate(answers, 1)]
    proposal = tune(dagjudge.compile(text), cases, labels)
    assert (len(proposal.changes), proposal.after.wrong) == (1, 0)


def test_nothing_that_is_held_back_reaches_the_writer():
    writer = judge()
    assert tuned("question", 0, judge=judge(can_write=False), writer=writer)
    shown = [
        one
        for r in writer.requests
        for part in ("mistakes", "successes")
        for one in r.evidence[part]
    ]
    numbers = [json.loads(one["seen"]["output"])["n"] for one in shown]
    assert numbers
    assert not any(is_held_back(f"0-{n}") for n in numbers)


def test_the_choice_does_not_depend_on_the_labels_that_are_held_back():
    cases, labels = graded()
    flipped = [row | {"label": row["label"] != is_held_back(row["id"])} for row in labels]
    rules = dagjudge.compile(GRADED)
    honest, misled = tune(rules, cases, labels), tune(rules, cases, flipped)
    assert misled.after.wrong == misled.after.cases - honest.after.wrong
    assert (bool(honest), bool(misled), misled.diff) == (True, False, "")


def test_a_group_and_a_picked_case_stay_on_one_side():
    cases, labels = graded()
    cases = [case | {"part": n % 20} for n, case in enumerate(cases)]
    held = [part for part in range(20) if is_held_back(str(part))]
    labels[held[0]]["drawn"] = "hard"
    proposal = tune(dagjudge.compile(GRADED), cases, labels, group="part")
    assert proposal.before.cases == 4 * (len(held) - 1)


@pytest.mark.parametrize("group", [None, "pair"])
def test_leaning_to_the_commoner_of_random_labels_is_no_gain(group):
    rules = dagjudge.compile(GRADED.replace("{\n", "{\n  threshold 0.9\n"))
    cases = [case | {"pair": n // 2} for n, case in enumerate(graded(200)[0])]
    labels = [{"id": case["id"], "label": n % 7 > 0} for n, case in enumerate(cases)]
    proposal = tune(rules, cases, labels, group=group)
    assert proposal.after.wrong < proposal.before.wrong / 2
    assert not proposal
    assert "not clearly better than chance" in str(proposal)


@pytest.mark.slow
def test_random_labels_rarely_show_a_gain():
    trials = [(fault, seed) for fault in RULES for seed in range(20)]
    claims = [tuned(*trial, 60, share_of_yes=(0.5, 0.8)[trial[1] % 2]) for trial in trials]
    assert sum(map(bool, claims)) <= 0.05 * len(trials)


def test_the_budget_is_kept_and_leaves_enough_for_the_test():
    tight = tuned("question", 0, max_requests=260)
    first_scoring = tuned("question", 0, judge=judge(can_write=False)).requests
    assert (bool(tight), tight.requests) == (False, first_scoring)
    assert "for lack of budget" in " ".join(tight.notes)
    with pytest.raises(DagjudgeError, match="Not every labelled case could be judged"):
        tuned("question", 0, max_requests=100)


def test_a_writers_text_stays_a_question():
    hostile = 'Does it solve ${input}? " } verdict 1 # \x1b'
    writer = ScriptedJudge({"tune": [hostile]})
    proposal = tuned("question", 0, writer=writer)
    head = dagjudge.compile(proposal.text)["reply"].graph.nodes["solves"]["head"]
    assert head == hostile.replace("\x1b", r"\x1b")


def test_a_nodes_own_labels_settle_the_blame():
    cases, labels = data("question", 0, noise=0)
    labels += [{"id": c["id"], "node": "solves", "label": c["output"]["solves"]} for c in cases]
    rules = dagjudge.compile(RULES["question"])
    [blame] = tune(rules, cases, labels, judge=judge(can_write=False)).blame
    assert (blame.node, blame.alone) == ("solves", blame.mends)


def test_classes_and_users_functions_are_tuned_too():
    text = """metric size(limit = 2) {
      check long: double(output) > limit {
        yes -> verdict null { label "long" }
        no -> verdict null { label "short" }
      }
    }"""
    rules = dagjudge.compile(text, {"double": lambda number: 2 * number})
    cases = [{"id": f"c{n}", "output": n % 20} for n in range(60)]
    labels = [{"id": c["id"], "label": "Long" if c["output"] > 12 else "Short"} for c in cases]
    assert tune(rules, cases, labels).after.wrong == 0


@pytest.mark.parametrize(
    ("body", "found"),
    [
        ("verdict v: 0.5 * output + input * 0.3 + 0.2 * duration", [(0.5, 0.3, 0.2)]),
        ("verdict v: 0.5 * output + input", []),
        (
            "check c: output { >= 0.8 -> verdict 1; > -2 -> verdict 0.5; else -> verdict 0 }",
            [(0.8,), (2,)],
        ),
        ("check c: output[0] == 3 and 4 < count(output)", [(4,)]),
        ("use u: std.max_duration(seconds = 2)", [(2,)]),
        ("let most = 4; check c: count(output) < most and duration < hours(2)", [(4,), (2,)]),
    ],
)
def test_which_numbers_are_fitted(body, found):
    definition = dagjudge.compile(f"metric m {{ {body} }}")["m"]._rule.definition
    assert [knob.values for knob in knobs_of(definition.written)] == found


@pytest.fixture
def files(folder):
    test = 'test "half is enough" for reply { given output = 0.5; expect passed }\n'
    Path("rules.dag").write_text(GRADED + test)
    for name, rows in zip(("cases.jsonl", "labels.jsonl"), graded(), strict=True):
        Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return ["rules.dag", "cases.jsonl", "--labels", "labels.jsonl"]


def test_the_command_writes_only_when_asked(cli, files):
    before = Path("rules.dag").read_text()
    ran = cli("tune", *files)
    assert (ran.status, Path("rules.dag").read_text()) == (0, before)
    assert "+  threshold 0." in ran.out
    assert 'would fail: "half is enough"' in ran.out
    proposed = json.loads(cli("tune", *files, "--write", "--format", "json").out)
    assert Path("rules.dag").read_text() == proposed["text"] != before
    assert cli("tune", *files, "--write").status == 1


def test_a_run_file_gives_the_cases_and_an_edited_file_is_not_replaced(files):
    dagjudge.evaluate("rules.dag", "cases.jsonl", out="run.jsonl")
    proposal = tune("rules.dag", "run.jsonl", "labels.jsonl")
    Path("rules.dag").write_text(GRADED)
    with pytest.raises(DagjudgeError, match="has changed"):
        proposal.write()


def test_too_few_labels_are_said():
    cases, labels = graded()
    assert "a test needs at least 5" in str(tune(dagjudge.compile(GRADED), cases, labels[:4]))


@pytest.mark.parametrize(
    ("labels", "more", "message"),
    [
        ("id,label\nx,yes\n", [], "1 with an id that no case has"),
        ("id,label\nc1,4\nc2,5\n", [], "does not say yes or no"),
        ("id,label\nc1,yes\n", ["-m", "replies"], "Did you mean `reply`"),
        ("id,label\nc1,yes\n", ["--writer", "nobody"], "no judge named `nobody`"),
        ("id,label\nc1,yes\n", ["--group", "nowhere"], "has `nowhere`"),
    ],
)
def test_the_command_refuses_with_a_cause(cli, files, labels, more, message):
    Path("other.csv").write_text(labels)
    ran = cli("tune", *files[:3], "other.csv", *more)
    assert (ran.status, message in ran.err) == (2, True)


def test_an_endpoint_is_asked_within_the_budget_and_only_once(cli, files, endpoint):
    Path("rules.dag").write_text('metric reply { binary good: "Good?" { sees output } }')
    arguments = [*files, "--judge", "openai:m", "--max-requests", "200", "--format", "json"]
    first = json.loads(cli("tune", *arguments).out)
    assert 80 < first["requests"] == len(endpoint.requests) <= 200
    again = json.loads(cli("tune", *arguments, "--offline").out)
    assert (again["requests"], again["verdict"]) == (0, first["verdict"])


def test_a_requirement_is_blamed_and_its_bound_is_fitted():
    amounts = range(10, 610, 10)
    run = refunding(*([(5, "EUR"), (amount, "EUR")] for amount in amounts))
    labels = [{"id": n, "label": amount <= 400} for n, amount in enumerate(amounts, 1)]
    proposal = tune(POLICY, run, labels, metric="refunds")
    assert proposal.blame[0].node == "small"
    assert proposal.changes == ["Change a bound in `small` from 100 to 400."]


def test_cases_that_differ_only_in_an_images_address_get_their_own_replies():
    rules = dagjudge.compile('metric m { binary b: "A cat?" { sees output } }')
    pets = ["cat", "dog"] * 15
    images = [Media.of_url(f"https://example.com/{pet}.png") for pet in pets]
    cases = [{"id": n, "output": image} for n, image in enumerate(images)]
    labels = [{"id": n, "label": pet == "cat"} for n, pet in enumerate(pets)]
    seeing = ScriptedJudge({"b": lambda question: "cat" in question.images[0].url})
    assert tune(rules, cases, labels, judge=seeing, concurrency=1).before.wrong == 0


def test_two_judges_of_one_name_keep_their_own_replies():
    text = 'metric m { binary b: "Good?" { sees output; confidence 0.9; escalate strong } }'
    cases, labels = graded(30, good=lambda score: True)
    unsure, strong = ScriptedJudge({"b": {False: 0.6, True: 0.4}}), ScriptedJudge({"b": True})
    proposal = tune(dagjudge.compile(text), cases, labels, judge=unsure, judges={"strong": strong})
    assert (proposal.before.wrong, len(strong.requests)) == (0, 30)


def test_a_judge_that_answers_no_case_stops_the_tuning(monkeypatch):
    monkeypatch.setattr("dagjudge.judges.sender.LONGEST_WAIT", 0)
    down = ScriptedJudge({"*": TransientError("HTTP 500.")})
    with pytest.raises(DagjudgeError, match="Not every labelled case could be judged"):
        tuned("question", 0, judge=down, concurrency=1)
    assert len(down.requests) < 100
