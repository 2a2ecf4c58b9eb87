"""What a release promised, and the script that records it.

Run with the release's own code, never a later one: `python tests/release/released.py COMMIT`.
"""

import dataclasses
import inspect
import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from importlib import import_module
from pathlib import Path

import typer.main

import dagjudge
from dagjudge.cli import build
from dagjudge.functions import BUILTINS

DOCUMENTED = {
    "dagjudge.readers.dataset": ["read_cases"],
    "dagjudge.engine.expressions": ["Expression"],
    "dagjudge.engine.kind": ["Kind"],
    "dagjudge.engine.operators": ["as_list", "as_truth"],
    "dagjudge.engine.stops": ["Skipped"],
    "dagjudge.integrations.deepeval": ["as_function", "as_metric"],
    "dagjudge.integrations.pydantic_evals": ["as_evaluator", "as_function"],
    "dagjudge.integrations.ray": ["evaluate"],
}
STANDARD_CALLS = [
    *["answer_relevancy", "argument_correctness", "claim_faithfulness", "contextual_precision"],
    *["contextual_recall", "contextual_relevancy", "conversation_completeness", "correctness"],
    *["faithfulness", "knowledge_retention", "task_completion", "translation_quality"],
    *["turn_faithfulness", "turn_relevancy", 'conversational_geval("Is it kind?")'],
    *['geval("Is it kind?")', 'llm_judge("It is kind.")', 'pairwise("Which is kinder?")'],
    'role_adherence("a shop assistant")',
]
LOCAL_METRICS = ["kind_binary", "kind_nonbinary", "kind_qag", "kind_geval", "faithfulness"]
JUDGE = ["--judge", "openai:released"]


def chosen(metrics):
    return [part for metric in metrics for part in ("-m", metric)]


def parameters(function):
    """Each as Python writes it, without its annotation. Those by place come first, in order."""
    try:
        found = inspect.signature(function).parameters.values()
    except ValueError:
        return []
    return [
        f"{p.kind.name.lower()} {p.name}" + ("" if p.default is p.empty else f" = {default(p)}")
        for p in found
    ]


def default(parameter):
    is_plain = isinstance(parameter.default, str | int | float | tuple | None)
    return repr(parameter.default) if is_plain else "..."


def members(owner):
    own = [c for c in owner.__mro__ if c.__module__.startswith("dagjudge")]
    names = {name for c in own for name in vars(c) if not name.startswith(("_", "model_"))}
    names |= (
        {f.name for f in dataclasses.fields(owner)} if dataclasses.is_dataclass(owner) else set()
    )
    names |= set(getattr(owner, "model_fields", ()))
    return sorted(name for name in names if not name.startswith("_"))


def python_names():
    public = {
        n: import_module(n).__all__ for n in ("dagjudge", "dagjudge.analysis", "dagjudge.judges")
    }
    found = {}
    for module, names in (public | DOCUMENTED).items():
        for name in names:
            path = f"{module}.{name}"
            try:
                item = getattr(import_module(module), name)
            except (ImportError, dagjudge.DagjudgeError):  # Its extra is not installed.
                found[path] = None
                continue
            # The constructors of these take the compiler's own objects.
            is_made_by_us = name in ("Metric", "Rules")
            found[path] = parameters(item) if callable(item) and not is_made_by_us else []
            for member in members(item) if isinstance(item, type) and module in public else ():
                method = getattr(item, member, None)
                found[f"{path}.{member}"] = parameters(method) if inspect.isroutine(method) else []
    return found


def flags():
    commands = typer.main.get_command(build()).commands
    return {
        name: [
            flag
            for p in command.params
            for flag in ([*p.opts, *p.secondary_opts] if p.param_type_name == "option" else ["ARG"])
        ]
        for name, command in sorted(commands.items())
    }


def functions():
    return {name: parameters(function) for name, function in BUILTINS.items()}


def standard_metrics(names, scratch):
    """The pass mark and digest of each, as a run file holds them."""
    needed = {name: dict.fromkeys(_required(name), "x") for name in names}
    metrics = [dagjudge.std[name].bind(**needed[name]) for name in names]
    judge = dagjudge.judges.ScriptedJudge({})
    case = json.loads((Path(__file__).parent / "0a6d895/cases.jsonl").read_bytes().splitlines()[0])
    case |= {"duration": 1, "spans": [{"name": "x"}], "expected_tools": ["x"]}
    dagjudge.evaluate(metrics, [case], judge=judge, out=scratch, overwrite=True)
    records = dagjudge.load_run(scratch).metrics
    return {n: [r.threshold, r.arguments, r.digest] for n, r in records.items()}


def _required(name):
    header = Path(dagjudge.__file__).with_name("stdlib").joinpath(f"{name}.dag").read_text("utf-8")
    listed = header.partition(f"\nmetric {name}")[2].partition("{")[0].strip("() \n")
    return [part.strip() for part in listed.split(",") if part.strip().isidentifier()]


def cache_keys(path):
    with closing(sqlite3.connect(path)) as database:
        return sorted(key for (key,) in database.execute("SELECT key FROM replies"))


def outcomes(output):
    """The part of `--format jsonl` that a later release must reproduce."""
    kept = ("status", "score", "passed", "label", "path")
    return {
        f"{case['id']} {name}": [result[part] for part in kept]
        for case in map(json.loads, output.splitlines())
        for name, result in case["results"].items()
    }


def in_order(requests):
    return sorted(requests, key=json.dumps)


def record(folder):
    sys.path[:0] = [str(Path(__file__).parents[1]), str(Path(__file__).parents[2] / "benchmarks")]
    from support.endpoint import Endpoint

    os.chdir(folder)
    os.environ.update(DEEPEVAL_TELEMETRY_OPT_OUT="1", DEEPEVAL_UPDATE_WARNING_OPT_IN="0")

    def run(rules, cases, *options):
        command = [sys.executable, "-m", "dagjudge", "run", rules, cases, "--format", "jsonl"]
        return outcomes(subprocess.run([*command, *options], stdout=subprocess.PIPE).stdout)

    def write(name, data):
        Path(name).write_text(json.dumps(data, indent=1, ensure_ascii=False) + "\n", "utf-8")

    results = {}
    with Endpoint() as endpoint:
        hosted = [*JUDGE, "--base-url", endpoint.url, "--cache", "cache.sqlite"]
        results["own"] = run("rules.dag", "cases.jsonl", *hosted)
        results["std"] = run("std", "cases.jsonl", *hosted, *chosen(STANDARD_CALLS))
        lines = [json.dumps(request, ensure_ascii=False) for request in in_order(endpoint.requests)]
        Path("requests.jsonl").write_text("\n".join(lines) + "\n", "utf-8")
        run("rules.dag", "cases.jsonl", *hosted, "--limit", "1", "--out", "run.jsonl")
    local = ["--judge", "local", "--cache", "local.sqlite", *chosen(LOCAL_METRICS)]
    results["local"] = run("rules.dag", "cases.jsonl", *local)
    traced = ["-m", "max_tool_calls(1)", "--limit", "2", "--out", "traces_run.jsonl"]
    run("std", "traces.jsonl", *traced)
    revision = dagjudge.judges.LocalJudge().fingerprint(dagjudge.judges.Request(text=""))[
        "revision"
    ]
    write("results.json", {"base_url": endpoint.url, "local_revision": revision, **results})
    standard = standard_metrics(list(dagjudge.std), "scratch.jsonl")
    Path("scratch.jsonl").unlink()
    surface = {"python": python_names(), "flags": flags(), "functions": functions()}
    write("surface.json", surface | {"std": standard})


if __name__ == "__main__":
    record(Path(__file__).resolve().parent / sys.argv[1])
