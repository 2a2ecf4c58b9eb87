from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from dagjudge import Case, DagjudgeError
from dagjudge.analysis import Label, append_label, load_labels, output_digest, rename_labels


@pytest.mark.parametrize("name", ["labels.jsonl", "labels.csv"])
def test_appended_labels_come_back(tmp_path, name):
    digest = output_digest(Case(output="Hi"))
    labels = [
        Label("a", "yes"),
        Label("=b", "no", metric="m", node="n", note='- a "b",\nc', drawn="hard", digest=digest),
        Label("a", None),
    ]
    for label in labels:
        append_label(tmp_path / name, label)
    assert load_labels(tmp_path / name) == labels


def test_appending_keeps_other_columns_and_writes_no_formula(tmp_path):
    (path := tmp_path / "labels.csv").write_text("ID;Label;who\n1;yes;Kim\n")
    append_label(path, Label("2", "no", note="=1+1"))
    assert path.read_text("utf-8-sig").splitlines() == [
        '"id","label","who","note","drawn"',
        '"1","yes","Kim","",""',
        '"2","no","","\'=1+1","random"',
    ]


def test_a_file_of_something_else_is_not_added_to(tmp_path):
    (path := tmp_path / "cases.jsonl").write_text('{"id": "a", "output": "Hi"}\n')
    with pytest.raises(DagjudgeError, match="line 1: there is no column `label`"):
        append_label(path, Label("a", "yes"))


def test_rows_may_be_given_in_python():
    assert load_labels([{"id": 1.0, "label": True}, Label("b", 3)]) == [
        Label("1", True),
        Label("b", 3),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,verdict\na,yes\n", "no column `label`, only `id` and `verdict`"),
        ("id,label\n,yes\n", "line 2: the `id` is empty"),
        ("id,label,metrc\na,yes,m\n", "Did you mean `metric`?"),
        ("id,label,digest\na,yes,abc\n", "is no digest"),
        ("id,label\na,yes,more\n", "line 2: the row has 3 cells"),
    ],
)
def test_a_bad_row_is_refused_with_its_line(tmp_path, text, message):
    (path := tmp_path / "labels.csv").write_text(text)
    with pytest.raises(DagjudgeError, match=message):
        load_labels(path)


def test_the_digest_follows_the_output_and_the_question():
    digest = output_digest(Case(output="Hi"))
    assert digest == "v2-287be24989d1-9541b64bf0f1"
    assert digest == output_digest(Case(id="b", output="Hi", duration=2, metadata={"a": 1}))
    assert digest != output_digest(Case(output="Hi!"))
    assert digest != output_digest(Case(input="Well?", output="Hi"))


@pytest.mark.parametrize("name", ["labels.jsonl", "labels.csv"])
def test_two_writers_lose_no_label(tmp_path, name):
    labels = [Label(f"c{n}", "yes") for n in range(40)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(partial(append_label, tmp_path / name), labels))
    assert set(load_labels(tmp_path / name)) == set(labels)


@pytest.mark.parametrize("name", ["labels.jsonl", "labels.csv"])
def test_labels_follow_a_renamed_metric(tmp_path, name):
    rename_labels(path := tmp_path / name, "tone", "voice")
    for metric in ("Tone", "other", None):
        append_label(path, Label("a", "yes", metric=metric))
    rename_labels(path, "tone", "voice")
    assert [label.metric for label in load_labels(path)] == ["voice", "other", None]
