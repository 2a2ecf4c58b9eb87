from . import analysis, judges
from .api import (
    Metric,
    Rules,
    aevaluate,
    compile,
    evaluate,
    evaluate_variants,
    load,
    std,
)
from .errors import DagjudgeError
from .functions.interface import Explained, function
from .integrations.assertions import assert_passes
from .language.diagnostics import RuleError
from .model.result import Result
from .model.run import Run, RunStopped
from .readers.case import Case
from .readers.dataset import BadRow, Dataset, read_cases
from .render.report import write_report
from .running.scorer import Scorer
from .running.store.run_file import load_run
from .running.task import add_usage, set_attribute
from .tools.drafting import adraft, draft
from .tools.tuning import atune, tune

__all__ = [
    "BadRow",
    "Case",
    "DagjudgeError",
    "Dataset",
    "Explained",
    "Metric",
    "Result",
    "RuleError",
    "Rules",
    "Run",
    "RunStopped",
    "Scorer",
    "add_usage",
    "adraft",
    "aevaluate",
    "analysis",
    "assert_passes",
    "atune",
    "compile",
    "draft",
    "evaluate",
    "evaluate_variants",
    "function",
    "judges",
    "load",
    "load_run",
    "read_cases",
    "set_attribute",
    "std",
    "tune",
    "write_report",
]
