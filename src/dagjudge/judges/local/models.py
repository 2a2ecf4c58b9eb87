"""The local judge's models. Each is downloaded, converted and loaded when it is first needed."""

import math
import os
import re
import shutil
import tempfile
import threading
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path

from dagjudge.judges.local.text import visible
from dagjudge.judges.protocol import JudgeError, JudgeUnavailable

CONVERSION_VERSION = 1
"""Raise this when `convert` writes something else, so that older copies are not used."""
MAX_TOKENS = 512
LARGER_JUDGE = "Use a larger judge, such as `--judge openai:MODEL`."

_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
WORKERS = min(_CORES, 4)
"""How many texts are read at once. They are short, so a core for each is the fastest way."""
_CONTROL_TOKEN = re.compile(r"\[(?=(?:CLS|SEP|PAD|UNK|MASK)\])|<(?=(?:/?s|pad|unk|mask)>)")


@dataclass(frozen=True)
class Checkpoint:
    """One revision of a model on the Hugging Face hub."""

    name: str
    revision: str

    @property
    def folder(self) -> Path:
        """Where the converted copy is kept."""
        name = f"{self.name.replace('/', '--')}-{self.revision[:16]}-v{CONVERSION_VERSION}"
        return user_cache_path("dagjudge", appauthor=False) / "models" / name

    def prepare(self) -> Path:
        """The converted copy, downloaded and made if need be. It is there whole or not at all."""
        if (target := self.folder).is_dir():
            return target
        from huggingface_hub import snapshot_download

        from dagjudge.judges.local.convert import convert

        files = ["config.json", "tokenizer.json", "model.safetensors"]
        source = Path(snapshot_download(self.name, revision=self.revision, allow_patterns=files))
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".converting-") as scratch:
            (draft := Path(scratch, "model")).mkdir()
            convert(source, draft / "model.onnx")
            shutil.copyfile(source / "tokenizer.json", draft / "tokenizer.json")
            try:
                draft.rename(target)
            except OSError:
                if not target.is_dir():  # Otherwise another process finished first.
                    raise
        return target


ENGLISH = Checkpoint(
    "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli", "6f5cf0a2b59cabb106aca4c287eed12e357e90eb"
)
MULTILINGUAL = Checkpoint(
    "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7",
    "b5113eb38ab63efdd7f280f8c144ea8b13f978ce",
)
EMBEDDING = Checkpoint(
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
)


class Encoder:
    """A model and its tokenizer, loaded into ONNX Runtime. Threads may share it.

    It reads one text at a time, so an answer never depends on the other cases.
    """

    def __init__(self, folder: Path) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = min(_CORES // WORKERS, 4)
        self._session = onnxruntime.InferenceSession(
            folder / "model.onnx", options, providers=["CPUExecutionProvider"]
        )

    def tokens(self, *texts: str) -> list[int]:
        """The tokens of a text or a pair of texts, with the marks that start and end them."""
        # A space keeps a user's "[SEP]" from becoming a control token.
        inert = tuple(_CONTROL_TOKEN.sub(r"\g<0> ", visible(text)) for text in texts)
        given = inert if len(inert) > 1 else inert[0]
        return list(self._tokenizer.encode(given, padding=None, truncation=None).ids)

    def run(self, tokens: list[int]) -> list[float]:
        """The model's output."""
        output: list[float] = self._session.run(None, {"tokens": tokens})[0].tolist()
        if not all(map(math.isfinite, output)):
            raise ArithmeticError("the model's output is not a number")
        return output


_loaded: dict[Checkpoint, Encoder] = {}
_loading = threading.Lock()


def load(checkpoint: Checkpoint) -> Encoder:
    """The model, which all judges of this process share."""
    with _loading:
        if checkpoint not in _loaded:
            try:
                _loaded[checkpoint] = Encoder(checkpoint.prepare())
            except Exception as error:  # The hub, the disk and the libraries each have their own.
                cause = str(error).strip().rstrip(".")
                message = f"The local judge could not load `{checkpoint.name}`: {cause}."
                raise JudgeUnavailable(message) from error
        return _loaded[checkpoint]


@dataclass(frozen=True, slots=True)
class Entailment:
    """The log-odds that a premise entails a hypothesis, and that it contradicts it."""

    entailed: float
    contradicted: float
    tokens: int


def entailment(model: Encoder, premise: str, hypothesis: str) -> Entailment:
    """Run an entailment model once."""
    if len(tokens := model.tokens(premise, hypothesis)) > MAX_TOKENS:
        raise JudgeError(
            f"The text and its evidence come to {len(tokens):,} tokens, and the local judge's "
            f"entailment model reads at most {MAX_TOKENS}. {LARGER_JUDGE}"
        )
    yes, neutral, no = map(math.exp, model.run(tokens))
    return Entailment(math.log(yes / (neutral + no)), math.log(no / (neutral + yes)), len(tokens))
