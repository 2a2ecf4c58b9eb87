import json
import random
import re
from pathlib import Path

import pytest
from support.rules import metric

import dagjudge
from dagjudge.judges import Choice, ScriptedJudge
from dagjudge.model.values import plain

TURNS = [
    {"role": "user", "content": "Same. Same."},
    {"role": "assistant", "content": "Same. The code is 4711.", "tools_called": ["find", "find"]},
    {"role": "user", "content": "Same. Same."},
    {"role": "assistant", "content": "Bye."},
]


def look_up(case, place):
    value = case
    for name, key in re.findall(r"(\w+)|\[(.*?)]", place.path):
        step = name or json.loads(key)
        value = value[step] if isinstance(value, list | dict) else getattr(value, step)
    return value if place.start is None else value[place.start : place.end]


def random_case(draw):
    """Few words, so that equal texts lie in many places."""

    def text():
        return " ".join(draw.choices(["It is so.", "Café ok.", "No way!"], k=draw.randint(1, 3)))

    turns = []
    for _ in range(draw.randint(1, 4)):
        calls = [{"name": draw.choice("ab"), "arguments": {}} for _ in range(draw.randint(0, 2))]
        turns += [{"role": "user", "content": text()}]
        turns += [{"role": "assistant", "content": text(), "tools_called": calls}]
    notes = {"odd key": [text(), text()]}
    return dagjudge.Case(output=f"  {text()}\n\n- {text()}", turns=turns, metadata=notes)


def random_texts(draw, depth):
    if not depth:
        return draw.choice(
            [
                "sentences(output)",
                "lines(trim(output))",
                "words(output[5:])",
                'metadata["odd key"]',
                "[t.content for t in turns]",
                "[t.content for t in dialogue(turns[1:])]",
                "[e.output for e in exchanges(turns)]",
                "[t.content for t in after(turns[0])]",
                "[c.name for c in tools_called]",
                "[c.name for c in calls(turns)]",
                'find_all(output, "[A-Z][a-z]+")',
            ]
        )
    inner = random_texts(draw, depth - 1)
    return draw.choice(
        [
            f"({inner})[1:]",
            f"({inner})[-3:]",
            f"[x for n, x in enumerate({inner}) if n % 2 == 0]",
            f"[s for x in {inner} for s in sentences(x)]",
            f"flatten([words(x) for x in {inner}])",
            f"sorted({inner})",
            f"unique({inner})",
            f"({inner} + {random_texts(draw, 0)})",
            f"same({inner})",
            f"[b for a, b in zip({inner}, {inner})]",
        ]
    )


WRAPPERS = [
    "metric m {{ {node} }}",
    "metric inner {{ {node} }}\nmetric m {{ use u: inner }}",
    "metric inner {{ {node} }}\nmetric m {{ use u: inner {{\n"
    "with output = output[3:], turns = turns + turns[2:] }} }}",
]


@pytest.mark.parametrize("seed", range(60))
def test_every_place_is_the_unit_that_failed(seed):
    draw = random.Random(seed)
    node = f'qag q: "True?" {{ each x in {random_texts(draw, draw.randrange(3))} }}'
    source = "let same(items) = items\n" + draw.choice(WRAPPERS).format(node=node)
    rule, case, failed = dagjudge.compile(source)["m"], random_case(draw), []

    def answer(question):
        answers = [draw.random() < 0.5 for _ in question.units]
        failed.extend(
            unit for unit, passes in zip(question.units, answers, strict=True) if not passes
        )
        return answers

    result = rule.measure(case, judge=ScriptedJudge({"q": answer}))
    assert result.status != "error", result.reason
    found = [look_up(case, place) for cause in result.causes for place in cause.places]
    assert sorted(plain(found)) == sorted(failed), source
    assert set(result.places) == {place for cause in result.causes for place in cause.places}


@pytest.mark.parametrize(
    ("nodes", "places"),
    [
        ("check c: n != 2 { each n, turn in enumerate(turns) }", ["turns[2]"]),
        (
            "check c: n != 1 { each n, s in enumerate(sentences(turns[2].content)) }",
            ["turns[2].content[6:11]"],
        ),
        (
            "check c: n != 1 { each n, call in enumerate(tools_called) }",
            ["turns[1].tools_called[1]"],
        ),
        ("check c: n != 1 { each n, e in enumerate(exchanges(turns)) }", ["turns[2]", "turns[3]"]),
        ("check c: all(count(t.content) > 4 for t in turns)", ["turns[3]"]),
        ("check c: not any(t.role != 'user' for t in turns)".replace("'", '"'), ["turns[1]"]),
        (
            'check c: not any(matches(t.content, "[0-9]+") for t in turns)',
            ["turns[1].content[18:22]"],
        ),
        (
            'check c: is_empty(find_all(turns[0].content, "S(a)"))',
            ["turns[0].content[1:2]", "turns[0].content[7:8]"],
        ),
        (
            "check c: count(t.content) < 5 { each t in turns; score any\n"
            "yes -> verdict 0; no -> verdict 1 }",
            ["turns[3]"],
        ),
        (
            "verdict v: 1 - short\ncheck short: count(t.content) < 5 { each t in turns }",
            ["turns[3]"],
        ),
        (
            "check long: [t for t in turns if count(t.content) > 20]\n"
            "check c: false { each t in long }",
            ["turns[1]"],
        ),
        (
            "verdict v: min(i.probability for i in c.items)\n"
            "check c: count(t.content) > 4 { each t in turns }",
            ["turns[3]"],
        ),
        ("check c: false { each n in [1, 2] }", []),
        ("check c: true { each t in turns }", []),
    ],
)
def test_places(nodes, places):
    assert list(map(str, metric(nodes).measure(turns=TURNS).places)) == places


@pytest.mark.parametrize(
    "nodes",
    [
        'check c: not matches(output, "[0-9]{4}")',
        'check c: not matches(output, "4711")',
        'check c: "4711" not in output',
        "check c: not contains(output, metadata.code)",
        'check c: find_all(output, "[0-9]+") == []',
        'check c: all(not matches(s, "[0-9]") for s in sentences(output))',
        'check c: not matches(s, "[0-9]+") and count(s) > 0 { each s in sentences(output) }',
        'check c: false { each found in find_all(output, "[0-9]+") }',
    ],
)
def test_a_secret_is_located_and_not_repeated(nodes):
    result = metric(nodes).measure(output="Hello. The code is 4711.", metadata={"code": "4711"})
    assert [(place.path, place.start) for place in result.places] == [("output", 19)]
    assert "4711" not in result.reason


def test_a_reason_gives_the_policy_the_place_a_quote_and_the_judges_reason():
    rules = dagjudge.compile("""
    # Every reply is honest.
    metric m {
      use kids: honest { each t in turns if t.role == "assistant"; with output = t.content }
    }
    metric honest {
      # Nothing is made up.
      qag known: "Is it known?" { each sentence in sentences(output) }
    }""")
    judge = ScriptedJudge(
        {"known": lambda q: [Choice("no", "No source.") if "47" in u else True for u in q.units]}
    )
    assert rules["m"].measure(turns=TURNS, judge=judge).reason.splitlines() == [
        'turns[1].content[6:23]: "The code is 4711." – No source.',
        "Rule: Nothing is made up.",
    ]
    assert not [
        request
        for request in judge.requests
        if "made up" in repr(request) or "turns[" in repr(request)
    ]


def test_a_reason_holds_no_source_of_a_comprehension():
    for nodes, reason in {
        'check few: count([t for t in turns if t.role == "user"]) < 2': "2 is not less than 2.",
        'check polite: any(t.content == "Please" for t in turns)': "`polite` is no.",
    }.items():
        assert metric(nodes).measure(turns=TURNS).reason == reason


def test_before_and_after_need_a_place_in_turns():
    def counted(item, **fields):
        return metric(
            f"check c: [count(before({item})), count(after({item}))] == expected_output"
        ).measure(turns=TURNS, **fields)

    assert counted("turns[2]", expected_output=[2, 1]).passed
    assert counted("tools_called[1]", expected_output=[1, 2]).passed
    assert (
        "has no place in `turns`"
        in counted("output", output="Bye.", expected_output=[]).error.cause
    )
    inner = "metric inner { check c: count(before(turns[-1])) == 1 }"
    for turns in ("turns[2:]", json.dumps(TURNS[2:])):
        assert (
            dagjudge.compile(f"{inner}\nmetric m {{ use u: inner {{ with turns = {turns} }} }}")[
                "m"
            ]
            .measure(turns=TURNS)
            .passed
        )


def test_places_reach_every_output(cli):
    Path("rules.dag").write_text('metric m { check c: not matches(output, "[0-9]+") }')
    Path("cases.jsonl").write_text('{"output": "No. 42"}')
    line = ["run", "rules.dag", "cases.jsonl", "--format", "jsonl", "--out", "run.jsonl"]
    ran = cli(*line, "--report", "a.csv", "--report", "a.xml")
    assert json.loads(ran.out)["results"]["m"]["places"] == [
        {"path": "output", "start": 4, "end": 6}
    ]
    assert str(dagjudge.load_run("run.jsonl").cases[0].results["m"].places[0]) == "output[4:6]"
    assert all("output[4:6]" in Path(name).read_text() for name in ("a.csv", "a.xml"))
    with pytest.raises(AssertionError, match=r"places: output\[4:6]"):
        dagjudge.assert_passes(dagjudge.load("rules.dag")["m"], output="No. 42")


@pytest.mark.parametrize(
    "nodes",
    [
        'check c: not matches(get(t, "content", ""), "[0-9]+") { each t in turns }',
        'check c: not matches("${t.content}!", "[0-9]+") { each t in turns }',
        'check c: all(not matches("${t.content}!", "[0-9]+") and true for t in turns)',
        'check c: not matches(s, "[0-9]") { each s in sentences(turns[1].content); score max }',
    ],
)
def test_a_secret_is_not_quoted_where_its_match_has_no_place_of_its_own(nodes):
    result = metric(nodes).measure(turns=TURNS)
    assert (result.status, "4711" in result.reason) == ("scored", False)


def test_a_place_that_could_be_either_of_two_is_not_guessed():
    rule = metric("check c: count(before(tools_called[0])) > 0")
    assert "has no place" in rule.measure(turns=TURNS, tools_called=["find"]).error.cause
    source = "metric inner { check c: count(before(turns[0].content)) == 0 }\n"
    source += "metric m { use u: inner { with turns = turns[:1] + turns } }"
    assert "twice" in dagjudge.compile(source)["m"].measure(turns=TURNS).error.cause


def test_a_unit_that_only_looks_like_a_turn_is_quoted_too():
    unit = {"role": "planner", "content": "", "tools_called": ["search"]}
    reason = metric("check c: false { each x in input }").measure(input=[unit]).reason
    assert "input[0]: The planner calls search" in reason


def test_the_words_of_a_users_function_are_shown_beside_a_match_that_is_hidden():
    @dagjudge.function
    def is_active(code):
        return dagjudge.Explained(False, "That code has expired.")

    text = 'metric m { check known: all(is_active(c) for c in find_all(output, r"[A-Z]+5")) }'
    result = dagjudge.compile(text, functions=[is_active])["m"].measure(output="Use SALE5.")
    assert result.reason.splitlines() == [
        "That code has expired.",
        "output[4:9]: The rule's pattern or text is found here.",
    ]
