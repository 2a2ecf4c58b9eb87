from .operators import as_list, as_truth
from .scope import Expression
from .stops import Failed, Skipped
from .types import LIST, NUMBER, SCORE, TEXT, TRUTH

__all__ = [
    "LIST",
    "NUMBER",
    "SCORE",
    "TEXT",
    "TRUTH",
    "Expression",
    "Failed",
    "Skipped",
    "as_list",
    "as_truth",
]
