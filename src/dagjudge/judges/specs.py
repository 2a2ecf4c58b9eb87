"""From a text such as `openai:MODEL`, and any configured settings, to a judge."""

import os
from functools import lru_cache
from typing import Any

from dagjudge.config import JudgeConfig
from dagjudge.judges.base import Judge
from dagjudge.judges.protocol import JudgeError

FORMS = "`local`, `openai:MODEL`, `instructor:PROVIDER/MODEL`"


def is_spec(text: str) -> bool:
    """Whether the text names a judge by itself, without a configuration."""
    provider, _, model = text.partition(":")
    return text == "local" or (provider in ("local", "openai", "instructor") and bool(model))


def build_judge(
    spec: str,
    settings: JudgeConfig | None,
    *,
    base_url: str | None,
    timeout: float | None,
    offline: bool,
) -> Judge:
    """The judge that `spec` names. Where there are `settings`, `spec` is their name.

    `timeout` wins over the settings, and so does `base_url` for an `openai:` judge.
    An `offline` judge needs no key.
    """
    is_configured, settings = settings is not None, settings or JudgeConfig(model=spec)
    needed = {"its key": settings.api_key_env} | {
        f"the header `{name}`": variable for name, variable in (settings.headers_env or {}).items()
    }
    for what, variable in needed.items():
        if variable and not os.environ.get(variable) and not offline:
            raise JudgeError(f"The judge `{spec}` needs {what} in {variable}.")
    options = settings.options() | ({"timeout": timeout} if timeout else {})
    if settings.headers_env:
        options["secret_headers"] = {
            name: os.environ.get(key, "") for name, key in settings.headers_env.items()
        }
    # A configured endpoint gets only the key that is configured for it.
    if settings.api_key_env or settings.base_url:
        options["api_key"] = os.environ.get(settings.api_key_env or "", "")
    if settings.model.startswith("instructor:"):
        # `--base-url` may be meant for another judge of the run, and must not get this key.
        options["base_url"] = settings.base_url if is_configured else base_url
        # The SDK reads variables of its own, so a judge serves only while they stay the same.
        return _build(settings.model, _Frozen(options), hash(frozenset(os.environ.items())))
    options.setdefault("api_key", os.environ.get("OPENAI_API_KEY", ""))
    options["base_url"] = base_url or settings.base_url or os.environ.get("OPENAI_BASE_URL")
    return _build(settings.model, _Frozen(options))


class _Frozen(dict[str, Any]):
    def __hash__(self) -> int:  # type: ignore[override]
        return hash(tuple(self))


@lru_cache(maxsize=32)
def _build(spec: str, options: _Frozen, _environment: int = 0) -> Judge:
    """Equal settings give one object, so that repeated calls share its model and G-Eval steps."""
    provider, _, model = spec.partition(":")
    if provider == "local":
        from dagjudge.judges.local import LocalJudge

        if model:
            advice = "Write `local`, or serve the model and use `openai:MODEL` with `--base-url`."
            raise JudgeError(f"`{spec}` names a model, but the local judge's are fixed. {advice}")
        return LocalJudge()
    if provider == "instructor":
        from dagjudge.judges.instructor import InstructorJudge

        return InstructorJudge(model, **options)
    from dagjudge.judges.openai import OpenAIJudge

    return OpenAIJudge(spec.removeprefix("openai:"), **options)
