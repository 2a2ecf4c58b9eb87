from .agreement import agree
from .arenas import leaderboard
from .calibration import calibrate
from .classification import confusion_matrix, kolmogorov_smirnov, precision_recall, roc
from .comparison import Change, Comparison, compare
from .fields import LabelColumn
from .findings import Curve, Finding, Message, Scalar, Table
from .flips import Flip
from .gates import Gate, Gates, check_gates
from .label_file import Label, append_label, load_labels, output_digest, rename_labels
from .timeline import History, Point, Series, history
from .totals import reliability, slices
from .variants import Difference, Grid, Variant, compare_variants

__all__ = [
    "Change",
    "Comparison",
    "Curve",
    "Difference",
    "Finding",
    "Flip",
    "Gate",
    "Gates",
    "Grid",
    "History",
    "Label",
    "LabelColumn",
    "Message",
    "Point",
    "Scalar",
    "Series",
    "Table",
    "Variant",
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
    "load_labels",
    "output_digest",
    "precision_recall",
    "reliability",
    "rename_labels",
    "roc",
    "slices",
]
