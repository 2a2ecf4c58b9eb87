import random
import re
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest

import dagjudge
from dagjudge.compiler.library import STANDARD, STANDARD_FOLDER, read_source
from dagjudge.errors import DagjudgeError
from dagjudge.language.parser import tokenize
from dagjudge.language.source import Source
from dagjudge.tools.editing import edits
from dagjudge.tools.editing.edits import At
from dagjudge.tools.editing.forms import form_of
from dagjudge.tools.editing.project import Project
from dagjudge.tools.editing.symbols import tree_of
from dagjudge.tools.studio.operations import Operation, apply, mended, new_errors

RULES = Source(
    "rules.dag",
    """\
# The policy.
metric m {
  # No cards.
  check card: contains(output, "4111") {  # cheap
    yes -> verdict 0 "A card."  # at once
    no -> kind
  }

  binary kind: "Is it kind?" { sees output }
}
""",
)
M = ["metric m"]
CARD, KIND = [*M, "node card"], [*M, "node kind"]


def do(source, *operation):
    source = Source("rules.dag", source) if isinstance(source, str) else source
    return apply(Operation(*operation), source, Project())[0]


def put(source, at, name, text):
    return do(source, "set", at, text, name)


def changed(edited, source=RULES):
    """The lines that went and those that came."""
    old, new = Counter(source.text.split("\n")), Counter(edited.text.split("\n"))
    return list((old - new).elements()), list((new - old).elements())


def test_a_setting_is_added_changed_and_removed():
    added = put(RULES, M, "threshold", "0.7")
    assert "metric m {\n  threshold 0.7\n\n  # No cards." in added.text
    again = put(added, M, "threshold", "0.8")
    assert changed(again, added) == (["  threshold 0.7"], ["  threshold 0.8"])
    assert put(again, M, "threshold", "") == RULES


def test_a_block_opens_and_closes_as_it_is_needed():
    added = put(RULES, KIND, "votes", "3")
    assert '"Is it kind?" {\n    sees output\n    votes 3\n  }\n' in added.text
    assert '"Is it kind?"\n}' in do(RULES, "remove", [*KIND, "sees output"]).text
    labelled = put(RULES, [*CARD, "branch yes"], "label", "leak")
    assert changed(labelled)[1] == ['    yes -> verdict 0 "A card." { label "leak" }  # at once']
    assert put(labelled, [*CARD, "branch yes"], "label", "") == RULES


def test_a_line_with_no_name_is_found_wherever_it_has_moved():
    source = do(do(RULES, "add", KIND, 'step "a"'), "add", KIND, 'step "b"')
    first, second = form_of(source, Project()).parts[0].parts[1].parts[1:]
    source = do(source, "remove", [*KIND, f"setting {first.name}"])
    assert (
        '    sees output\n    step "c"\n'
        in put(source, [*KIND, f"setting {second.name}"], "step", "c").text
    )
    with pytest.raises(DagjudgeError, match="no longer in the file"):
        do(source, "remove", [*KIND, f"setting {first.name}"])


def test_an_example_holds_its_values_as_text():
    edited = edits.add_example(
        RULES, At("m", "kind"), False, "Rude.", {"output": 'Go "${away}"\n}'}
    )
    assert '    example no "Rude.",\n      output = "Go \\"\\${away}\\"\\n}"\n' in edited.text


def test_imports_values_and_parameters_come_and_go():
    source = RULES
    for at, text, sort in [
        ([], "let a = 1", ""),
        ([], 'import "x.dag" as x', ""),
        (M, "let b = 2", ""),
    ]:
        source = do(source, "add", at, text, sort)
    source = put(do(source, "add", M, "n", "parameter"), [*M, "parameter n"], "default", "[1]")
    source = put(do(source, "add", M, "k = 2", "parameter"), ["let a"], "value", "3")
    assert source.text.startswith(
        'import "x.dag" as x\n\nlet a = 3\n\n'
        "# The policy.\nmetric m(n = [1], k = 2) {\n  let b = 2\n\n"
    )
    for at in (["import x"], ["let a"], [*M, "let b"], [*M, "parameter n"], [*M, "parameter k"]):
        source = do(source, "remove", at)
    assert source == RULES


@pytest.mark.parametrize("value", [None, True, -1.5, 1e-9, "a\t${b}", [{"k": ["x" * 90, 2]}, {}]])
def test_a_literal_has_its_value(value):
    rules = f"metric m {{ check c: [{edits.literal(value)}] == metadata.values }}"
    assert dagjudge.compile(rules)["m"].measure(metadata={"values": [value]}).passed


def test_inserting_a_node_and_deleting_it_are_opposites():
    node = "check short: count(output) < 9 {\n  yes -> verdict 1\n  no -> verdict 0\n}"
    inserted = do(RULES, "insert", [*CARD, "branch no"], node, "yes")
    assert "    no -> short\n" in inserted.text
    assert "    yes -> kind\n    no -> verdict 0\n" in inserted.text
    assert do(inserted, "remove", [*M, "node short"]) == RULES
    first = do(RULES, "insert", CARD, node, "yes")
    assert "  }\n\n  # No cards.\n  check card" in first.text
    assert do(first, "remove", [*M, "node short"]) == RULES


def test_a_deleted_nodes_comments_describe_no_other_node():
    assert (
        "  # No cards.\n  # cheap\n  # at once\n\n  binary kind" in do(RULES, "remove", CARD).text
    )


def test_a_branch_to_a_deleted_node_gives_no_score():
    metric = dagjudge.compile(do(RULES, "remove", KIND).text)["m"]
    assert metric.measure(output="Hello").status == "skipped"


@pytest.mark.parametrize(
    "reader", ["verdict total: output", "let total = output; verdict v: total"]
)
def test_a_node_that_is_read_is_not_deleted(reader):
    with pytest.raises(DagjudgeError, match="`total` reads `output`"):
        do(f"metric m {{\n  {reader}\n  check output: 1\n}}", "remove", [*M, "node output"])


def test_a_comment_is_replaced_and_stays_a_comment():
    edited = put(RULES, CARD, "comment", "Never\nmetric x {")
    assert changed(edited) == (["  # No cards."], ["  # Never", "  # metric x {"])


LAID_OUT = """metric m {
  ## Two points:
  #   - one
  #
  #   - two
  qag q: QQQ
    Is it "kind"?
      And short?
  QQQ {  # why
    each x in [
      1,  # first
      2
    ]
    sees input,  # asked
      output  # said
  }

  check c: (
    true
    or false
  )
}
""".replace("QQQ", '"""')


@pytest.mark.parametrize(
    ("at", "name", "old", "new"),
    [
        (["node q"], "comment", "one", "ONE"),
        (["node q"], "head", "short", "brief"),
        (["node q"], "each", "2", "3"),
        (["node q", "sees output"], "value", "output", "context"),
        (["node c"], "head", "false", "null"),
    ],
)
def test_an_input_changes_only_what_was_typed(at, name, old, new):
    form = form_of(Source("", LAID_OUT), Project()).parts[0]
    for step in at:
        form = next(part for part in form.parts if f"{part.sort} {part.name}" == step)
    edited = put(LAID_OUT, M + at, name, form.text(name).replace(old, new))
    assert edited.text == LAID_OUT.replace(old, new)


@pytest.mark.parametrize("prose", ['"', 'a """ b ""', "a\\n\n\nb\t\\", "${output} \\${x} $"])
def test_prose_comes_back_as_it_was_typed(prose):
    for source, node in ((LAID_OUT, "node q"), (RULES, "node kind")):
        parts = form_of(put(source, [*M, node], "head", prose), Project()).parts[0].parts
        assert next(part for part in parts if f"node {part.name}" == node).text("head") == prose


@pytest.mark.parametrize(
    "text",
    ["", "a b", "a {}", "a # b", "a }\nmetric x { check c: 1", "a, b", 'a "b"', "f(a", "a +"],
)
def test_what_is_not_one_expression_is_refused_in_its_own_terms(text):
    with pytest.raises(DagjudgeError) as refusal:
        put(RULES, CARD, "head", text)
    assert not re.search(r"line \d", str(refusal.value))
    assert "{" in text or not {"{", "}"} & set(str(refusal.value))


def test_a_name_or_branch_is_not_given_twice():
    with pytest.raises(DagjudgeError, match="`kind` already means"):
        put(RULES, CARD, "name", "kind")
    twice = put(RULES, [*CARD, "branch no"], "pattern", "true")
    assert new_errors(RULES, twice, Project())


def test_a_syntax_error_stops_only_its_own_metric():
    broken = Source("", RULES.text + "metric other {\n  check c: = 1\n}\n")
    assert "check card: true" in put(broken, CARD, "head", "true").text
    with pytest.raises(DagjudgeError, match="syntax errors in `other`"):
        put(broken, ["metric other"], "threshold", "1")


TAUGHT = """metric m {
  check any: true { yes -> topic; no -> verdict 0 }
  nonbinary topic: "What?" {
    sees said = output
    example "bill" "Money.", said = "Pay."
    "bill" -> verdict 1
    "other" -> verdict 0
    "none" -> skip
  }
}
test "t" for m { given output = ""; assume topic = "bill"; expect label == "bill" }
"""
TOPIC = [*M, "node topic"]


def test_a_new_name_reaches_the_examples_and_tests():
    assert put(TAUGHT, [*TOPIC, "branch bill"], "option", "pay").text == TAUGHT.replace(
        "bill", "pay"
    )
    assert put(TAUGHT, [*TOPIC, "sees said"], "name", "told").text == TAUGHT.replace("said", "told")


@pytest.mark.parametrize(
    ("operation", "mend"),
    [
        (("remove", TOPIC), 'Remove `assume topic = "bill"`'),
        (("remove", M), 'Remove the test "t"'),
        (("remove", [*TOPIC, "branch bill"]), "Remove the example"),
        (("remove", [*M, "node any", "branch no"]), "Skip the cases"),
        (("add", TOPIC, "lower(input)", "sees"), "Leave the new evidence empty"),
        (("add", M, "check loose: true"), "Start at `any`"),
    ],
)
def test_what_an_operation_breaks_is_mended(operation, mend):
    before = Source("rules.dag", TAUGHT)
    after = do(before, *operation)
    assert new_errors(before, after, Project())
    whole, mends = mended(before, after, Project())
    assert mend in " ".join(mends)
    assert not new_errors(before, whole, Project())


def test_branches_are_labelled_as_the_compiler_labels_them():
    for definition in STANDARD.values():
        for node in definition.nodes.values():
            for branch in node.routing.everything():
                assert edits.branch_label(branch.written, definition.source) == branch.text


# Random edits

FILES = [*Path(__file__).parents[2].glob("examples/*/*.dag"), *STANDARD_FOLDER.glob("*.dag")]
NEW = 'binary new_{}: "New?" {{\n  sees output\n  yes -> verdict 1\n  no -> verdict 0\n}}'


def comments(source):
    return Counter(token.text for token in tokenize(source.text) if token.kind == "COMMENT")


def commented(source, rng):
    """With more comments, at the ends of lines and between them."""
    text = ""
    for number, token in enumerate(tokenize(source.text)):
        if token.text == "\n" and rng.random() < 0.3:
            text += rng.choice(["  # end {}", "\n# line {}"]).format(number)
        text += token.text
    return Source(source.name, text)


def everything(form, at=()):
    for part in form.parts:
        yield (own := (*at, f"{part.sort} {part.name}")), part
        yield from everything(part, own)


def inputs(source):
    forms = everything(form_of(source, Project()))
    return {(at, name): form.text(name) for at, form in forms for name in form.inputs}


def random_operation(source, rng, number):
    at, form = rng.choice(
        [pair for pair in everything(form_of(source, Project())) if pair[1].inputs]
    )
    at, new = [*at], NEW.format(number)
    choices = [("remove", at)]
    for name, own in form.inputs.items():
        if name not in ("name", "comment", "option", "pattern", "target") and "#" not in own.text:
            choices.append(("set", at, "Why # not?" if own.is_prose else "[\n1,\n2\n]", name))
    if form.sort == "node":
        choices += [("add", at, f'"option {number}" -> verdict 1'), ("add", at, "input", "sees")]
        choices += [("insert", at, new, "yes"), ("add", at[:1], new)]
    if form.sort == "branch":
        choices += [("insert", at, new, "no"), ("set", at, 'skip "No."', "target")]
    return Operation(*rng.choice(choices))


@pytest.mark.parametrize("seed", [0, pytest.param(1, marks=pytest.mark.slow)])
def test_random_operations_parse_keep_comments_and_touch_only_their_thing(seed):
    rng, done = random.Random(seed), 0
    for path in sorted(FILES)[:: 1 if seed else 8]:
        source = read_source(path)
        source = commented(source, rng) if rng.random() < 0.6 else source
        for number in range(6 if seed else 4):
            if not inputs(source):
                break
            operation = random_operation(source, rng, number)
            with suppress(DagjudgeError):  # What is read cannot go, and a list is no `each`.
                edited, _ = apply(operation, source, Project())
                assert not tree_of(edited).gaps
                assert comments(edited) == comments(source)
                before, after = inputs(source), inputs(edited)
                # A node that comes or goes changes what led to it.
                wiring = () if operation.do == "set" else ("target", "start", "report")
                for at, name in before.keys() & after.keys():
                    is_same = before[at, name].split() == after[at, name].split()
                    is_own = at[: len(operation.at)] == tuple(operation.at)
                    assert is_same or is_own or name in wiring, (
                        path,
                        operation,
                    )
                source, done = edited, done + 1
    assert done > 20
