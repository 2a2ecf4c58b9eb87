import re
import sys
from concurrent.futures import ThreadPoolExecutor
from xml.etree.ElementTree import fromstring

import pytest
from render.pictured import HOSTILE, RULES, hostile_run, support_run

import dagjudge
from dagjudge.model.values import printable
from dagjudge.nodes import KINDS
from dagjudge.render.diagram import Diagram
from dagjudge.render.diagram.scene import look_of, score_colour, wrap
from dagjudge.render.figures import number, percent

SVG = "{http://www.w3.org/2000/svg}"


class Picture:
    def __init__(self, *arguments, **options):
        self.root = fromstring(Diagram(*arguments, **options).svg())
        self.groups = list(self.root.iter(f"{SVG}g"))
        self.nodes = {g.get("data-node"): g for g in self.groups if g.get("data-node")}
        self.branches = {
            (g.get("data-from"), g.get("data-branch")): g for g in self.groups if g.get("data-from")
        }


def words(group):
    return " ".join(text.text or "" for text in group.iter(f"{SVG}text"))


def taken(parts):
    return {name for name, group in parts.items() if "untaken" not in group.get("class")}


def graph_of(rules):
    return next(iter(dagjudge.compile(rules).values())).graph


@pytest.fixture(scope="module")
def graph():
    return graph_of(RULES)


@pytest.fixture(scope="module")
def results():
    return {case.id: case.results["support"] for case in support_run().cases}


def test_every_vertex_and_branch_is_drawn_and_marked(graph):
    picture = Picture(graph)
    assert taken(picture.nodes) == set(graph)
    assert picture.nodes["topic"].get("data-line") == "7"
    assert words(picture.nodes["topic"]) == "NONBINARY topic What is the message about? sees input"
    assert words(picture.nodes["leaks -> yes"]) == '0 A card number. label "leak"'
    assert [words(g) for (node, _), g in picture.branches.items() if node == "topic"].count(
        "billing"
    ) == 1
    assert len(picture.branches) == 6


def test_data_edges_alone_are_dashed(graph):
    edges = [g for g in Picture(graph).groups if g.get("class") == "edge"]
    dashed = [g for g in edges if g.find(f"{SVG}path").get("stroke-dasharray")]
    assert [(g.get("data-reader"), g.get("data-read")) for g in dashed] == [("quality", "grounded")]


def test_kinds_differ_in_look_and_verdicts_take_their_score_s_colour(graph):
    looks = [look_of(kind) for kind in KINDS]
    assert (
        len({look.colour for look in looks})
        == len({(k.shape, k.style) for k in looks})
        == len(looks)
    )
    nodes = Picture(graph).nodes
    assert nodes["leaks -> yes"].get("color") == score_colour(0) != score_colour(1)
    assert nodes["topic -> abuse"].get("color") == score_colour(1)


def test_an_unknown_kind_is_drawn():
    graph = graph_of(RULES)
    graph.nodes["topic"]["kind"] = "oracle"
    assert words(Picture(graph).nodes["topic"]).startswith("ORACLE topic")


def test_a_case_lights_its_path_with_each_answer(graph, results):
    picture = Picture(graph, results["mixed"], expand=True)
    assert taken(picture.nodes) == {"leaks", "topic", "quality", "grounded", "grounded.follows"}
    assert taken(picture.branches) == {("leaks", "no"), ("topic", "shipping")}
    assert words(picture.nodes["topic"]).endswith('→ "shipping" (70% sure)')
    assert words(picture.nodes["grounded.follows"]).endswith("→ 0.333 (yes for 1 of 3)")
    assert "failed · score 0.333" in words(picture.root)


def test_a_computed_verdict_on_a_branch_shows_its_score():
    rules = dagjudge.compile(
        "metric m { check n: count(output) { > 9 -> verdict 1; else -> verdict n.answer / 10 } }"
    )
    leaf = Picture(rules["m"].graph, rules["m"].measure(output="abc")).nodes["n -> else"]
    assert words(leaf).endswith("→ 0.3")
    assert leaf.get("color") == score_colour(0.3)


def test_an_error_is_shown_where_it_began(graph, results):
    nodes = Picture(graph, results["broken"], expand=True).nodes
    assert "error: The case has no" in words(nodes["grounded.follows"])
    assert words(nodes["quality"]).endswith("stopped by an error")


def test_a_run_puts_counts_and_widths_on_branches(graph, results):
    picture = Picture(graph, list(results.values()))
    assert {key[1]: words(group) for key, group in picture.branches.items()} == {
        "yes": "yes 1",
        "no": "no 4",
        "billing": "billing 1",
        "shipping": "shipping 2",
        "chat": "chat 1",
        "abuse": "abuse",
    }
    width = {
        k[1]: float(g.find(f"{SVG}path").get("stroke-width")) for k, g in picture.branches.items()
    }
    assert width["no"] > width["shipping"] > width["billing"] > width["abuse"]
    assert set(graph) - taken(picture.nodes) == {"topic -> abuse"}
    assert words(picture.nodes["grounded"]).endswith("3 cases · mean 0.667 1 error")
    assert words(picture.nodes["quality"]).endswith("1 stopped by another's error")
    assert words(picture.nodes["leaks"]).endswith("5 cases")


def test_each_node_that_erred_is_counted_not_only_the_first():
    metric = dagjudge.compile(
        "metric m { verdict v: a * b\n check a: metadata.a\n check b: metadata.b }"
    )["m"]
    nodes = Picture(metric.graph, [metric.measure(output="x")]).nodes
    assert [words(nodes[name]).endswith("1 error") for name in "abv"] == [True, True, False]


def test_no_results_grey_out_everything(graph):
    assert taken(Picture(graph, []).nodes) == set()


def test_an_expanded_node_points_at_the_line_of_its_use(graph):
    nodes = Picture(graph, expand=True).nodes
    assert set(nodes) - set(graph) == {"grounded.follows", "grounded.follows -> empty"}
    assert nodes["grounded.follows"].get("data-line") == nodes["grounded"].get("data-line")


def test_an_expansion_that_explodes_is_refused():
    levels = [
        f"metric m{n} {{ verdict v: a * b; use a: m{n + 1}; use b: m{n + 1} }}" for n in range(9)
    ]
    graph = graph_of("\n".join([*levels, "metric m9 { verdict v: 1 }"]))
    with pytest.raises(dagjudge.DagjudgeError, match="over 500 nodes"):
        Diagram(graph, expand=True)


@pytest.mark.parametrize("name", sorted(dagjudge.std))
def test_standard_metrics_draw(name):
    graph = dagjudge.std[name].graph
    assert set(Picture(graph, expand=True).nodes) >= set(graph)


def test_hostile_text_stays_text_in_svg():
    (record,) = hostile_run().metrics.values()
    picture = Picture(record.graph)
    assert len(picture.nodes) == len(record.graph)
    for text in map(printable, HOSTILE):
        assert words(picture.branches["pick", text]).replace(" ", "") == text.replace(" ", "")
    tags = {element.tag.removeprefix(SVG) for element in picture.root.iter()}
    assert tags <= {"svg", "g", "title", "text", "path", "polygon", "polyline"}


def test_hostile_text_stays_text_in_mermaid():
    (record,) = hostile_run().metrics.values()
    source = Diagram(record.graph).mermaid()
    labels = [re.sub("</?(b|br|i)>", "", label) for label in re.findall('"(.*?)"', source)]
    assert not re.search(r"[<>&`*$%:\[\]{}|\\]", "".join(labels))
    decoded = {
        re.sub(r"#8288;|#(\d+);| ", lambda m: chr(int(m[1])) if m[1] else "", t) for t in labels
    }
    assert {printable(text).replace(" ", "") for text in HOSTILE} <= decoded


@pytest.mark.parametrize(
    ("name", "opening"),
    [
        ("a.svg", b"<svg"),
        ("a.PNG", b"\x89PNG"),
        ("a.pdf", b"%PDF"),
        ("a.dot", b"digraph"),
        ("a.mmd", b"flowchart"),
    ],
)
def test_write_goes_by_the_extension_and_says_nothing(graph, tmp_path, capfd, name, opening):
    Diagram(graph).write(tmp_path / "new" / name)
    assert (tmp_path / "new" / name).read_bytes().startswith(opening)
    assert capfd.readouterr() == ("", "")


def test_threads_may_draw_at_once(graph):
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(lambda _: Diagram(graph).svg(), range(8)))) == 1


def test_without_graphviz_text_formats_still_work(graph, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "topic" in Diagram(graph).dot()
    assert "topic" in Diagram(graph).mermaid()
    with pytest.raises(dagjudge.DagjudgeError, match="Install Graphviz"):
        Diagram(graph).svg()


def test_wrapping_counts_wide_letters_twice_and_marks_a_cut():
    assert wrap("답변이 고객에게 환불을 약속합니까?", 16, 3) == [
        "답변이 고객에게",
        "환불을",
        "약속합니까?",
    ]
    assert wrap("返金を約束しますか", 8, 3) == ["返金を約", "束します", "か"]
    assert wrap("one two\nthree four five", 9, 2) == ["one two", "three…"]


def test_rounding_never_claims_perfection():
    values = (1, -0.0, 1200.0, 0.1 + 0.2, 2 / 3, 0.6996, 0.99996, 0.00004)
    assert " ".join(map(number, values)) == "1 0 1200 0.3 0.667 0.6996 0.99996 4e-05"
    assert [percent(x) for x in (0, 0.00001, 0.99999, 1)] == ["0.0%", "0.1%", "99.9%", "100.0%"]


def test_a_comment_comes_before_the_expression_and_examples_are_counted():
    rules = """
    # The policy.
    metric m {
      # Be kind.
      binary kind: "Is it kind?" {
        sees output
        example no "Rude.", output = "Go."
        yes -> close
        no -> verdict 0
      }
      similar close: output { against expected_output }
    }"""
    diagram = Diagram(dagjudge.compile(rules)["m"].graph)
    layout = diagram.layout()
    shown = {
        vertex["name"]: [tuple(line) for line in vertex["lines"]] for vertex in layout["vertices"]
    }
    assert layout["title"]["lines"] == [("policy", "The policy.")]
    assert [text for _, text in shown["kind"]] == [
        "kind",
        "Be kind.",
        "Is it kind?",
        "sees output",
        "1 example",
    ]
    assert ("code", "output") in shown["close"]
    for drawn in (diagram.svg(), diagram.mermaid()):
        assert drawn.index("The policy.") < drawn.rindex("Be kind.") < drawn.rindex("Is it kind?")


POLICY = """metric refunds {
  on "refund", "credit_*" if not call.failed
  require small: call.arguments.amount <= 100 "Too much."
  require whole: call.arguments.amount % 1 == 0
}"""


def refunds(*amounts):
    calls = [{"name": "refund", "arguments": {"amount": amount}} for amount in amounts]
    return dagjudge.compile(POLICY)["refunds"].measure(tools_called=calls)


def test_the_tools_come_first_and_the_requirements_form_a_column():
    picture = Picture(graph_of(POLICY))
    assert words(picture.nodes["call"]) == "for each call of refund credit_* if not call.failed"
    assert words(picture.nodes["small -> no"]) == "0 Too much."
    boxes = {part["name"]: part["box"] for part in Diagram(graph_of(POLICY)).layout()["vertices"]}
    middles = [boxes[name][0] + boxes[name][2] / 2 for name in ("call", "small", "whole")]
    assert max(middles) - min(middles) <= 2


def test_under_on_the_counts_are_of_calls():
    picture = Picture(graph_of(POLICY), [refunds(5, 500, 600, 0.5), refunds(7, "x"), refunds()])
    assert "6 calls in 2 of 3 cases" in words(picture.root)
    assert words(picture.nodes["small"]).endswith("6 calls 1 error")
    assert {branch: words(group) for branch, group in picture.branches.items()} == {
        ("call", "each"): "each 6",
        ("small", "yes"): "yes 3",
        ("small", "no"): "no 2",
        ("whole", "yes"): "yes 2",
        ("whole", "no"): "no 1",
    }
    one = Picture(graph_of(POLICY), refunds(5, 500))
    assert words(one.nodes["call"]).endswith("2 calls")
    assert words(one.nodes["small"]).endswith("→ yes, no")
