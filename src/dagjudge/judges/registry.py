"""The judges of one Scorer, by the names that its rules use, and how each is made."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from dagjudge import judges as public
from dagjudge.config import Config, JudgeConfig
from dagjudge.errors import DagjudgeError, suggest
from dagjudge.judges.base import Judge, JudgeLike, as_judge
from dagjudge.judges.cache import Cache
from dagjudge.judges.limits import Budget, SharedReplies, Slots, memory_of
from dagjudge.judges.managed import ManagedJudge
from dagjudge.judges.protocol import JudgeError, JudgeNeed
from dagjudge.judges.sender import Sender

DEFAULT_CONCURRENCY = 16
FALLBACK_NOTE = "No judge was chosen, so the small local one is used. Nothing is sent anywhere."
_OWN_ADDRESS = (
    "The judge `{}` has its own address, so `--base-url` (`base_url`) would not be used for it. "
    "Set `base_url` on each judge, in Python or in dagjudge.toml."
)
_OWN_KEY = (
    "The judge `{}` has a key of its own, which `--base-url` (`base_url`) may not be meant to get. "
    "Set `base_url` on that judge in dagjudge.toml."
)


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
        return self.concurrency or sum(map(_concurrency_of, judges.values())) or DEFAULT_CONCURRENCY

    def follow(self, wanted: Set[str]) -> None:
        """Make the judge that a dataset names the default, unless one was chosen for this run."""
        if self._is_chosen or not wanted or wanted == {self.default}:
            return
        spec = min(wanted)
        # The cases must not leave a configured judge for another provider unasked.
        is_taken = self.default is not None or None in self.judges
        if is_taken or len(wanted) > 1 or " " in spec or not _is_spec(spec):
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
            node = f"`{need.node}` in `{metric}`" if metric else "This request"
            judge.needs.add(need.verb)
            if self.budget.max_cost is not None and None in (judge.input_price, judge.output_price):
                raise DagjudgeError(
                    f"A cost limit needs the prices of {judge.name}. Give the judge a name in "
                    "dagjudge.toml, with `input_price` and `output_price`."
                )
            if need.has_examples and not judge.uses_examples:
                note = f"{judge.name} does not use examples, so those of {node} are not sent."
                self.notes[note] = None
            if cause := judge.cannot_answer(need):
                raise DagjudgeError(f"{node} cannot be answered. {cause}")

    def load(self) -> None:
        """Slow work, such as a download with its own progress bar."""
        for judge in () if self.offline else list(self.judges.values()):
            judge.ensure_loaded()

    def share_budget(self, budget: Budget) -> None:
        """Go on with another registry's budget, as a server does when its rules change."""
        self.budget = budget
        for managed in self.judges.values():
            managed.sender.budget = budget

    async def disconnect(self) -> None:
        """Close the running loop's connections, unless another caller is using the judge."""
        for managed in self.judges.values():
            if all(slots.is_idle for slots in managed.memory.slots.values()):
                await managed.aclose()

    def _managed(self, judge: Judge) -> ManagedJudge:
        size, known = _concurrency_of(judge), memory_of(judge.original).slots
        slots = self._slots or known.get(size) or known.setdefault(size, Slots(size))
        sender = Sender(judge, slots, self.budget)
        return ManagedJudge(sender, self.cache, self.offline, self.shared)

    def _find(self, name: str | None) -> Judge:
        chosen = self._choice(name)
        if not isinstance(chosen, str):
            judge = as_judge(chosen)
            if name is None and self.base_url and judge.name.startswith(("openai:", "instructor:")):
                raise DagjudgeError(_OWN_ADDRESS.format(judge.name))
            return judge
        if not (settings := self.config.judges.get(chosen)) and not _is_spec(chosen):
            raise DagjudgeError(self._unknown(chosen, in_rules=name is not None))
        base_url = self.base_url if self.base_url and self._is_redirected(chosen) else None
        settings = settings or JudgeConfig(model=chosen)
        return _judge_of(chosen, settings, base_url, self.timeout, offline=self.offline)

    def _choice(self, name: str | None) -> JudgeLike | str:
        chosen = name or self.default or "local"
        return self.named.get(chosen, chosen) if isinstance(chosen, str) else chosen

    def _is_redirected(self, spec: str) -> bool:
        """Whether `base_url` is this judge's address. Where a key or a case could stray, refuse."""
        settings = self.config.judges.get(spec)
        has_own_sdk = (settings.model if settings else spec).startswith("instructor:")
        if spec == self._choice(None):
            if settings and has_own_sdk:
                raise DagjudgeError(_OWN_ADDRESS.format(spec))
            return True
        if has_own_sdk or (settings and settings.base_url):
            return False
        if settings and (settings.api_key_env or settings.headers_env):
            raise DagjudgeError(_OWN_KEY.format(spec))
        return True

    def _unknown(self, name: str, *, in_rules: bool) -> str:
        forms = f"Use {', '.join(f'`{form}`' for _, form in _KINDS.values())} or a configured name."
        advice = f"Add `[judges.{name}]` to dagjudge.toml." if in_rules else forms
        near = suggest(name, [*self.config.judges, *self.named, "local"], advice)
        return f"There is no judge named `{name}`. {near}"


def _concurrency_of(judge: Judge) -> int:
    return judge.concurrency or DEFAULT_CONCURRENCY


_KINDS = {
    "local": ("LocalJudge", "local"),
    "openai": ("OpenAIJudge", "openai:MODEL"),
    "instructor": ("InstructorJudge", "instructor:PROVIDER/MODEL"),
}
"""By the word before the colon: the class in `dagjudge.judges`, and the form of its name."""
_OPENAI_VARIABLES = ("OPENAI_API_KEY", "OPENAI_BASE_URL")


def _is_spec(text: str) -> bool:
    """Whether the text names a judge by itself, without a configuration."""
    provider, _, model = text.partition(":")
    return text == "local" or (provider in _KINDS and bool(model))


def _judge_of(
    name: str, settings: JudgeConfig, base_url: str | None, timeout: float | None, *, offline: bool
) -> Judge:
    """`base_url` and `timeout` win over the settings. An `offline` judge needs no key."""

    def secret(what: str, variable: str | None) -> str:
        if variable and not os.environ.get(variable) and not offline:
            raise JudgeError(f"The judge `{name}` needs {what} in {variable}.")
        return os.environ.get(variable or "", "")

    options = _Frozen(settings.options())
    options |= {"base_url": address} if (address := base_url or settings.base_url) else {}
    options |= {"timeout": timeout} if timeout else {}
    # A configured endpoint gets only the key that is configured for it.
    if settings.api_key_env or settings.base_url:
        options["api_key"] = secret("its key", settings.api_key_env)
    if headers := settings.headers_env:
        options["secret_headers"] = {h: secret(f"the header `{h}`", headers[h]) for h in headers}
    # A judge reads the environment, so it serves only while that stays the same.
    read = os.environ if settings.model.startswith("instructor:") else _OPENAI_VARIABLES
    return _build(settings.model, options, hash(frozenset((v, os.getenv(v)) for v in read)))


class _Frozen(dict[str, Any]):
    def __hash__(self) -> int:  # type: ignore[override]
        return hash(tuple(self))


@lru_cache(maxsize=32)
def _build(spec: str, options: _Frozen, _environment: int) -> Judge:
    """Equal settings give one object, so that repeated calls share its model and G-Eval steps."""
    provider, _, model = spec.partition(":")
    if provider == "local" and model:
        advice = "Write `local`, or serve the model and use `openai:MODEL` with `--base-url`."
        raise JudgeError(f"`{spec}` names a model, but the local judge's are fixed. {advice}")
    if provider not in _KINDS:  # A configuration may give a bare name of a model.
        provider, model = "openai", spec
    if provider != "local" and not model:
        raise JudgeError(f"`{spec}` needs the name of a model, as in `{_KINDS[provider][1]}`.")
    kind = getattr(public, _KINDS[provider][0])
    judge: Judge = kind(model, **options) if model else kind()
    return judge
