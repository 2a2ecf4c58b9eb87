"""A T5 with random weights, small enough to convert and run in a test. It proves logic only."""

import json
import string

import numpy as np
import pytest
from safetensors.numpy import save_file

from dagjudge.judges.local import LocalJudge

WIDTH, HEADS = 16, 2
SPECIAL = ["<pad>", "</s>", "<unk>"]
WORDS = ["▁yes", "▁no", "▁A", "▁B", *(f"▁{digit}" for digit in range(1, 10))]
VOCABULARY = [*SPECIAL, "▁", *WORDS, *string.ascii_letters, *string.digits, *'.,:;?!-()"/>éкад']


def random_weights():
    shapes = {"shared": (len(VOCABULARY) + 3, WIDTH)}
    for side in ("encoder", "decoder"):
        block = f"{side}.block.0.layer"
        kinds = ["SelfAttention", "EncDecAttention"][: 2 if side == "decoder" else 1]
        for number, kind in enumerate(kinds):
            shapes |= {f"{block}.{number}.{kind}.{part}": (WIDTH, WIDTH) for part in "qkvo"}
        for part in ("wi", "wo"):
            shapes[f"{block}.{len(kinds)}.DenseReluDense.{part}"] = (WIDTH, WIDTH)
        shapes |= {f"{block}.{number}.layer_norm": (WIDTH,) for number in range(len(kinds) + 1)}
        shapes[f"{block}.0.SelfAttention.relative_attention_bias"] = (32, HEADS)
        shapes[f"{side}.final_layer_norm"] = (WIDTH,)
    random = np.random.default_rng(0)
    return {
        f"{name}.weight": random.normal(0, 0.5, shape).astype("f4")
        for name, shape in shapes.items()
    }


@pytest.fixture
def tiny_model(tmp_path, monkeypatch):
    monkeypatch.setattr("platformdirs.user_cache_path", lambda *_, **__: tmp_path / "cache")
    folder = tmp_path / "tiny"
    folder.mkdir()
    config = {"model_type": "t5", "d_model": WIDTH, "num_heads": HEADS, "num_layers": 1}
    (folder / "config.json").write_text(json.dumps(config))
    save_file(random_weights(), folder / "model.safetensors")
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "Metaspace", "replacement": "▁", "add_prefix_space": True},
        "model": {"type": "Unigram", "unk_id": 2, "vocab": [[t, -1.0] for t in VOCABULARY]},
    }
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    return folder


@pytest.fixture
def judge(tiny_model):
    return LocalJudge(str(tiny_model))
