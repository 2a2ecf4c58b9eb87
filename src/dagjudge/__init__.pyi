from . import analysis, judges
from .api.evaluate import aevaluate, evaluate, evaluate_variants
from .api.rules import Metric, Rules, compile, load, std
from .api.scorer import Scorer
from .errors import DagjudgeError
from .functions.interface import Explained, function
from .integrations.assertions import assert_passes
from .language.diagnostics import RuleError
from .model.case import CaseData, ToolCall, Turn
from .model.case_result import CaseResult
from .model.result import Cause, Failure, JudgeCall, Place, Result, Step, Unit
from .model.run import MetricRecord, Run, RunStopped
from .model.spans import Span
from .model.summary import Summary
from .readers.case import Case
from .readers.dataset import BadRow, Dataset, read_cases
from .render.report import write_report
from .running.guard import Blocked, Decision
from .running.options import RunOptions, ScorerOptions
from .running.store.run_file import load_run
from .running.task import add_usage, set_attribute
from .running.watching import WatchCounts
from .tools.drafting import adraft, draft
from .tools.tuning import atune, tune

__all__ = [
    "BadRow",
    "Blocked",
    "Case",
    "CaseData",
    "CaseResult",
    "Cause",
    "DagjudgeError",
    "Dataset",
    "Decision",
    "Explained",
    "Failure",
    "JudgeCall",
    "Metric",
    "MetricRecord",
    "Place",
    "Result",
    "RuleError",
    "Rules",
    "Run",
    "RunOptions",
    "RunStopped",
    "Scorer",
    "ScorerOptions",
    "Span",
    "Step",
    "Summary",
    "ToolCall",
    "Turn",
    "Unit",
    "WatchCounts",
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
