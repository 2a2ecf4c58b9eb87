"""DeepEval's verdict on a row, by its matching metric, with `Sheets` as the model."""

import os
import random

os.environ["DEEPEVAL_TELEMETRY_OPT_OUT"] = "1"

from deepeval.metrics import ArenaGEval, GEval, TaskCompletionMetric
from deepeval.models import DeepEvalBaseLLM
from deepeval.test_case import ArenaTestCase, Contestant, LLMTestCase, SingleTurnParams

SHOWN = [SingleTurnParams.INPUT, SingleTurnParams.ACTUAL_OUTPUT]


class Model(DeepEvalBaseLLM):
    def __init__(self, sheets):
        self.sheets = sheets

    def load_model(self):
        return self

    def get_model_name(self):
        return "sheets"

    def generate(self, prompt, schema):
        if "rewritten_reason" in schema.model_fields:  # It is paid for, but changes no verdict.
            self.sheets.count(prompt)
            return schema(rewritten_reason="")
        return self.sheets.ask(prompt, schema.model_validate, schema.__name__.lower())

    async def a_generate(self, prompt, schema):
        return self.generate(prompt, schema)


def correctness(row, sheets):
    """DeepEval's way to check correctness is a GEval. Its steps say what ours do."""
    steps = [
        "The expected output lists right answers, one on a line. The output needs only one.",
        "Another name, spelling or format for the same thing is the same answer.",
        "A contradiction is worse than an omission. Wording and harmless extras do not matter.",
    ]
    shown = [*SHOWN, SingleTurnParams.EXPECTED_OUTPUT]
    metric = GEval("Correctness", shown, evaluation_steps=steps, **_options(sheets))
    metric.measure(_case(row, expected_output="\n".join(row["expected_output"])), False)
    return metric.is_successful()


def task_completion(row, sheets):
    """The metric reads a trace. It gets the whole conversation as one, the system prompt too."""
    metric, case = TaskCompletionMetric(**_options(sheets)), _case(row)
    case._trace_dict = {"type": "agent", "input": row["turns"], "output": row["actual_output"]}
    metric.measure(case, False)
    return metric.is_successful()


def pairwise(row, sheets, criteria):
    random.seed(row["id"])  # It draws the contestants' names and order.
    metric = ArenaGEval("Better", SHOWN, evaluation_steps=[criteria], **_options(sheets))
    contestants = [
        Contestant(name=name, test_case=LLMTestCase(input=row["input"], actual_output=output))
        for name, output in row["contestants"].items()
    ]
    return metric.measure(ArenaTestCase(contestants=contestants), False)


def _options(sheets):
    return {"model": Model(sheets), "async_mode": False}


def _case(row, **more):
    return LLMTestCase(input=row["input"], actual_output=row["actual_output"], **more)
