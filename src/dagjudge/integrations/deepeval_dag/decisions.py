"""From DeepEval's flow, where a node runs once all its parents have, to a chain of decisions.

A verdict with a score or a metric is a leaf. Whether a leaf is reached comes down to the answers
of the judgements above it. Asking those in turn, and striking out leaves, gives the chain.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from dagjudge.compiler.metrics import MAX_NODES
from dagjudge.compiler.structure import MAX_DEPTH
from dagjudge.errors import DagjudgeError
from dagjudge.integrations.deepeval_dag.document import Answer, Dag, VerdictEntry

Condition = Mapping[str, frozenset[Answer]]
"""The answers that each judgement must give one of."""


@dataclass(frozen=True)
class End:
    """The leaves that were reached. With none or two, DeepEval has no defined score."""

    leaves: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Decision:
    judgement: str
    branches: dict[Answer, Decision | End]


def conditions(dag: Dag) -> dict[str, Condition]:
    """When each node runs."""
    found: dict[str, Condition] = {}
    for id, node in dag.nodes.items():
        parents = dag.parents[id]
        if isinstance(node, VerdictEntry):
            # A shared verdict waits for all its judgements, and heeds only the first.
            found[id] = _all_of([*map(found.__getitem__, parents), _on(parents[0], [node])])
            continue
        needed = []
        siblings: dict[str, list[VerdictEntry]] = {}
        for parent in parents:
            above, owners = dag.nodes[parent], dag.parents[parent]
            if isinstance(above, VerdictEntry) and len(owners) == 1:
                siblings.setdefault(owners[0], []).append(above)
            else:
                needed.append(found[parent])
        # Of one judgement's own verdicts, any will do.
        for judgement, verdicts in siblings.items():
            needed += [found[judgement], _on(judgement, verdicts)]
        found[id] = _all_of(needed)
    return found


def _on(judgement: str, verdicts: list[VerdictEntry]) -> Condition:
    return {judgement: frozenset(verdict.verdict for verdict in verdicts)}


def _all_of(parts: list[Condition]) -> Condition:
    whole: dict[str, frozenset[Answer]] = {}
    for part in parts:
        for judgement, answers in part.items():
            whole[judgement] = whole.get(judgement, answers) & answers
    return whole


class Chain:
    """`start` is the first decision. Ways that leave the same leaves open meet again."""

    def __init__(self, dag: Dag) -> None:
        self._dag = dag
        self._conditions = conditions(dag)
        # One with a single verdict decides nothing.
        judgements = [id for id in dag.nodes if len(dag.answers(id)) > 1]
        self._known: dict[tuple[tuple[str, ...], str], Decision] = {}
        leaves = [
            id
            for id, node in dag.nodes.items()
            if isinstance(node, VerdictEntry) and not node.children and self.can_run(id)
        ]
        self.start = self._decide(tuple(leaves), judgements, depth=0)

    @property
    def decisions(self) -> list[Decision]:
        return list(self._known.values())

    def can_run(self, id: str) -> bool:
        return all(self._conditions[id].values())

    def _decide(self, leaves: tuple[str, ...], unasked: list[str], depth: int) -> Decision | End:
        waiting = {leaf: self._conditions[leaf].keys() & unasked for leaf in leaves}
        # Leaves that give the same score do not disagree.
        reached = {self._outcome(leaf): leaf for leaf in reversed(leaves) if not waiting[leaf]}
        wanted = set().union(*waiting.values())
        if len(reached) > 1 or not wanted:
            return End(tuple(reached.values())[::-1][:2])
        leaves = tuple(leaf for leaf in leaves if waiting[leaf] or leaf in reached.values())
        judgement, *later = (id for id in unasked if id in wanted)
        if known := self._known.get((leaves, judgement)):
            return known
        if len(self._known) >= MAX_NODES or depth >= MAX_DEPTH:
            raise DagjudgeError("Its judgements combine in too many ways for one metric.")
        decision = self._known[leaves, judgement] = Decision(judgement, {})
        for answer in self._dag.answers(judgement):
            left = (
                leaf for leaf in leaves if answer in self._conditions[leaf].get(judgement, [answer])
            )
            decision.branches[answer] = self._decide(tuple(left), later, depth + 1)
        return decision

    def _outcome(self, leaf: str) -> str:
        return self._dag.nodes[leaf].model_dump_json(include={"score", "child"})
