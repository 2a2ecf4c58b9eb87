"""A project's configuration: `dagjudge.toml`, or `[tool.dagjudge]` in `pyproject.toml`."""

import os
import sys
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, ClassVar, Literal

from dagjudge.errors import DagjudgeError, suggest
from dagjudge.files import read_text
from dagjudge.functions.interface import marked_in

_POSITIVE = {"gt": 0}


@dataclass(frozen=True, kw_only=True)
class JudgeConfig:
    __pydantic_config__: ClassVar[Any] = {"extra": "forbid"}

    model: str
    base_url: str | None = None
    api_key_env: str | None = None
    headers: dict[str, str] | None = field(default=None, repr=False)
    headers_env: dict[str, str] | None = None
    """For each header that holds a secret, the name of its environment variable."""
    timeout: float | None = field(default=None, metadata=_POSITIVE)
    batch_size: int | None = field(default=None, metadata=_POSITIVE)
    concurrency: int | None = field(default=None, metadata=_POSITIVE)
    requests_per_minute: float | None = field(default=None, metadata=_POSITIVE)
    tokens_per_minute: float | None = field(default=None, metadata=_POSITIVE)
    input_price: float | None = field(default=None, metadata={"ge": 0})
    output_price: float | None = field(default=None, metadata={"ge": 0})
    cached_input_price: float | None = field(default=None, metadata={"ge": 0})
    parameters: dict[str, Any] | None = None
    vision: bool | None = None
    embedding_model: str | None = None
    embedding_price: float | None = field(default=None, metadata={"ge": 0})

    def __post_init__(self) -> None:
        if (self.input_price is None) != (self.output_price is None):
            raise ValueError("`input_price` and `output_price` go together")
        if self.cached_input_price is not None and self.input_price is None:
            raise ValueError("`cached_input_price` needs `input_price` and `output_price`")
        provider = self.model.partition(":")[0]
        if provider == "local" and (self.options() or self.base_url or self.headers_env):
            raise ValueError("a local judge takes only `model`")
        if provider == "instructor" and {"embedding_model", "embedding_price"} & {*self.options()}:
            raise ValueError("only an `openai:` judge gives embeddings")

    def options(self) -> dict[str, Any]:
        """Those that the judge's constructor takes as they are."""
        own = ("model", "base_url", "api_key_env", "headers_env")
        return {k: value for k, value in vars(self).items() if value is not None and k not in own}


@dataclass(frozen=True, kw_only=True)
class Config:
    __pydantic_config__: ClassVar[Any] = {"extra": "forbid"}

    folder: Path = Path()
    version: Literal[1] = 1
    judge: str | None = None
    judges: Mapping[str, JudgeConfig] = field(default_factory=dict)
    functions: tuple[str, ...] = ()
    cache: str = ".dagjudge/cache.sqlite"
    merge: bool = False

    def cache_path(self, chosen: bool | str | os.PathLike[str] | None = None) -> Path:
        return Path(chosen) if isinstance(chosen, str | os.PathLike) else self.folder / self.cache

    def marked_functions(self) -> dict[str, Callable[..., Any]]:
        found: dict[str, Callable[..., Any]] = {}
        for module in self.functions:
            for name, function in marked_in(import_from(self.folder, module)).items():
                if found.setdefault(name, function) is not function:
                    raise DagjudgeError(f"Two modules of the configuration define `{name}`.")
        return found


def find_config(near: Path | None = None) -> Config:
    """The nearest above the folder `near`, or else above the working directory."""
    starts = [*([near.resolve()] if near else []), Path.cwd()]
    for folder in (folder for start in starts for folder in (start, *start.parents)):
        for path in (folder / "dagjudge.toml", folder / "pyproject.toml"):
            if path.is_file() and (table := _table(path)) is not None:
                return _validated(table, path)
    return Config()


def _table(path: Path) -> Any:
    text = read_text(path)
    if path.name == "pyproject.toml" and "tool.dagjudge" not in text:
        return None
    try:
        document = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise DagjudgeError(f"{path} is not valid TOML: {error}.") from None
    match document:
        case {"tool": {"dagjudge": dict(table)}}:
            return table
        case {"tool": {"dagjudge": _}}:
            raise DagjudgeError(f"{path}: `tool.dagjudge` must be a table.")
    return None if path.stem == "pyproject" else document


def _validated(table: dict[str, Any], path: Path) -> Config:
    from pydantic import TypeAdapter, ValidationError

    if "folder" in table:
        raise DagjudgeError(f"{path}: `folder`: there is no such key.")
    try:
        return TypeAdapter(Config).validate_python({**table, "folder": path.parent})
    except ValidationError as error:
        problem = error.errors()[-1]
        cause = problem["msg"].removeprefix("Value error, ") + "."
        if problem["type"] == "unexpected_keyword_argument":
            known = fields(Config)[1:] if len(problem["loc"]) == 1 else fields(JudgeConfig)
            cause = (
                f"there is no such key. {suggest(str(problem['loc'][-1]), (f.name for f in known))}"
            )
        raise DagjudgeError(f"{path}: `{'.'.join(map(str, problem['loc']))}`: {cause}") from None


def import_from(folder: Path, module: str) -> ModuleType:
    """A module of the user's project, which need not be installed."""
    if (entry := str(folder.resolve())) not in sys.path:
        sys.path.insert(0, entry)
    try:
        imported = import_module(module)
    except (Exception, SystemExit) as error:
        raise DagjudgeError(f"Cannot import `{module}`: {type(error).__name__}: {error}") from error
    stem, origin = folder.joinpath(*module.split(".")), getattr(imported, "__file__", None)
    own = [path for path in (stem.with_suffix(".py"), stem / "__init__.py") if path.is_file()]
    if own and not (origin and Path(origin).resolve() in map(Path.resolve, own)):
        raise DagjudgeError(
            f"Cannot import {own[0]}: the name `{module}` is taken by {origin or 'Python'}. "
            "Rename one of them."
        )
    return imported
