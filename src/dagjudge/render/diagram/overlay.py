"""Puts results on a scene: one case's answers, or a run's counts."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from dagjudge.engine.graph import EACH_UNIT
from dagjudge.engine.outline import leaf_name
from dagjudge.model.result import PER_UNIT_KINDS, Result, Step, named_steps
from dagjudge.model.values import brief, counted
from dagjudge.render.diagram.scene import Line, Scene, lines
from dagjudge.render.figures import number, percent


@dataclass
class Route:
    """A node of a used metric is named `outer.inner`. Under `each` it has a step for each unit."""

    steps: dict[str, list[Step]] = field(default_factory=dict)
    branches: set[tuple[str, str]] = field(default_factory=set)
    errors: dict[str, str] = field(default_factory=dict)
    """The cause, by the node where an error began and by each `use` around it."""

    @classmethod
    def of(cls, result: Result) -> "Route":
        route = cls()
        for failure in (result.error, *(extra.error for extra in result.reported.values())):
            if failure and failure.node:
                route._blame(failure.node, failure.cause)
        for name, step in named_steps(result.steps):
            route.steps.setdefault(name, []).append(step)
            if step.branch is not None:
                route.branches.add((name, step.branch))
            if step.error:
                route._blame(name.removesuffix(step.node) + step.error.node, step.error.cause)
        return route

    @property
    def vertices(self) -> set[str]:
        """With a leaf for every branch, whether or not the graph has one there."""
        return {*self.steps, *(leaf_name(*branch) for branch in self.branches)}

    def _blame(self, node: str, cause: str) -> None:
        while node:
            self.errors.setdefault(node, cause)
            node = node.rpartition(".")[0]


_LIT, _THINNEST, _WIDEST = 2.2, 1.0, 5.0
_UNITS = {"on": "call", "each": "unit"}


def show_case(scene: Scene, result: Result) -> None:
    route = Route.of(result)
    _fade(scene, route.vertices, route.branches)
    scene.subtitle = lines("error" if result.error else "answer", _outcome(result), 3)
    for edge in scene.edges:
        if edge.role == "branch" and not edge.is_faded:
            edge.width = _LIT
    for name, vertex in scene.vertices.items():
        steps = route.steps.get(name, ())
        if name in route.errors:
            vertex.has_erred = True
            vertex.outcome = lines("error", f"error: {route.errors[name]}", 4)
        elif steps and vertex.kind in PER_UNIT_KINDS:
            units = sum(len(step.units) for step in steps)
            vertex.outcome = lines("answer", counted(units, _UNITS[vertex.kind]))
        elif steps:
            vertex.outcome = lines("answer", "→ " + ", ".join(map(_answer, steps)), 3)
            if len(steps) == 1 and vertex.kind == "verdict" and _is_number(steps[0].answer):
                vertex.score = steps[0].answer
    if result.path and result.score is not None:
        taken = [branch for node, branch in route.branches if node == result.path[-1]]
        leaf = scene.vertices.get(leaf_name(result.path[-1], taken[0])) if len(taken) == 1 else None
        if leaf and leaf.score is None:
            leaf.score, leaf.outcome = result.score, lines("answer", f"→ {number(result.score)}")


def show_traffic(scene: Scene, results: Sequence[Result]) -> None:
    """Under a `use` with `each`, one case may take several branches of a node."""
    routes, noun = _routes(scene, results)
    visits, errors, stopped, skipped = (Counter[str]() for _ in range(4))
    taken: Counter[tuple[str, str]] = Counter()
    numbers: dict[str, list[float]] = defaultdict(list)
    for route in routes:
        visits.update(route.vertices)
        taken.update(route.branches)
        errors.update(route.errors.keys())
        for name, steps in route.steps.items():
            stopped[name] += name not in route.errors and any(s.status == "error" for s in steps)
            skipped[name] += all(s.status == "skipped" and s.branch is None for s in steps)
            numbers[name] += [step.answer for step in steps if _is_number(step.answer)]
    _fade(scene, visits, taken)
    failures = sum(result.status == "error" for result in results)
    total = counted(len(results), "case")
    if noun != "case":
        holders = sum(any(step.units for step in result.steps) for result in results)
        total = f"{counted(len(routes), noun)} in {holders:,} of {total}"
        scene.vertices[scene.start].is_faded = not results
    scene.subtitle = lines("answer", total)
    scene.subtitle += _errors(failures) or lines("note", "no errors")
    for edge in scene.edges:
        if edge.role == "branch" and (count := taken[edge.tail.name, edge.branch]):
            edge.count = f"{count:,}"
            edge.width = round(_THINNEST + (_WIDEST - _THINNEST) * count / len(routes), 2)
    for name, vertex in scene.vertices.items():
        if not vertex.is_named or not visits[name]:
            continue
        facts = [counted(visits[name], noun)]
        if numbers[name]:
            facts.append(f"mean {number(fmean(numbers[name]))}")
        vertex.outcome = lines("answer", " · ".join(facts)) + _errors(errors[name])
        if skipped[name]:
            vertex.outcome += lines("note", f"{skipped[name]:,} skipped")
        if stopped[name]:
            vertex.outcome += lines("note", f"{stopped[name]:,} stopped by another's error")


def show_change(scene: Scene, before: Sequence[Result], after: Sequence[Result]) -> None:
    """Each branch gets its new count and the change. The most changed branch is the widest."""
    (old, noun), (new, _) = _routes(scene, before), _routes(scene, after)
    routes = old, new
    was, now = (Counter(name for route in own for name in route.vertices) for own in routes)
    took, takes = (Counter(branch for route in own for branch in route.branches) for own in routes)
    _fade(scene, was + now, took + takes)
    most = max((abs(takes[branch] - took[branch]) for branch in took + takes), default=0) or 1
    for edge in scene.edges:
        if edge.role == "branch" and not edge.is_faded:
            count = takes[edge.tail.name, edge.branch]
            change = count - took[edge.tail.name, edge.branch]
            edge.count = f"{count:,}" + f" ({change:+,})".replace("-", "−") * bool(change)
            edge.width = round(_THINNEST + (_WIDEST - _THINNEST) * abs(change) / most, 2)
    for name, vertex in scene.vertices.items():
        if vertex.is_named and was[name] != now[name]:
            vertex.outcome = lines("answer", f"{was[name]:,} → {counted(now[name], noun)}")


def _routes(scene: Scene, results: Sequence[Result]) -> tuple[list[Route], str]:
    """What is counted, and its name: the cases, or the units of the metric's `on` or `each`."""
    if (start := scene.vertices.get(scene.start)) is None or start.kind not in PER_UNIT_KINDS:
        return list(map(Route.of, results)), "case"
    entry = Step(node=start.name, kind=start.kind, branch=EACH_UNIT)
    units = (unit for result in results for step in result.steps for unit in step.units)
    walks = (Result(status="scored", steps=[entry, *unit.steps]) for unit in units if unit.steps)
    return list(map(Route.of, walks)), _UNITS[start.kind]


def _fade(scene: Scene, visited: Collection[str], taken: Iterable[tuple[str, str]]) -> None:
    for name, vertex in scene.vertices.items():
        vertex.is_faded = name not in visited
    for edge in scene.edges:
        if edge.role == "branch":
            edge.is_faded = (edge.tail.name, edge.branch) not in taken
        else:
            edge.is_faded = edge.tail.is_faded or edge.head.is_faded


def _is_number(answer: Any) -> bool:
    """Not yes or no, nor a whole number too long to average."""
    return type(answer) in (int, float) and abs(answer) < 1e300


def _errors(count: int) -> list[Line]:
    return lines("error", counted(count, "error")) if count else []


def _outcome(result: Result) -> str:
    if result.status != "scored":
        return result.status if result.path else f"{result.status}: {result.reason}"
    facts = [
        None if result.passed is None else "passed" if result.passed else "failed",
        None if result.score is None else f"score {number(result.score)}",
        result.label and brief(result.label),
    ]
    return " · ".join(filter(None, facts))


def _answer(step: Step) -> str:
    if step.status != "answered":
        return step.branch or ("stopped by an error" if step.status == "error" else "skipped")
    answer = number(step.answer) if _is_number(step.answer) else brief(step.answer, 80)
    if step.units and all(isinstance(unit.answer, bool) for unit in step.units):
        return f"{answer} (yes for {sum(u.answer for u in step.units)} of {len(step.units)})"
    return answer if step.confidence is None else f"{answer} ({percent(step.confidence, 0)} sure)"
