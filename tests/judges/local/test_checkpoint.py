from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from dagjudge.judges.local import LocalJudge
from dagjudge.judges.local.checkpoint import Checkpoint
from dagjudge.judges.local.convert import _as_float32
from dagjudge.judges.protocol import JudgeUnavailable


def test_racing_conversions_leave_one_whole_copy_that_is_reused(tiny_model, monkeypatch):
    checkpoint = Checkpoint.find(str(tiny_model))
    with ThreadPoolExecutor(4) as threads:
        [folder] = set(threads.map(lambda _: checkpoint.prepare(), range(4)))
    assert list(folder.parent.iterdir()) == [folder]
    monkeypatch.delattr("dagjudge.judges.local.convert.convert")
    LocalJudge(str(tiny_model)).load()


def test_changed_weights_are_another_revision(tiny_model):
    before = Checkpoint.find(str(tiny_model))
    (tiny_model / "model.safetensors").write_bytes(b"other")
    after = Checkpoint.find(str(tiny_model))
    assert after.revision != before.revision
    assert after.converted != before.converted


def test_a_failed_conversion_leaves_nothing(tiny_model):
    (tiny_model / "model.safetensors").write_bytes(b"damaged")
    with pytest.raises(JudgeUnavailable, match="could not load"):
        LocalJudge(str(tiny_model)).load()
    assert list(Checkpoint.find(str(tiny_model)).converted.parent.iterdir()) == []


def test_another_kind_of_model_is_refused(tiny_model):
    (tiny_model / "config.json").write_text('{"model_type": "llama"}')
    with pytest.raises(JudgeUnavailable, match=r"`llama`.*only T5"):
        LocalJudge(str(tiny_model)).load()


@pytest.mark.parametrize("name", ["config.json", "tokenizer.json", "model.safetensors"])
def test_a_missing_file_is_named(tiny_model, name):
    (tiny_model / name).unlink()
    with pytest.raises(JudgeUnavailable, match=name.removeprefix("model")):
        LocalJudge(str(tiny_model)).load()


def test_a_missing_folder_is_not_sought_on_the_hub(tmp_path):
    with pytest.raises(JudgeUnavailable, match="no such folder"):
        LocalJudge(str(tmp_path / "absent")).load()


def test_a_failed_download_gives_its_cause(monkeypatch):
    def refuse(*_):
        raise ConnectionError("Network is unreachable")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", refuse)
    with pytest.raises(JudgeUnavailable, match="`nobody/t5`: Network is unreachable"):
        LocalJudge("nobody/t5").load()


@pytest.mark.parametrize(("dtype", "data"), [("BF16", "c03f00c0"), ("F16", "003e00c0")])
def test_half_precision_weights_keep_their_values(dtype, data):
    values = _as_float32({"dtype": dtype, "data": bytes.fromhex(data), "shape": [1, 2]})
    assert (values.dtype, values.tolist()) == (np.float32, [[1.5, -2.0]])
