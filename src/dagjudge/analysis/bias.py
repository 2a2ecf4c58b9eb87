"""Signs that a judge follows order, length or authorship, and not what it was asked about."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

from dagjudge.analysis import fields
from dagjudge.analysis.fields import LabelColumn
from dagjudge.analysis.findings import Finding, Message, Scalar, Table
from dagjudge.analysis.ratings import SYSTEM, Rating, Ratings, groups_in, read_ratings
from dagjudge.analysis.stats import Z, case_worth, rate_interval, require_stats, student_t
from dagjudge.errors import DagjudgeError
from dagjudge.model.run import Run
from dagjudge.model.values import counted

_FEWEST_CASES = 20
_FEWEST_OF_A_SYSTEM = 5


def bias_checks(
    run: Run,
    metric: str | None = None,
    label: str | LabelColumn | None = None,
    group: str | None = None,
) -> list[Finding]:
    """The checks that apply to a metric, or to each that asks a judge. There may be none."""
    names = fields.main_metrics(run) if metric is None else [fields.choose_metric(run, metric)]
    findings: list[Finding] = []
    for name in names:
        if not fields.asks_a_judge(run, name):
            continue
        try:
            findings += checks_of(read_ratings(run, label, metric=name, group=group), name)
        except DagjudgeError as error:  # No extra, or labels that are meant for another metric.
            ratings = read_ratings(run, None, metric=name, group=group)
            findings += [*_order(ratings, name), Message(f"Bias in {name}", str(error))]
    return findings


def checks_of(ratings: Ratings, name: str, system: str = SYSTEM) -> list[Finding]:
    findings = _order(ratings, name)
    cases = ratings.labelled or ratings.unlabelled
    if ratings.kind == "classes" or len(cases) < _FEWEST_CASES:
        return findings
    require_stats("Checking for bias by length and system")
    return findings + _length(cases, name) + _systems(ratings.labelled, name, system)


def _order(ratings: Ratings, name: str) -> list[Finding]:
    cases = [r for r in (*ratings.labelled, *ratings.unlabelled) for _ in r.orders]
    sides = [side for r in (*ratings.labelled, *ratings.unlabelled) for side in r.orders]
    if not sides:
        return []
    split = [side != "same" for side in sides]
    note = (
        f"{sum(split):,} of {counted(len(sides), 'pair')}, which count as ties. The one shown "
        f"first won both times in {sides.count('first'):,}, and the one shown second in "
        f"{sides.count('second'):,}."
    )
    title, interval = f"The two orders disagree in {name}", rate_interval(split, groups_in(cases))
    return [Scalar(title, sum(split) / len(sides), interval=interval, note=note)]


def _length(cases: Sequence[Rating], name: str) -> list[Finding]:
    import numpy as np
    from scipy.stats import rankdata

    cases = [rating for rating in cases if rating.length is not None]
    if len(cases) < _FEWEST_CASES:
        return []
    both = np.column_stack(
        [rankdata([r.length for r in cases]), rankdata([r.given for r in cases])]
    )
    known = _explained(cases)
    rest = both - known @ np.linalg.lstsq(known, both)[0]
    if np.isclose(rest, 0, atol=1e-6).all(axis=0).any():
        return []
    rho = float(np.corrcoef(rest.T)[0, 1])
    interval = None
    size = len(cases) * case_worth(rest.prod(axis=1).tolist(), groups_in(cases))
    if abs(rho) < 1 - 1e-9 and size > 2 + known.shape[1]:  # Bonett and Wright's standard error.
        margin = Z * math.sqrt((1 + rho**2 / 2) / (size - 2 - known.shape[1]))
        interval = math.tanh(math.atanh(rho) - margin), math.tanh(math.atanh(rho) + margin)
    note = f"Spearman of score with the output's characters, on {counted(len(cases), 'case')}"
    if cases[0].label is None:
        note += ". Without labels it shows no bias, since length may go with quality."
        return [Scalar(f"Length and {name}", rho, interval=interval, note=note)]
    note += ". Above 0, longer outputs score higher than others with the same label."
    return [Scalar(f"Length and {name}, beyond the labels", rho, interval=interval, note=note)]


def _systems(cases: Sequence[Rating], name: str, path: str) -> list[Finding]:
    import numpy as np

    systems = fields.read_classes(rating.system for rating in cases)
    sizes = Counter(filter(None, systems))
    names = sorted(system for system, size in sizes.items() if size >= _FEWEST_OF_A_SYSTEM)
    title = f"Systems and {name}, beyond the labels"
    if len(sizes) < 2:
        return []
    if len(names) < 2:
        return [Message(title, f"Two systems need {_FEWEST_OF_A_SYSTEM} labelled cases each.")]
    kept = [(r, system) for r, system in zip(cases, systems, strict=True) if system in names]
    scores = np.array([rating.given for rating, _ in kept])
    wrote = np.array([[system == one for one in names] for _, system in kept], dtype=float)
    design = np.hstack([wrote, _explained([rating for rating, _ in kept])[:, 1:]])
    if np.linalg.matrix_rank(design) < design.shape[1]:
        return [Message(title, "The labels follow the systems too closely to tell the two apart.")]
    # Least squares, with each system set against the mean case, and HC3 standard errors.
    inverse = np.linalg.pinv(design)
    leverage = np.minimum((design * inverse.T).sum(axis=1), 0.99)
    misses = (scores - design @ (inverse @ scores)) / (1 - leverage)
    contrasts = (np.eye(len(names)) - wrote.mean(axis=0)) @ inverse[: len(names)]
    pulls, degrees = contrasts * misses, wrote.sum(axis=0) - 1
    if groups := groups_in([rating for rating, _ in kept]):
        codes = np.unique(np.array(groups, dtype=object), return_inverse=True)[1]
        pulls = np.array([np.bincount(codes, pull) for pull in pulls])
        degrees = np.array([len(set(codes[own > 0])) - 1 for own in wrote.T])
        if not degrees.all():
            return [Message(title, "Each system needs cases in several groups.")]
    margins = np.array([*map(student_t, degrees)]) * np.sqrt((pulls**2).sum(axis=1))
    excesses = (contrasts @ scores).round(9).tolist()
    rows = [
        (system, sizes[system], excess, excess - margin, excess + margin)
        for system, excess, margin in zip(names, excesses, margins.round(9).tolist(), strict=True)
    ]
    note = (
        f"How much higher than the mean case each `{path}` scores at the same label, on "
        f"{counted(len(kept), 'case')}. One interval in 20 misses 0 by chance."
    )
    return [Table(title, ("System", "Cases", "Excess", "95% from", "to"), rows, note=note)]


def _explained(cases: Sequence[Rating]) -> Any:
    """A constant and a curve in the label's rank, since scores rarely follow grades in a line."""
    import numpy as np
    from scipy.stats import rankdata

    labels = [rating.label or 0 for rating in cases]
    return np.vander(rankdata(labels) / len(labels), min(len(set(labels)), 4), increasing=True)
