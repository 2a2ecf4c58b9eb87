import re
from pathlib import Path

import dagjudge
from dagjudge.engine.forms import FORMS
from dagjudge.functions import BUILTINS


def entries(cli):
    ran = cli("list")
    assert ran.status == 0
    return [
        {
            call: " ".join(details.split())
            for call, details in re.findall(r"^(\w.*)\n((?:    .*\n)+)", part, re.MULTILINE)
        }
        for part in ran.out.split("\nFunctions\n")
    ]


def test_every_metric_and_function_is_there(cli):
    metrics, functions = entries(cli)
    assert sorted(call.partition("(")[0] for call in metrics) == list(dagjudge.std)
    assert {call.partition("(")[0] for call in functions} == {*BUILTINS, *FORMS}


def test_a_metric_has_its_parameters_description_and_fields(cli):
    metrics, _ = entries(cli)
    assert metrics["max_duration(seconds)"] == (
        "The application stays within its time limit. Reads `duration`. Needs no judge."
    )
    assert metrics["correctness"].endswith(
        "Reads `expected_output` and `output`. Reads `input` if present. Asks a judge."
    )
    assert "Reads `turns`. Asks" in metrics["turn_faithfulness(window = 10)"]
    assert "`input` and `output`" in metrics['geval(criteria, fields = ["input", "output"])']
    assert all("Reads `" in details for details in metrics.values())


def test_the_measured_metrics_are_those_of_the_manual(cli):
    manual = (Path(__file__).parents[2] / "docs" / "standard-metrics.md").read_text("utf-8")
    rows = re.findall(r"^\| (\w+) \| (.+?), [\d,]+ cases \| ([\d.]+%)", manual, re.MULTILINE)
    marks = {
        (call.partition("(")[0], found[2], found[1])
        for call, details in entries(cli)[0].items()
        if (found := re.search(r"Measured: (\S+) agreement on ([^,.]+)", details))
    }
    assert marks
    assert marks == set(rows)


def test_defaults_are_written_as_in_a_rule(cli):
    _, functions = entries(cli)
    assert r'join(values, separator = "\n")' in functions
    assert "split(text, separator = null)" in functions


def test_metrics_are_grouped_by_job(cli):
    out = cli("list").out
    assert out.startswith("Hallucination\n\ngroundedness\n")
    assert out.index("\nSafety\n") < out.index("\ntoxicity\n") < out.index("\nAgents\n")
