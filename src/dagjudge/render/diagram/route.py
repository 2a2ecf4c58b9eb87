"""Where one result went: the nodes it ran, the branches it took, and where it erred."""

from dataclasses import dataclass, field

from dagjudge.engine.outline import leaf_name
from dagjudge.model.result import Result, Step, named_steps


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
