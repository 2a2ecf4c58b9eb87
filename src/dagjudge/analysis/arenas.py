"""A Bradley-Terry leaderboard from the matches of arena nodes."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from dagjudge.analysis.fields import (
    Grouping,
    absence,
    choose_metric,
    grouping,
    left_out,
    main_metrics,
    nodes_of,
)
from dagjudge.analysis.findings import Finding, Message, Table
from dagjudge.analysis.stats import Z, require_stats
from dagjudge.model.result import named_steps
from dagjudge.model.run import Run

_AVERAGE = 1000
_ELO_POINTS = 400 / math.log(10)


class _Match(NamedTuple):
    case: int
    cluster: int
    """The position of the first case of its group."""
    first: str
    second: str
    share: float
    """What the first took: 1, 0, or a half for a tie."""


def leaderboard(run: Run, *, metric: str | None = None, group: str | None = None) -> list[Finding]:
    """Each arena's contestants, rated on the Elo scale with 95% intervals. 1000 is the average.

    `metric` keeps it to one metric. `group` is the path that says which cases are tries of one.
    """
    findings: list[Finding] = []
    for name in main_metrics(run) if metric is None else [choose_metric(run, metric)]:
        arenas = _matches(run, name, grouping(run, group))
        for node, matches in arenas.items():
            title = f"Leaderboard of {name}" + f", {node}" * (len(arenas) > 1)
            played = {match.case for match in matches}
            cases = left_out(
                None if position in played else absence(case, name) or "on another path"
                for position, case in enumerate(run.cases)
            )
            findings += _tables(matches, title, cases)
    return findings or [Message("Leaderboard", "No arena node ran.")]


def has_arena(run: Run) -> bool:
    if not any(n["kind"] == "arena" for name in run.metrics for _, n in nodes_of(run, name)):
        return False
    results = (result for case in run.cases for result in case.results.values())
    return any(step.kind == "arena" for result in results for _, step in named_steps(result.steps))


def _matches(run: Run, metric: str, group_of: Grouping | None) -> dict[str, list[_Match]]:
    found: dict[str, list[_Match]] = defaultdict(list)
    firsts: dict[str, int] = {}
    for position, case in enumerate(run.cases):
        cluster = firsts.setdefault(group_of(case), position) if group_of else position
        for node, step in named_steps(case.results[metric].steps if metric in case.results else ()):
            if step.kind != "arena":
                continue
            matches = found[node]
            for unit in step.units if step.status == "answered" else ():
                first, second = unit.unit
                share = {first: 1, second: 0}.get(unit.answer, 0.5)
                matches.append(_Match(position, cluster, first, second, share))
    return found


def _tables(matches: list[_Match], title: str, cases: str) -> Iterator[Finding]:
    import networkx as nx

    if not matches:
        yield Message(title, f"No match was decided. {cases}")
    groups = list(nx.connected_components(nx.Graph((m.first, m.second) for m in matches)))
    for number, group in enumerate(groups, 1):
        own, names = [match for match in matches if match.first in group], sorted(group)
        tally = Counter((m.first, m.share) for m in own) + Counter(
            (m.second, 1 - m.share) for m in own
        )
        rows: list[list[Any]] = [
            [
                name,
                round(rating),
                f"{rating - margin:,.0f} to {rating + margin:,.0f}",
                *(tally[name, share] for share in (1, 0.5, 0)),
            ]
            for name, (rating, margin) in zip(names, _ratings(own, names), strict=True)
        ]
        apart = " The groups never met, so their ratings cannot be compared." * (len(groups) > 1)
        yield Table(
            title + f", group {number}" * bool(apart),
            ["Contestant", "Elo", "95% interval", "Won", "Tied", "Lost"],
            sorted(rows, key=lambda row: -row[1]),
            note=cases + apart,
        )


def _ratings(matches: list[_Match], names: list[str]) -> list[tuple[float, float]]:
    """Each contestant's rating and its margin of error."""
    require_stats("A leaderboard")
    import numpy as np
    from scipy import optimize, sparse, special

    # One imagined win and loss each, spread over all rivals, keep an unbeaten rating finite.
    size, place = len(names), {name: position for position, name in enumerate(names)}
    imagined = [(a, b) for a in range(size) for b in range(size) if a != b]
    sides = np.array([(place[m.first], place[m.second]) for m in matches] + imagined)
    shares = np.array([m.share for m in matches] + [1] * len(imagined))
    weights = np.array([1] * len(matches) + [1 / (size - 1)] * len(imagined))
    everyone = sparse.eye_array(size, format="csr")
    design = everyone[sides[:, 0]] - everyone[sides[:, 1]]

    def residuals(strengths: Any) -> Any:
        return shares - special.expit(design @ strengths)

    def information(strengths: Any) -> Any:
        chance = special.expit(design @ strengths)
        return (design.T @ sparse.diags_array(weights * chance * (1 - chance)) @ design).toarray()

    # Only differences are determined, so the sum is held at 0.
    strengths = optimize.root(
        lambda x: x.sum() - design.T @ (weights * residuals(x)),
        np.zeros(size),
        jac=lambda x: 1 + information(x),
        method="lm",
    ).x
    # A sandwich estimate, with one case's matches taken together: they share the same outputs.
    pulls = sparse.diags_array(np.sqrt(weights) * residuals(strengths)) @ design
    clusters = [m.cluster for m in matches] + [
        matches[-1].case + 1 + n for n in range(len(imagined))
    ]
    by_case = sparse.csr_array((np.ones(len(clusters)), (clusters, range(len(clusters))))) @ pulls
    bread = np.linalg.inv(1 + information(strengths))
    variances = np.diag(bread @ (by_case.T @ by_case).toarray() @ bread)
    return [
        (float(_AVERAGE + _ELO_POINTS * strength), _ELO_POINTS * Z * math.sqrt(variance))
        for strength, variance in zip(strengths, variances, strict=True)
    ]
