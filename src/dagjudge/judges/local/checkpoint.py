"""A T5 model's files, from a folder or the Hugging Face hub, and their converted copy."""

import hashlib
import json
import re
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

CONVERSION_VERSION = 1
"""Raise this when `convert` writes something else, so that older copies are not used."""


@dataclass(frozen=True)
class Checkpoint:
    """One version of a model. Finding it fetches its configuration only."""

    folder: Path
    config: dict[str, Any]
    revision: str
    repository: str | None = None

    @classmethod
    def find(cls, model: str) -> "Checkpoint":
        """The folder of that name, else the hub's model, in the version already here if any."""
        folder = Path(model).expanduser()
        if folder.is_dir():
            return cls(folder, _t5_config(folder), _stamp(folder))
        if folder.is_absolute() or model.startswith("."):
            raise FileNotFoundError("there is no such folder")
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        cached = try_to_load_from_cache(model, "config.json")
        config = cached if isinstance(cached, str) else hf_hub_download(model, "config.json")
        snapshot = Path(config).parent
        return cls(snapshot, _t5_config(snapshot), snapshot.name, model)

    @property
    def converted(self) -> Path:
        """Where the copy that CTranslate2 reads is kept."""
        from platformdirs import user_cache_path

        name = re.sub(r"[^\w.-]+", "--", self.repository or self.folder.resolve().name)
        models = user_cache_path("dagjudge", appauthor=False) / "models"
        return models / f"{name}-{self.revision[:16]}-v{CONVERSION_VERSION}"

    def tokenizer(self) -> Path:
        """The tokenizer's file, downloaded if need be."""
        if self.repository is None:
            return self.folder / "tokenizer.json"
        from huggingface_hub import hf_hub_download

        return Path(hf_hub_download(self.repository, "tokenizer.json", revision=self.revision))

    def prepare(self) -> Path:
        """The converted copy, downloaded and made if need be. It is there whole or not at all."""
        target = self.converted
        if target.is_dir():
            return target
        from dagjudge.judges.local.convert import convert

        source = self._download()
        if not (source / "tokenizer.json").is_file() or not any(source.glob("*.safetensors")):
            raise FileNotFoundError("it needs a tokenizer.json and weights in .safetensors files")
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".converting-") as scratch:
            draft = Path(scratch, "model")
            draft.mkdir()
            convert(source, self.config, draft)
            shutil.copyfile(source / "tokenizer.json", draft / "tokenizer.json")
            try:
                draft.rename(target)
            except OSError:
                if not target.is_dir():  # Otherwise another process finished first.
                    raise
        return target

    def _download(self) -> Path:
        if self.repository is None:
            return self.folder
        from huggingface_hub import snapshot_download

        wanted = ["tokenizer.json", "model*.safetensors"]
        return Path(
            snapshot_download(self.repository, revision=self.revision, allow_patterns=wanted)
        )


def _t5_config(folder: Path) -> dict[str, Any]:
    config: dict[str, Any] = json.loads((folder / "config.json").read_bytes())
    if (kind := config.get("model_type")) not in ("t5", "mt5"):
        raise ValueError(f"its type is `{kind}`, and the local judge runs only T5 models")
    return config


def _stamp(folder: Path) -> str:
    """What stands for a folder's revision: hashing gigabytes would slow every start."""
    files = [folder / "config.json", *folder.glob("tokenizer.json"), *folder.glob("*.safetensors")]
    facts = [(str(f.resolve()), f.stat().st_size, f.stat().st_mtime_ns) for f in sorted(files)]
    return hashlib.sha256(repr(facts).encode()).hexdigest()
