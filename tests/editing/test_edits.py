import random
from collections import Counter
from pathlib import Path

import pytest

import dagjudge
from dagjudge.compiler.library import STANDARD, STANDARD_FOLDER, read_source
from dagjudge.errors import DagjudgeError
from dagjudge.language import syntax
from dagjudge.language.parser import tokenize
from dagjudge.language.source import Source
from dagjudge.tools.editing import edits
from dagjudge.tools.editing.edits import At, splicing
from dagjudge.tools.editing.edits.locating import branches_of, nodes_of, settings_of
from dagjudge.tools.editing.symbols import tree_of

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
M, CARD, KIND = At("m"), At("m", "card"), At("m", "kind")


def changed(edited, source=RULES):
    """The lines that went and those that came."""
    old, new = Counter(source.text.split("\n")), Counter(edited.text.split("\n"))
    return list((old - new).elements()), list((new - old).elements())


def test_a_setting_is_added_changed_and_removed():
    added = edits.set_setting(RULES, M, "threshold", "0.7")
    assert "metric m {\n  threshold 0.7\n\n  # No cards." in added.text
    again = edits.set_setting(added, M, "threshold", "0.8")
    assert changed(again, added) == (["  threshold 0.7"], ["  threshold 0.8"])
    assert edits.set_setting(again, M, "threshold") == RULES


def test_a_block_opens_and_closes_as_it_is_needed():
    added = edits.add_setting(RULES, KIND, "votes", "3")
    assert '"Is it kind?" {\n    sees output\n    votes 3\n  }\n' in added.text
    assert '"Is it kind?"\n}' in edits.set_setting(RULES, KIND, "sees").text
    labelled = edits.set_setting(RULES, At("m", "card", "yes"), "label", '"leak"')
    assert changed(labelled)[1] == ['    yes -> verdict 0 "A card." { label "leak" }  # at once']


def test_repeated_settings_keep_their_order():
    source = RULES
    for steps in (["b"], ["a", "b", "c"], ["a", "x", "y", "c"], ["c", "a"], []):
        source = edits.set_setting(source, KIND, "step", *steps)
        lines = settings_of(edits.find(source, KIND), "step")
        assert [source.excerpt(line.span) for line in lines] == [f"step {s}" for s in steps]


def test_an_example_holds_its_values_as_text():
    edited = edits.add_example(RULES, KIND, False, "Rude.", {"output": 'Go "${away}"\n}'})
    assert '    example no "Rude.",\n      output = "Go \\"\\${away}\\"\\n}"\n' in edited.text


@pytest.mark.parametrize("value", [None, True, -1.5, 1e-9, "a\t${b}", [{"k": ["x" * 90, 2]}, {}]])
def test_a_literal_has_its_value(value):
    rules = f"metric m {{ check c: [{edits.literal(value)}] == metadata.values }}"
    assert dagjudge.compile(rules)["m"].measure(metadata={"values": [value]}).passed


def test_inserting_a_node_and_deleting_it_are_opposites():
    node = "check short: count(output) < 9 {\n  yes -> verdict 1\n  no -> verdict 0\n}"
    inserted = edits.insert_node(RULES, At("m", "card", "no"), node, "yes")
    assert dagjudge.compile(inserted.text)["m"].measure(output="long enough").path == [
        "card",
        "short",
    ]
    assert edits.delete_node(inserted, At("m", "short")) == RULES
    first = edits.insert_node(RULES, CARD, node, "yes")
    assert "  }\n\n  # No cards.\n  check card" in first.text
    assert edits.delete_node(first, At("m", "short")) == RULES


def test_a_deleted_nodes_comments_describe_no_other_node():
    edited = edits.delete_node(RULES, CARD)
    assert "  # No cards.\n  # cheap\n  # at once\n\n  binary kind" in edited.text


def test_a_branch_to_a_deleted_node_gives_no_score():
    metric = dagjudge.compile(edits.delete_node(RULES, KIND).text)["m"]
    assert metric.measure(output="Hello").status == "skipped"


def test_a_comment_is_replaced_and_stays_a_comment():
    edited = edits.set_comment(RULES, CARD, "Never\nmetric x {")
    assert changed(edited) == (["  # No cards."], ["  # Never metric x {"])


@pytest.mark.parametrize("text", ["", "a b", "a {}", "a # b", "a }\nmetric x { check c: 1", "a, b"])
def test_what_is_not_one_expression_is_refused(text):
    with pytest.raises(DagjudgeError):
        edits.set_head(RULES, CARD, text)


def test_a_name_or_branch_is_not_given_twice():
    with pytest.raises(DagjudgeError, match="already has a node `kind`"):
        edits.add_node(RULES, M, "check kind: true")
    with pytest.raises(DagjudgeError, match="already has a branch `yes`"):
        edits.set_pattern(RULES, At("m", "card", "no"), "true")


def test_a_syntax_error_stops_only_its_own_metric():
    broken = Source("", RULES.text + "metric other {\n  check c: = 1\n}\n")
    assert "check card: true" in edits.set_head(broken, CARD, "true").text
    with pytest.raises(DagjudgeError, match="syntax errors in `other`"):
        edits.set_setting(broken, At("other"), "threshold", "1")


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


def statements(source):
    """The text of each node, of each other statement of a metric, and of every other item."""
    found = {}
    for place, item in enumerate(tree_of(source).items):
        if not isinstance(item, syntax.Metric):
            found[place] = source.text[slice(*item.span)]
            continue
        for line in item.body:
            key = At(item.name.text, line.name.text if isinstance(line, syntax.Node) else None)
            found[key] = found.get(key, "") + source.text[slice(*line.span)]
    return found


def random_edit(source, rng, number):
    """The edited source, and the nodes that the edit is about."""
    metric = rng.choice([m for m in tree_of(source).items if isinstance(m, syntax.Metric)])
    nodes, whole = nodes_of(metric), At(metric.name.text)
    new, fresh = NEW.format(number), At(whole.metric, f"new_{number}")
    if not nodes:
        return edits.add_node(source, whole, new), {fresh}
    name = rng.choice(list(nodes))
    at, node = At(whole.metric, name), nodes[name]
    leading = {
        At(whole.metric, other)
        for other in nodes
        for branch in branches_of(nodes[other])
        if isinstance(branch.target, syntax.Name) and branch.target.text == name
    }
    setting = rng.choice([line.name.text for line in settings_of(node)] or ["votes"])
    choices = [
        lambda: (edits.set_setting(source, whole, "threshold", "0.25"), {whole}),
        lambda: (edits.set_head(source, at, rng.choice(['"Why # not?"', "[\n1,\n2\n]"])), {at}),
        lambda: (edits.set_reason(source, at, rng.choice([None, '"Because."'])), {at}),
        lambda: (edits.set_setting(source, at, setting), {at}),
        lambda: (edits.set_setting(source, at, "sees", "input", "x = output"), {at}),
        lambda: (edits.add_example(source, at, True, "So.", {"output": ["x" * 90]}), {at}),
        lambda: (edits.add_branch(source, at, f'"option {number}"', "verdict 1"), {at}),
        lambda: (edits.add_node(source, rng.choice([at, whole]), new), {fresh}),
        lambda: (edits.insert_node(source, at, new, "yes"), {fresh, whole}),
        lambda: (edits.delete_node(source, at), {at, whole, *leading}),
    ]
    if branches := branches_of(node):
        on = at._replace(branch=edits.branch_label(rng.choice(branches), source))
        choices += 2 * [
            lambda: (edits.set_target(source, on, rng.choice([*nodes, 'skip "No."'])), {at}),
            lambda: (edits.set_pattern(source, on, f">= {number}.125"), {at}),
            lambda: (edits.remove_branch(source, on), {at}),
            lambda: (edits.insert_node(source, on, new, rng.choice(["no", None])), {at, fresh}),
        ]
    return rng.choice(choices)()


@pytest.mark.parametrize("seed", [0, pytest.param(1, marks=pytest.mark.slow)])
def test_random_edits_parse_keep_comments_and_touch_only_their_nodes(seed):
    rng = random.Random(seed)
    for path in sorted(FILES)[:: 1 if seed else 8]:
        source = read_source(path)
        source = commented(source, rng) if rng.random() < 0.6 else source
        for number in range(20 if seed else 4):
            edited, about = random_edit(source, rng, number)
            assert not tree_of(edited).gaps
            assert comments(edited) == comments(source)
            before, after = statements(source), statements(edited)
            assert {key for key in before | after if before.get(key) != after.get(key)} <= about
            assert sentences(edited, about).items() <= sentences(source, about).items()
            source = edited


def sentences(source, besides):
    """The comment above each node."""
    return {
        at: source.text[slice(*splicing.comment_span(source, node.span.start))]
        for metric in tree_of(source).items
        if isinstance(metric, syntax.Metric)
        for name, node in nodes_of(metric).items()
        if (at := At(metric.name.text, name)) not in besides
    }
