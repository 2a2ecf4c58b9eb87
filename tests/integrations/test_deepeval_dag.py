"""An imported DAG against DeepEval itself, on every combination of the judge's answers."""

import json
import random
import re
from itertools import product

import pytest

import dagjudge
from dagjudge.integrations.deepeval_dag import import_dag
from dagjudge.judges import ScriptedJudge

pytestmark = pytest.mark.peer

CASE = {"input": "<input>", "actual_output": "<output>"}


def written(instruction):
    return f"<{instruction.split()[1]}>"


def questions_of(document):
    """The answers that the judge can give, by the text that asks for them."""
    nodes, found = document["nodes"], {}
    for node in nodes.values():
        if "criteria" in node:
            found[node["criteria"]] = [nodes[child]["verdict"] for child in node["children"]]
        elif node.get("child", {}).get("type") == "geval":
            found[node["child"]["criteria"] or node["child"]["evaluation_steps"][0]] = range(11)
    return found


def their_scores(document, answers, case, multiturn):
    """Every score that DeepEval assigns as it runs, and the prompt that each question was in."""
    from deepeval.metrics import ConversationalDAGMetric, DAGMetric, DeepAcyclicGraph
    from deepeval.models import DeepEvalBaseLLM
    from deepeval.test_case import ConversationalTestCase, LLMTestCase

    assigned, prompts = [], {}
    tasks = [node["instructions"] for node in document["nodes"].values() if "instructions" in node]

    class Scripted(DeepEvalBaseLLM):
        load_model = get_model_name = lambda self: "scripted"

        def generate(self, prompt, schema):
            asked = next((text for text in answers if text in prompt), None)
            task = next((text for text in tasks if text in prompt), "")
            reply = {"reason": "", "steps": [asked], "output": task and written(task)}
            prompts[asked] = prompt
            return schema(**reply, verdict=answers.get(asked), score=answers.get(asked))

        async def a_generate(self, prompt, schema):
            return self.generate(prompt, schema)

    class Watched(ConversationalDAGMetric if multiturn else DAGMetric):
        score = property(lambda self: [None, *assigned][-1], lambda self, new: assigned.append(new))

    dag = DeepAcyclicGraph.from_dict(document, multiturn)
    metric = Watched("dag", dag, model=Scripted(), include_reason=False, async_mode=False)
    test_case = (ConversationalTestCase if multiturn else LLMTestCase)(**case)
    metric.measure(test_case, _show_indicator=False)
    return assigned, prompts


def compare(document, folder, case=CASE, multiturn=False):
    """How many combinations have one score, and how many have none or several."""
    (folder / "dag.json").write_text(json.dumps(document))
    text, notes = import_dag(folder / "dag.json")
    metric, questions = dagjudge.compile(text)["dag"], questions_of(document)
    defined = undefined = 0
    for combination in product(*questions.values()):
        answers = dict(zip(questions, combination, strict=True))

        def answer(request, answers=answers):
            if not hasattr(request, "options"):
                return written(request.text)
            return answers[request.text if request.text in answers else request.steps[0]]

        judge = ScriptedJudge({"*": answer})
        result = metric.measure(case, judge=judge)
        scores, prompts = their_scores(document, answers, case, multiturn)
        if len(set(scores)) == 1:
            defined += 1
            assert result.score == pytest.approx(scores[0]), (text, answers)
        else:
            undefined += 1
            cause = "two scores are reached" if scores else "no score is reached"
            assert cause in result.error.cause, (text, answers)
            assert any(cause in note for note in notes)
        for request in judge.requests:
            if hasattr(request, "options") and request.text in answers:
                ours = set(re.findall(r"<\w+>", json.dumps(request.evidence)))
                theirs = set(re.findall(r"<\w+>", prompts[request.text]))
                assert ours == theirs or any("sees nothing" in note for note in notes), text
    return defined, undefined


@pytest.fixture
def build(deepeval):
    """DeepEval's own classes, so that the JSON is what it really writes."""
    from deepeval.metrics import GEval, dag
    from deepeval.test_case import SingleTurnParams

    output = [SingleTurnParams.ACTUAL_OUTPUT]

    class Build:
        def task(self, name, *children):
            node = dag.TaskNode(f"Write {name} down.", name, evaluation_params=output)
            node.children += children
            return node

        def ask(self, name, ends):
            is_binary = isinstance(next(iter(ends)), bool)
            kind = dag.BinaryJudgementNode if is_binary else dag.NonBinaryJudgementNode
            node = kind(f"What of ({name})?", evaluation_params=output, label=name)
            for answer, end in ends.items():
                node.add_verdict(answer, **{"score" if isinstance(end, int) else "then": end})
            return node

        def geval(self, **settings):
            return GEval("Style", output, **settings)

        def document(self, *roots):
            return dag.DeepAcyclicGraph(list(roots)).to_dict()

    return Build()


def test_a_tree_with_a_geval(build, folder):
    style = build.geval(criteria="Is the recipe vivid?", strict_mode=True)
    level = build.ask("level", {"easy": style, "fair": 7, "hard": 3})
    assert compare(build.document(build.ask("safe", {True: level, False: 0})), folder) == (66, 0)


def test_a_geval_with_only_steps(build, folder):
    style = build.geval(evaluation_steps=["Count the adjectives."])
    assert compare(build.document(build.ask("safe", {True: style, False: 0})), folder) == (22, 0)


def test_a_join_of_tasks_and_a_verdict(build, folder):
    order = build.ask("order", {"right": 10, "close": 4, "wrong": 2})
    complete = build.ask("complete", {True: order, False: 0})
    roots = build.task("foods", complete, order), build.task("tools", order)
    assert compare(build.document(*roots), folder) == (6, 0)


def test_verdicts_of_one_judgement_meet_again(build, folder):
    salted = build.ask("salted", {True: 9, False: 5})
    dish = build.ask("dish", {"soup": salted, "stew": build.task("base", salted), "cake": 1})
    # Through the task, `salted` waits for both soup and stew.
    assert compare(build.document(dish), folder) == (2, 4)
    dish = build.ask("dish", {"soup": salted, "stew": salted, "cake": 1})
    assert compare(build.document(dish), folder) == (6, 0)


def test_a_join_of_two_judgements(build, folder):
    tasty = build.ask("tasty", {True: 10, False: 6})
    safe, cheap = (
        build.ask("safe", {True: tasty, False: 0}),
        build.ask("cheap", {True: tasty, False: 3}),
    )
    assert compare(build.document(build.task("foods", safe, cheap)), folder) == (6, 2)


def random_dag(build, chance):
    nodes = []
    for number in range(chance.randint(2, 5)):
        name = f"n{number}"
        if nodes and chance.random() < 0.3:
            nodes.append(build.task(name, *chance.sample(nodes, min(len(nodes), 2))))
            continue
        answers = chance.choice([(True, False), (False, True), ("a", "b"), ("a", "b", "c"), ("a",)])
        ends = {a: chance.choice([0, 5, 10, *nodes[-2:] * 2]) for a in answers}
        node = build.ask(name, ends)
        donors = [n for n in nodes if getattr(n.children[0], "verdict", None) == answers[0]]
        if donors and chance.random() < 0.2:
            node.children[0] = donors[0].children[0]
        if chance.random() < 0.3:
            node.evaluation_params = None
        nodes.append(node)
    return build.document(build.task("top", *nodes[-chance.randint(1, 3) :]))


def test_random_dags(build, folder):
    counts = [compare(random_dag(build, random.Random(seed)), folder) for seed in range(25)]
    assert min(map(sum, zip(*counts, strict=True))) > 25


def test_a_conversation_with_a_window(deepeval, folder):
    from deepeval.metrics import DeepAcyclicGraph, conversational_dag
    from deepeval.test_case import MultiTurnParams

    node = conversational_dag.ConversationalBinaryJudgementNode(
        "Was the guest greeted?", evaluation_params=[MultiTurnParams.CONTENT], turn_window=(1, 2)
    )
    node.add_verdict(True, score=8)
    node.add_verdict(False, score=1)
    turns = [{"role": "user", "content": f"<turn{number}>"} for number in range(4)]
    document = DeepAcyclicGraph([node]).to_dict()
    assert compare(document, folder, {"turns": turns}, multiturn=True) == (2, 0)
