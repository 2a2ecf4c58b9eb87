import asyncio
import pickle
import subprocess
import sys
from dataclasses import FrozenInstanceError
from pathlib import Path

import networkx as nx
import pytest
from support.rules import metric

import dagjudge
from dagjudge import DagjudgeError
from dagjudge.judges import Choice, OpenAIJudge, ScriptedJudge

JUDGED = 'binary b: "Good?" { sees output }'
SHORT = "metric short(limit, unit = 1) { check fits: count(output) <= limit * unit }"


def test_every_public_name_loads():
    for module in (dagjudge, dagjudge.judges, dagjudge.analysis):
        assert all(getattr(module, name) is not None for name in module.__all__)


def test_bind_gives_a_new_metric():
    short = dagjudge.compile(SHORT)["short"]
    bound = short.bind(limit=2, threshold=1, name="tiny")
    assert (bound.name, bound.threshold, bound.measure(output="abc").passed) == ("tiny", 1, False)
    with pytest.raises(DagjudgeError, match="needs `limit`"):
        short.measure(output="abc")
    with pytest.raises(FrozenInstanceError):
        short.threshold = 1


@pytest.mark.parametrize(
    ("values", "message"), [({"limt": 1}, "Did you mean `limit`"), ({"threshold": 70}, "0 to 1")]
)
def test_bind_refuses(values, message):
    with pytest.raises(DagjudgeError, match=message):
        dagjudge.compile(SHORT)["short"].bind(**values)


def test_rules_are_a_mapping():
    rules = dagjudge.compile(SHORT)
    assert (list(rules), "long" in rules, rules.get("long")) == (["short"], False, None)
    with pytest.raises(KeyError, match="Did you mean `short`"):
        rules["shrt"]


@pytest.mark.parametrize("name", dagjudge.std)
def test_metrics_can_be_pickled(name):
    copy = pickle.loads(pickle.dumps(dagjudge.std[name]))
    assert list(copy.graph) == list(dagjudge.std[name].graph)


def test_a_pickled_metric_and_judge_work(endpoint):
    judge = OpenAIJudge("x")
    result = (rule := dagjudge.std["faithfulness"]).measure(
        case := {"output": "A.", "retrieval_context": ["A."]}, judge=judge
    )
    rule, judge = pickle.loads(pickle.dumps((rule, judge)))
    assert rule.measure(case, judge=judge) == result


def test_the_graph_is_the_callers_own():
    rule = metric("check a: true { yes -> b; no -> skip }\nverdict b: c\ncheck c: 1")
    graph = rule.graph
    assert isinstance(graph, nx.DiGraph)
    assert set(graph.edges) == {("a", "b"), ("a", "a -> no"), ("b", "c")}
    graph.clear()
    assert len(rule.graph) == 4


def test_synchronous_calls_work_inside_an_event_loop():
    rule, judge = metric(JUDGED), ScriptedJudge({"b": True})

    async def notebook():
        run = dagjudge.evaluate(rule, [{"output": "a"}], judge=judge)
        awaited = await rule.ameasure(dagjudge.Case(output="a"), judge=judge)
        return run.passed, rule.measure(output="a", judge=judge).score, awaited.score

    assert asyncio.run(notebook()) == (True, 1, 1)


def test_metrics_results_and_runs_show_themselves_in_a_notebook():
    rule = metric('check c: "a" in output')
    run = dagjudge.evaluate(rule, [{"id": "the-case", "output": "b"}])
    assert "<svg" in rule._repr_svg_()
    assert "the-case" in run._repr_html_()
    assert "output is" in run.cases[0].results["m"]._repr_html_()


def test_a_judge_is_a_class_with_two_methods():
    class Agreeable:
        async def choose(self, question):
            return [Choice(question.options[0].label, "Sure.") for _ in question.units or [None]]

        async def write(self, instruction):
            return "text"

    result = metric(JUDGED).measure(output="a", judge=Agreeable())
    assert (result.score, result.reason, result.steps[0].judge) == (1, "Sure.", "Agreeable")


def test_imports_are_relative_to_the_file(folder):
    Path("rules/lib").mkdir(parents=True)
    Path("rules/lib/common.dag").write_text(SHORT)
    Path("rules/a.dag").write_text('import "lib/common.dag" as c\nmetric m { use u: c.short(2) }')
    assert dagjudge.load("rules/a.dag")["m"].measure(output="ab").score == 1


def test_check_imports_nothing_heavy(folder):
    Path("a.dag").write_text(f"metric m {{ {JUDGED} }}")
    code = (
        "import atexit, sys, dagjudge.cli\n"
        "heavy = {'openai', 'instructor', 'numpy', 'rich', 'jsonschema', 'yaml'}\n"
        "atexit.register(lambda: print(sorted(heavy & sys.modules.keys())))\n"
        "dagjudge.cli.main(['check', 'a.dag'])"
    )
    ran = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert ran.stdout == "a.dag: 1 metric\n[]\n"


def test_draw_can_expand_the_metrics_in_use(tmp_path):
    source = "metric inner { check hidden: true }\nmetric outer { use first: inner() }"
    metric, path = dagjudge.compile(source)["outer"], tmp_path / "outer.mmd"
    metric.draw(path)
    assert "hidden" not in path.read_text()
    metric.draw(path, [metric.measure(output="a")], expand=True)
    assert "hidden" in path.read_text()


@pytest.mark.parametrize(
    ("keyword", "hint"), [("expected_ouput", "`expected_output`"), ("threshold", "bind")]
)
def test_measure_takes_only_fields(keyword, hint):
    with pytest.raises(DagjudgeError, match=f"no field `{keyword}`.*{hint}"):
        metric("check c: true").measure(output="a", **{keyword: 1})


@pytest.mark.parametrize(
    ("options", "message"),
    [({"limit": 2.0}, "a whole number"), ({"judge": ScriptedJudge}, "not a class")],
)
def test_options_of_the_wrong_sort(options, message):
    with pytest.raises(DagjudgeError, match=message):
        dagjudge.evaluate(metric(JUDGED), [{"output": "a"}], **options)


def test_the_order_of_metrics_chooses_no_judge(folder, endpoint):
    def project(name):
        Path(name).mkdir()
        Path(name, "dagjudge.toml").write_text(f'judge = "openai:{name}"')
        Path(name, "rules.dag").write_text(f"metric {name} {{ {JUDGED} }}")
        return dagjudge.load(f"{name}/rules.dag")[name]

    one, two, cases = project("one"), project("two"), [{"output": "a"}]
    standard = dagjudge.std["llm_judge"].bind(rubric="Kind")
    assert dagjudge.evaluate([standard, one], cases).judges == ["openai:one"]
    with pytest.raises(DagjudgeError, match="configurations with different judges"):
        dagjudge.evaluate([one, two], cases)


def test_a_case_gets_the_users_metric_of_a_standard_name():
    own = dagjudge.compile("metric equals_expected { check c: true }")["equals_expected"]
    run = dagjudge.evaluate(own, [{"output": "a", "metrics": ["equals_expected"]}])
    assert [result.score for result in run.cases[0].results.values()] == [1, 1]
