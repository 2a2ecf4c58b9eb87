from .agreement import agree
from .arenas import leaderboard
from .calibration import calibrate
from .classification import confusion_matrix, kolmogorov_smirnov, precision_recall, roc
from .comparison import compare
from .findings import Curve, Finding, Message, Scalar, Table
from .gates import check_gates
from .label_file import Label, append_label, output_digest
from .timeline import history
from .totals import reliability, slices
from .variants import compare_variants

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
