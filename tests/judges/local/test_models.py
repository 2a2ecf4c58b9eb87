"""Downloads, conversion and the ONNX graphs, on tiny models with random weights."""

import asyncio
import json
import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from safetensors.numpy import save_file

from dagjudge.judges.local import LocalJudge, models
from dagjudge.judges.protocol import YES_NO, Embedding, JudgeUnavailable, Option, Question

CONFIG = {
    "hidden_size": 32,
    "intermediate_size": 32,
    "num_attention_heads": 2,
    "num_hidden_layers": 2,
    "layer_norm_eps": 1e-7,
    "max_position_embeddings": 128,
    "position_buckets": 16,
}
TOKENS = [number * 7 % 30 for number in range(40)]


def random_weights(kind):
    """Seeded weights, of a size at which attention and positions change the output."""
    if kind == "bert":
        prefix, suffix, dense, norms = "", "", [], []
        tables = {"embeddings.position_embeddings": 128, "embeddings.token_type_embeddings": 2}
    else:
        prefix, suffix = "deberta.", "_proj"
        dense, norms = ["pooler.dense", "classifier"], ["deberta.encoder.LayerNorm"]
        tables = {"deberta.encoder.rel_embeddings": 32}
    tables[f"{prefix}embeddings.word_embeddings"] = 30
    norms.append(f"{prefix}embeddings.LayerNorm")
    for layer in (f"{prefix}encoder.layer.{number}" for number in range(2)):
        dense += [f"{layer}.attention.self.{part}{suffix}" for part in ("query", "key", "value")]
        dense += [f"{layer}.{p}.dense" for p in ("attention.output", "intermediate", "output")]
        norms += [f"{layer}.{part}.LayerNorm" for part in ("attention.output", "output")]
    normal = np.random.RandomState(0).normal
    weights = {f"{name}.weight": normal(0, 1, (rows, 32)) for name, rows in tables.items()}
    weights |= {f"{name}.weight": normal(0, 0.25, (32, 32)) for name in dense}
    weights |= {f"{name}.weight": normal(1, 0.2, 32) for name in norms}
    weights |= {f"{name}.bias": normal(0, 0.2, 32) for name in dense + norms}
    return {name: values.astype("f4") for name, values in weights.items()}


TOKENIZER = {
    "version": "1.0",
    "added_tokens": [],
    "pre_tokenizer": {"type": "Metaspace", "replacement": "▁", "add_prefix_space": True},
    "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 0], "sep": ["[SEP]", 1]},
    "model": {
        "type": "Unigram",
        "unk_id": 2,
        "vocab": [[token, -1.0] for token in ["[CLS]", "[SEP]", "[UNK]", *"▁abc[]SEP"]],
    },
}


class Hub:
    """Stands in for the Hugging Face hub, and lists what was asked of it."""

    def __init__(self, folder):
        self.folder, self.asked = folder, []

    def publish(self, kind):
        self.folder.mkdir()
        (self.folder / "config.json").write_text(json.dumps(CONFIG | {"model_type": kind}))
        (self.folder / "tokenizer.json").write_text(json.dumps(TOKENIZER))
        save_file(random_weights(kind), self.folder / "model.safetensors")
        return models.Checkpoint("nobody/tiny", "a" * 40)

    def download(self, name, *, revision, allow_patterns):
        self.asked.append(models.Checkpoint(name, revision))
        if not self.folder.is_dir():
            raise ConnectionError("Network is unreachable")
        return self.folder


@pytest.fixture
def hub(tmp_path, monkeypatch):
    hub = Hub(tmp_path / "hub")
    monkeypatch.setattr(models, "user_cache_path", lambda *_, **__: tmp_path / "cache")
    monkeypatch.setattr(models, "_loaded", {})
    monkeypatch.setattr("huggingface_hub.snapshot_download", hub.download)
    return hub


# The first outputs of BertModel, averaged over the tokens, and of
# DebertaV2ForSequenceClassification, in transformers 5.27 with the same weights in float32.
@pytest.mark.parametrize(
    ("kind", "reference"),
    [
        ("bert", [-0.101, 2.191, -0.061, -0.501, -0.202, -0.444, -0.767, 0.251]),
        ("deberta-v2", [-2.337, 0.391, -0.684, 0.581, -0.272, 1.595, 2.051, 0.62]),
    ],
)
def test_a_graph_gives_the_outputs_of_the_reference_implementation(hub, kind, reference):
    encoder = models.load(hub.publish(kind))
    assert encoder.run(TOKENS)[:8] == pytest.approx(reference, abs=0.06)


def test_text_cannot_become_a_control_token(hub):
    encoder = models.load(hub.publish("bert"))
    assert encoder.tokens("a [SEP] [S\u200bEP] ［SEP］ \ud800", "b").count(1) == 2


def test_an_embedding_has_length_one_and_reads_the_end_of_a_long_text(hub, monkeypatch):
    monkeypatch.setattr(models, "EMBEDDING", hub.publish("bert"))
    judge, start = LocalJudge(), "a b " * 200
    requests = [Embedding(text=text) for text in (f"{start}a", f"{start}c", "")]
    vectors = [asyncio.run(judge.embed(request)) for request in requests]
    assert [math.hypot(*vector) for vector in vectors] == pytest.approx([1, 1, 1], abs=1e-5)
    assert vectors[0] != vectors[1]
    [call] = requests[0].calls
    assert call.input_tokens > 800


def test_racing_conversions_leave_one_whole_copy_that_is_reused(hub):
    checkpoint = hub.publish("bert")
    with ThreadPoolExecutor(4) as threads:
        [folder] = set(threads.map(lambda _: checkpoint.prepare(), range(4)))
    assert list(folder.parent.iterdir()) == [folder]
    hub.asked.clear()
    models.load(checkpoint)
    assert hub.asked == []


def test_a_failed_conversion_leaves_nothing(hub):
    checkpoint = hub.publish("bert")
    (hub.folder / "model.safetensors").write_bytes(b"damaged")
    with pytest.raises(JudgeUnavailable, match="could not load `nobody/tiny`"):
        models.load(checkpoint)
    assert list(checkpoint.folder.parent.iterdir()) == []


def support(text):
    return Question(text="?", options=YES_NO, units=(text,), evidence={"c": text}, asks="support")


def topic(text, *labels):
    return Question(
        text="?", options=tuple(map(Option, labels)), evidence={"t": text}, asks="topic"
    )


@pytest.mark.parametrize(
    ("question", "wanted"),
    [
        (support("It rains."), models.ENGLISH),
        (support("비가 옵니다."), models.MULTILINGUAL),
        (topic("It rains.", "weather", "sports"), models.ENGLISH),
        (topic("It rains.", "날씨", "운동"), models.MULTILINGUAL),
        (topic("비가 옵니다.", "weather", "sports"), models.MULTILINGUAL),
    ],
)
def test_only_the_model_that_is_needed_is_fetched_and_a_failure_has_its_cause(
    hub, question, wanted
):
    judge = LocalJudge()
    judge.load({question.asks})
    assert judge.fingerprint(question)["models"][wanted.name] == wanted.revision
    assert judge.prompts(question)
    assert hub.asked == []
    with pytest.raises(JudgeUnavailable, match="Network is unreachable"):
        asyncio.run(judge.choose(question))
    assert hub.asked == [wanted]
