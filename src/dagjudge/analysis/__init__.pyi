from .agreement.report import agree
from .calibration.report import calibrate
from .comparison.timeline import history
from .comparison.two_runs import compare
from .comparison.variants import compare_variants
from .evaluators.arenas import leaderboard
from .evaluators.classes import confusion_matrix
from .evaluators.separation import kolmogorov_smirnov, precision_recall, roc
from .findings import Curve, Finding, Message, Scalar, Table
from .gates import check_gates
from .labels.file import Label, append_label, output_digest
from .totals import slices
from .tries import reliability

__all__ = [
    "Curve",
    "Finding",
    "Label",
    "Message",
    "Scalar",
    "Table",
    "agree",
    "append_label",
    "calibrate",
    "check_gates",
    "compare",
    "compare_variants",
    "confusion_matrix",
    "history",
    "kolmogorov_smirnov",
    "leaderboard",
    "output_digest",
    "precision_recall",
    "reliability",
    "roc",
    "slices",
]
