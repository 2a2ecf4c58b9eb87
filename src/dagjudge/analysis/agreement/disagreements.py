"""The nodes at which the judge disagrees with the labels, and the cases on which it does."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from dagjudge.analysis.agreement.ranks import ranks
from dagjudge.analysis.agreement.ratings import Rating, Ratings
from dagjudge.analysis.fields import name_of, result_of
from dagjudge.analysis.findings import Finding, Listing, Table
from dagjudge.analysis.labels.matching import Match
from dagjudge.model.case_result import CaseResult
from dagjudge.model.values import as_text, brief, counted

_WORST_GRADES = 5
_LONGEST_TEXT = 400


def disagreements(ratings: Ratings, matches: Mapping[int, Match]) -> list[Finding]:
    """Cases that stay out of the estimates are listed too, and count for no node."""
    cases = ratings.labelled + ratings.aside
    if verdicts := ratings.verdicts(cases):
        gaps = [float(given != label) for given, label in zip(*verdicts, strict=True)]
    elif len({rating.label for rating in cases}) < 2:
        return []
    else:
        # Ranks, since a score and a grade share no scale.
        apart = ranks([r.given for r in cases]) - ranks([r.label for r in cases])
        gaps = (abs(apart) / len(cases)).tolist()
    if not any(gaps):
        return []

    def badness(n: int) -> tuple[float, float, float]:
        miss = abs(cases[n].given - cases[n].label) if ratings.kind == "yes or no" else 0
        return gaps[n], miss, cases[n].confidence

    worst = sorted((n for n, gap in enumerate(gaps) if gap), key=badness, reverse=True)
    if verdicts:
        shown = [(cases[n], verdicts[1][n]) for n in worst]
        note = f"{counted(len(worst), 'disagreement')}, the worst first."
    else:
        shown = [(cases[n], brief(round(cases[n].label, 3))) for n in worst[:_WORST_GRADES]]
        note = "The cases that the score and the label rank furthest apart."
    rows = [_row(ratings, rating, label, matches.get(rating.position)) for rating, label in shown]
    texts = ("Reason" if ratings.metric else "Text", "Input", "Output", "Note")
    return [
        *_places(ratings.labelled, gaps, are_counts=bool(verdicts)),
        Listing("Worst cases", ("Case", "Judge", "Label", *texts), rows, heads=3, note=note),
    ]


def _places(cases: Sequence[Rating], gaps: Sequence[float], *, are_counts: bool) -> list[Finding]:
    through = defaultdict(list)
    for rating, gap in zip(cases, gaps, strict=False):
        for place in rating.visited:
            through[place].append(gap)
    if len(through) < 2:
        return []
    ranked = sorted(through.items(), key=lambda item: (-fmean(item[1]), item[0]))
    title = "Where the disagreements pass"
    if are_counts:
        rows = [(*place, len(met), int(sum(met)), fmean(met)) for place, met in ranked]
        return [Table(title, ("Place", "Kind", "Cases", "Disagreements", "Share"), rows)]
    means = [(*place, len(met), fmean(met)) for place, met in ranked]
    note = "A gap is how far apart score and label rank a case, as a share of all cases."
    return [Table(title, ("Place", "Kind", "Cases", "Mean gap"), means, note=note)]


def _row(ratings: Ratings, rating: Rating, label: str, match: Match | None) -> tuple[Any, ...]:
    case = ratings.run.cases[rating.position]
    asked, answered = _texts(case)
    result = result_of(case, ratings.metric) if ratings.metric else None
    # Without a reason the text stands in its place, and is not repeated.
    if result is not None:
        texts = [result.reason, asked, answered]
    else:
        texts = [answered, asked, None] if answered else [asked or "", None, None]
    notes = [match.label.note, match.aside and f"({match.aside})"] if match else []
    return name_of(case), rating.given, label, *texts, " ".join(filter(None, notes)) or None


def _texts(judged: CaseResult) -> tuple[str | None, str | None]:
    """The input and the output. Of a conversation, the last that each side said."""
    assert judged.case
    said = {turn.role: turn.content for turn in judged.case.turns or () if turn.content}
    asked, answered = (
        _cut(said.get(role) if value is None else value)
        for value, role in ((judged.case.input, "user"), (judged.case.output, "assistant"))
    )
    return asked, answered


def _cut(value: Any) -> str | None:
    if value is None:
        return None
    text = as_text(value)
    return text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT] + "…"
