"""Figures about a whole run. A report evaluator is a function from a Run to findings."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dagjudge.analysis.agreement import agree
    from dagjudge.analysis.arenas import leaderboard
    from dagjudge.analysis.calibration import calibrate
    from dagjudge.analysis.classes import confusion_matrix
    from dagjudge.analysis.comparison import compare
    from dagjudge.analysis.findings import Curve, Finding, Message, Scalar, Table
    from dagjudge.analysis.gates import check_gates
    from dagjudge.analysis.separation import kolmogorov_smirnov, precision_recall, roc
    from dagjudge.analysis.totals import slices

__all__ = [
    "Curve",
    "Finding",
    "Message",
    "Scalar",
    "Table",
    "agree",
    "calibrate",
    "check_gates",
    "compare",
    "confusion_matrix",
    "kolmogorov_smirnov",
    "leaderboard",
    "precision_recall",
    "roc",
    "slices",
]

_HOMES = {
    "agree": "agreement",
    "calibrate": "calibration",
    "check_gates": "gates",
    "compare": "comparison",
    "confusion_matrix": "classes",
    "kolmogorov_smirnov": "separation",
    "leaderboard": "arenas",
    "precision_recall": "separation",
    "roc": "separation",
    "slices": "totals",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'findings')}"), name)


def __dir__() -> list[str]:
    return __all__
