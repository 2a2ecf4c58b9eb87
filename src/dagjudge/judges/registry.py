"""The judges of one Scorer, by the names that its rules use."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import dataclass, field

from dagjudge.config import Config
from dagjudge.errors import DagjudgeError, suggest
from dagjudge.judges.base import Judge, JudgeLike, as_judge
from dagjudge.judges.cache import Cache
from dagjudge.judges.limits import Budget, SharedReplies, Slots, memory_of
from dagjudge.judges.managed import ManagedJudge
from dagjudge.judges.protocol import JudgeNeed
from dagjudge.judges.sender import Sender
from dagjudge.judges.specs import FORMS, build_judge, is_spec

DEFAULT_CONCURRENCY = 16
FALLBACK_NOTE = "No judge was chosen, so the small local one is used. Nothing is sent anywhere."


@dataclass
class JudgeRegistry:
    """Calling it with a name, or None for the default, gives that judge."""

    config: Config
    default: JudgeLike | str | None = None
    named: Mapping[str, JudgeLike | str] = field(default_factory=dict)
    base_url: str | None = None
    timeout: float | None = None
    concurrency: int | None = None
    """For all judges together. Without it each has its own."""
    cache: Cache | None = None
    offline: bool = False
    detour: Callable[[Judge], Judge] | None = None
    """Gives the judge to ask in place of each, as for batches."""
    budget: Budget = field(default_factory=Budget)
    shared: SharedReplies = field(default_factory=SharedReplies)

    def __post_init__(self) -> None:
        self._is_chosen = self.default is not None
        if self.default is None:
            self.default = os.environ.get("DAGJUDGE_JUDGE") or self.config.judge
        self.judges: dict[str | None, ManagedJudge] = {}
        self._slots = Slots(self.concurrency) if self.concurrency else None
        self.notes: dict[str, None] = {}
        """What the user should know before anything runs."""
        self._needs: dict[str | None, set[str]] = {}

    def __call__(self, name: str | None) -> ManagedJudge:
        if name not in self.judges:
            judge = self._find(name)
            judge = self.detour(judge) if self.detour else judge
            twin = next((m for m in self.judges.values() if m.original is judge.original), None)
            self.judges.setdefault(name, twin or self._managed(judge))
        return self.judges[name]

    @property
    def uses_fallback(self) -> bool:
        """No judge was chosen, and one is needed."""
        return self.default is None and None in self.judges

    @property
    def requests_at_once(self) -> int:
        judges = {id(managed): managed.judge for managed in self.judges.values()}
        return self.concurrency or sum(map(concurrency_of, judges.values())) or DEFAULT_CONCURRENCY

    def follow(self, wanted: Set[str]) -> None:
        """Make the judge that a dataset names the default, unless one was chosen for this run."""
        if self._is_chosen or not wanted or wanted == {self.default}:
            return
        spec = min(wanted)
        # The cases must not leave a configured judge for another provider unasked.
        is_taken = self.default is not None or None in self.judges
        if is_taken or len(wanted) > 1 or " " in spec or not is_spec(spec):
            other = f", but the default judge is {self.default or 'local'}" if is_taken else ""
            raise DagjudgeError(
                f"The dataset's evaluators ask for {' and '.join(sorted(wanted))}{other}. "
                "Choose the judge for all of them with `--judge`."
            )
        self.default = spec

    def prepare(self, needs: Iterable[JudgeNeed], metric: str) -> None:
        """Refuse a judge that is unknown, or cannot do what a node asks, before anything runs."""
        for need in needs:
            judge = self(need.name)
            self._needs.setdefault(need.name, set()).add(
                "choose" if need.verb == "write" else need.verb
            )
            if self.budget.max_cost is not None and None in (judge.input_price, judge.output_price):
                raise DagjudgeError(
                    f"A cost limit needs the prices of {judge.name}. Give the judge a name in "
                    "dagjudge.toml, with `input_price` and `output_price`."
                )
            if need.has_examples and not judge.uses_examples:
                where = f"`{need.node}` in `{metric}`"
                self.notes[
                    f"{judge.name} does not use examples, so those of {where} are not sent."
                ] = None
            if cause := judge.cannot_answer(need):
                who = f"`{need.node}` in `{metric}`" if metric else "This request"
                raise DagjudgeError(f"{who} cannot be answered. {cause}")

    def load(self) -> None:
        """Slow work, such as a download with its own progress bar."""
        for name, needs in () if self.offline else self._needs.items():
            self(name).load(needs)

    async def disconnect(self) -> None:
        """Close the running loop's connections, unless another caller is using the judge."""
        for managed in self.judges.values():
            is_idle = all(slots.is_idle for slots in managed.memory.slots.values())
            if is_idle:
                await managed.aclose()

    def _managed(self, judge: Judge) -> ManagedJudge:
        size, known = concurrency_of(judge), memory_of(judge.original).slots
        slots = self._slots or known.get(size) or known.setdefault(size, Slots(size))
        return ManagedJudge(
            Sender(judge, slots, self.budget), self.cache, self.offline, self.shared
        )

    def _find(self, name: str | None) -> Judge:
        chosen = name or self.default or "local"
        chosen = self.named.get(chosen, chosen) if isinstance(chosen, str) else chosen
        if not isinstance(chosen, str):
            return as_judge(chosen)
        if not (settings := self.config.judges.get(chosen)) and not is_spec(chosen):
            raise DagjudgeError(self._unknown(chosen, in_rules=name is not None))
        base_url = self.base_url if name is None or not (settings and settings.base_url) else None
        if name is not None and chosen.startswith("instructor:"):
            base_url = None  # It is the default judge's server, which must not get this one's key.
        return build_judge(
            chosen, settings, base_url=base_url, timeout=self.timeout, offline=self.offline
        )

    def _unknown(self, name: str, *, in_rules: bool) -> str:
        forms = f"Use {FORMS} or a configured name."
        advice = f"Add `[judges.{name}]` to dagjudge.toml." if in_rules else forms
        near = suggest(name, [*self.config.judges, *self.named, "local"], advice)
        return f"There is no judge named `{name}`. {near}"


def concurrency_of(judge: Judge) -> int:
    return judge.concurrency or DEFAULT_CONCURRENCY
