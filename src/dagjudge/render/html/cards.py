"""Findings, laid out as cards."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from dagjudge.analysis.findings import Curve, Finding, Message, Scalar, Table


@dataclass
class Card:
    finding: Finding
    scalars: list[tuple[str, Scalar]] = field(default_factory=list)

    @property
    def sort(self) -> str:
        sorts = (Scalar, Table, Curve, Message)
        return next(sort.__name__.lower() for sort in sorts if isinstance(self.finding, sort))

    @property
    def notes(self) -> list[str]:
        parts = (self.finding, *(scalar for _, scalar in self.scalars))
        return [*dict.fromkeys(part.note for part in parts if part.note)]


def cards_of(findings: Sequence[Finding]) -> list[Card]:
    """A scalar titled "ROC, AUC" goes on the card of a curve or table titled "ROC" beside it."""
    cards = {place: Card(finding) for place, finding in enumerate(findings)}
    for place, finding in enumerate(findings):
        if not isinstance(finding, Scalar):
            continue
        title, _, name = finding.title.rpartition(", ")
        beside = (cards[near] for near in (place + 1, place - 1) if near in cards)
        if host := next(
            (c for c in beside if c.sort != "scalar" and c.finding.title == title), None
        ):
            host.scalars.append((name, finding))
            del cards[place]
    return [*cards.values()]
