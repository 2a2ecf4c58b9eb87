"""Where one result went: the nodes it ran, the branches it took, and where it erred."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from dagjudge.graph.outline import leaf_name
from dagjudge.graph.result import Result, Step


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
        route._follow(result.steps, "")
        return route

    @property
    def vertices(self) -> set[str]:
        """With a leaf for every branch, whether or not the graph has one there."""
        return {*self.steps, *(leaf_name(*branch) for branch in self.branches)}

    def _follow(self, steps: Sequence[Step], prefix: str) -> None:
        for step in steps:
            name = prefix + step.node
            self.steps.setdefault(name, []).append(step)
            if step.branch is not None:
                self.branches.add((name, step.branch))
            if step.status == "error":
                # A result holds only its first failure. Each step's reason names its own.
                origin, _, cause = step.reason.partition(": ")
                self._blame(prefix + origin, cause)
            for answer in (step, *step.units):
                if answer.steps:
                    self._follow(answer.steps, f"{name}.")

    def _blame(self, node: str, cause: str) -> None:
        while node:
            self.errors.setdefault(node, cause)
            node = node.rpartition(".")[0]
