import inspect
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from dagjudge.compiler.library import STANDARD
from dagjudge.engine.forms import FORMS
from dagjudge.engine.graph import Definition
from dagjudge.errors import listed
from dagjudge.functions import BUILTINS
from dagjudge.render.console import console, text

_JOBS = {
    "Hallucination": "groundedness faithfulness claim_faithfulness turn_faithfulness "
    "summarization image_faithfulness",
    "Retrieval": "answer_relevancy contextual_relevancy contextual_recall contextual_precision "
    "turn_contextual_relevancy turn_contextual_recall turn_contextual_precision",
    "Safety": "bias toxicity pii_leakage refusal misuse unlicensed_advice topic_adherence free_of",
    "Agents": "task_completion goal_reached plan_adherence step_efficiency no_loops allowed_tools "
    "tool_correctness tools_match trajectory_match arguments_match argument_correctness "
    "has_matching_span",
    "Conversations": "turn_relevancy conversation_completeness role_adherence knowledge_retention",
    "Your own criteria": "instruction_following weighted_rubric llm_judge geval "
    "conversational_geval pairwise",
    "Comparing with a reference": "correctness factual_precision factual_recall "
    "semantic_similarity translation_quality equals_expected equals_any normalized_exact_match "
    "math_answer multiple_choice token_f1 rouge bleu chrf json_accuracy",
    "Form of the output": "equals contains contains_any contains_all matches_regex is_json "
    "is_instance",
    "Budgets": "max_duration max_tool_calls max_model_requests",
}
"""The standard metrics by the job that they do, with the first choice for a job first."""

MEASURED = {
    "groundedness": ("RAGTruth", 85),
    "faithfulness": ("RAGTruth", 85),
    "correctness": ("EVOUNA", 94),
    "refusal": ("XSTest", 96),
    "task_completion": ("tau-bench", 74),
    "pairwise": ("LLMBar", 98),
    "math_answer": ("GSM8K", 100),
}
"""The data on which a metric was measured, and its agreement in percent, as in the manual."""


def command() -> None:
    """List the standard metrics by job, with the fields they read, and the built-in functions."""
    out = console()
    sections = {job: list(_metrics(names.split())) for job, names in _JOBS.items()}
    for title, entries in (sections | {"Functions": _functions()}).items():
        out.print(text(title, "bold underline"), end="\n\n")
        for call, *details in entries:
            out.print(text(call, "bold cyan"), soft_wrap=True)
            for detail in details:
                for line in text(detail).wrap(out, max(out.width - 4, 20)):
                    line.rstrip()
                    out.print(text("    ") + line, soft_wrap=True)
        out.print()
    out.print(text("`dagjudge show NAME` prints a metric's source.", "dim"))


def _metrics(names: Sequence[str]) -> Iterator[tuple[str, ...]]:
    for name in names:
        metric = STANDARD[name]
        call = _call(name, metric.parameters, metric.defaults)
        yield call, metric.description, *_measured(name), _needs(metric)


def _measured(name: str) -> Iterator[str]:
    if name in MEASURED:
        data, percent = MEASURED[name]
        how = ", model-answered" if STANDARD[name].judges else ""
        yield f"Measured: {percent}% agreement on {data}{how}."


def _needs(metric: Definition) -> str:
    always, if_present = sorted(metric.fields), sorted(metric.optional_fields)
    parts = [f"Reads {listed(always)}."] if always else []
    parts += [f"Reads {listed(if_present)} if present."] if if_present else []
    if "fields" in metric.defaults:
        parts.append(f"Reads {listed(metric.defaults['fields'])} by default.")
    return " ".join([*parts, "Asks a judge." if metric.judges else "Needs no judge."])


def _functions() -> list[tuple[str, ...]]:
    entries: list[tuple[str, ...]] = [
        (_call(name, [parameter], {}), summary) for name, (parameter, summary) in FORMS.items()
    ]
    for name, function in BUILTINS.items():
        parameters = inspect.signature(function).parameters
        defaults = {n: p.default for n, p in parameters.items() if p.default is not p.empty}
        summary = (inspect.getdoc(function) or "").partition("\n")[0]
        entries.append((_call(name, list(parameters), defaults), summary))
    return sorted(entries)


def _call(name: str, parameters: Sequence[str], defaults: Mapping[str, Any]) -> str:
    written = [f"{p} = {json.dumps(defaults[p])}" if p in defaults else p for p in parameters]
    return f"{name}({', '.join(written)})" if written else name
