import io
import itertools
import json

import numpy as np
import pandas as pd
import pytest

from dagjudge.model.case import CaseError
from dagjudge.readers.case import Case
from dagjudge.readers.dataset import BadRow, read_cases
from dagjudge.readers.limits import MAX_CASE_SIZE

CASES = [Case(id="007", input="환불?", output="no"), Case(id="2", input="a, b", output="N/A")]
ROWS = [{"id": "007", "input": "환불?", "output": "no"}, {"input": "a, b", "output": "N/A"}]
LINES = "".join(json.dumps(row) + "\n" for row in ROWS)
YAML = "- id: 007\n  input: 환불?\n  output: no\n- input: a, b\n  output: N/A\n"
CSV = 'id,input,output\n007,환불?,no\n,"a, b",N/A\n'


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.jsonl", LINES),
        ("a.JSONL", "\ufeff\n" + LINES.replace("\n", "\r\n\r\n")),
        ("a.jsonl", json.dumps(ROWS, indent=2)),
        ("a.jsonl", "\n".join(json.dumps(row, indent=2) for row in ROWS)),
        ("a.json", LINES),
        ("a.json", json.dumps(ROWS)),
        ("a.json", json.dumps({"cases": ROWS})),
        ("a.json", json.dumps({"name": "set", "data": ROWS}, indent=2)),
        ("a.yaml", YAML),
        ("a.yml", "cases:\n" + YAML),
        ("a.csv", CSV),
        ("a.csv", "\ufeffID;Question;Answer\r\n007;환불?;no\r\n;;\r\n;a, b;N/A\r\n"),
        ("a.csv", "sep=;\nid;input;output;\n007;환불?;no;\n;a, b;N/A\n"),
        ("a.csv", "Our cases, May\n\n" + CSV),
        ("a.csv", 'id, input, output\n007, 환불?, no\n, "a, b", N/A\n'),
        ("a.tsv", "id\tinput\toutput\n007\t환불?\tno\n\ta, b\tN/A\n"),
    ],
)
def test_every_format_gives_the_same_cases(read, name, text):
    dataset = read(name, text)
    assert (dataset.name, dataset.total) == (name, 2)
    assert list(dataset) == list(dataset) == CASES


@pytest.mark.parametrize("text", [LINES, json.dumps(ROWS, indent=1), YAML, CSV])
def test_standard_input(monkeypatch, text):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode()), "ascii"))
    dataset = read_cases("-")
    assert list(dataset) == CASES


def test_a_stream_is_read_as_needed_and_only_once():
    numbers = itertools.count()
    dataset = read_cases({"input": number} for number in numbers)
    assert [case.id for case in itertools.islice(dataset, 3)] == ["1", "2", "3"]
    assert (next(numbers), dataset.total) == (3, None)
    with pytest.raises(CaseError, match="only once"):
        list(dataset)


def test_a_list_of_cases_and_dicts():
    assert list(read_cases([Case(input=1), {"query": 2}, 3])) == [
        Case(id="1", input=1),
        Case(id="2", input=2),
        BadRow("3", "the cases, item 3: a case must be a map of fields, not the number 3."),
    ]


def test_a_dataframe():
    frame = pd.DataFrame(
        {
            "id": [10, None],
            "answer": ["a", None],
            "contexts": [np.array(["x", "y"]), np.nan],
            "n": pd.array([1, None], dtype="Int64"),
        }
    )
    first, second = read_cases(frame)
    assert first == Case(id="10", output="a", retrieval_context=["x", "y"], metadata={"n": 1})
    assert type(first.metadata["n"]) is int
    assert second == Case(id="2")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ('{"input": ', "not valid JSON: expecting value at column 9"),
        ('{"duration": "x"}', "field `duration`: must be a valid number"),
        ('{"input": 1, "input": 2}', "the key `input` appears twice"),
        ('{"input": 1, "query": 2}', "the columns `input` and `query` both give"),
        ('{"input": "\\ud83d"}', "`\\ud83d` is half of a character"),
        ("[1]", "a case must be a map of fields"),
        ('{"input": ' + "[" * 101 + "]" * 101 + "}", "lists and maps are nested deeper"),
        ("[" * 50_000 + "]" * 50_000, "lists and maps are nested deeper"),
        ('{"input": "' + "x" * MAX_CASE_SIZE * 2 + '"}', "the case is larger than the limit"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_line_leaves_the_others(read, row, message):
    _, bad, last = read("a.jsonl", f'{{"input": 1}}\n\n{row}\n{{"input": 3}}')
    assert bad.id == "2"
    assert bad.message.startswith(f"a.jsonl, line 3: {message}")
    assert last == Case(id="3", input=3)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.json", '[\n{"a": 1,\n"a": 2},\n{"input": "ok"}]', "the key `a` appears twice"),
        ("a.json", '{"cases":\n[{"duration": []},\n{"input": "ok"}]}', "field `duration`"),
        ("a.yaml", "cases:\n- a: 1\n  a: 2\n- input: ok", "the key `a` appears twice"),
        ("a.yaml", "\n- input: {{name}}\n- input: ok", "a key is a list or a map"),
        ("a.csv", "input,output\na,b,c\nok,", 'the row has 3 cells and the header 2: "c"'),
        ("a.csv", "input,output\na\nok,", "the row has 1 cell and the header 2: field `output`"),
        ("a.csv", 'input,output\n"a,b\nok,', "a quote is not closed"),
    ],
)
def test_a_bad_row_in_each_format(read, name, text, message):
    bad, good = read(name, text)
    assert bad.message.startswith(f"{name}, line 2: {message}")
    assert good == Case(id="2", input="ok")


def test_a_bad_row_keeps_its_own_id(read):
    [bad] = read("a.csv", "name,duration\nslow,soon\n")
    assert bad.id == "slow"


def laughs():
    levels = (f"  a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, 12))
    return "- a0: &a0 ha\n" + "\n".join(levels)


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.csv", "input\nok\ncafé\n".encode("cp1252"), {}, "line 3: .* not UTF-8.*--encoding"),
        ("a.jsonl", b"{}\n" * 9000 + b"\xff", {}, "line 9001: the text is not UTF-8"),
        ("a.jsonl", LINES.encode("utf-16-le"), {}, "zero bytes"),
        ("a.csv", CSV, {"encoding": "klingon"}, "no known encoding"),
        ("a.csv", "input,input\na,b\n", {}, "2 columns are called `input`"),
        ("a.csv", "output,response\na,b\n", {}, "--map output=output"),
        ("a.csv", CSV, {"mapping": {"output": "outpt"}}, "no column `outpt`.*mean `output`"),
        ("a.csv", CSV, {"mapping": {"outpt": "id"}}, "no field `outpt`.*mean `output`"),
        ("a.jsonl", '{"x": {"ask": 1}}', {"mapping": {"input": "x.aks"}}, "mean `x.ask`"),
        ("a.csv", "input,output\n", {}, "no cases"),
        ("a.jsonl", "", {}, "no cases"),
        ("a.jsonl", f"```json\n{LINES}```", {}, "Markdown fence"),
        ("a.json", '[{"input": 1}\n{"input": 2}]', {}, "line 2: not valid JSON"),
        ("a.json", '{"cases": [], "cases": []}', {}, "`cases` appears twice"),
        ("a.json", '{"question": ["a", "b"], "answer": ["c", "d"]}', {}, "for each column"),
        ("a.json", "[" * 50_000, {}, "nested deeper|not valid JSON"),
        ("a.yaml", "- " * 50_000, {}, "nested deeper|nesting depth"),
        ("a.yaml", "[" * 110, {}, "nested deeper"),
        ("a.yaml", laughs(), {}, "aliases stand for more than"),
        ("a.yaml", "- &a [*a]", {}, "no finished anchor"),
        ("a.yaml", "- input: !!python/tuple [1]", {}, "the tag `!!python/tuple`"),
        ("a.yaml", "- a: b: c", {}, "line 1: not valid YAML"),
        ("a.xlsx", "input\n", {}, "as an xlsx workbook"),
        ("a.avro", "", {}, "`.avro` is not read"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_problem_of_the_whole_file_is_raised_at_once(read, name, content, options, message):
    with pytest.raises(CaseError, match=message):
        read(name, content, **options)


def test_a_missing_file_has_a_suggestion(read):
    read("cases.csv", CSV)
    with pytest.raises(CaseError, match=r"no such file\. Did you mean `cases\.csv`"):
        read_cases("case.csv")


def test_another_encoding(read):
    assert list(read("a.csv", CSV.encode("cp949"), encoding="cp949")) == CASES


def test_a_mapped_column_may_first_appear_late(read):
    dataset = read("a.jsonl", '{"Note": 1}\n{"reply": "r"}\n', mapping={"output": "Reply"})
    assert [case.output for case in dataset] == [None, "r"]
    assert dataset.columns == {"Note"}


def test_a_warning_is_given_once(read, warned):
    assert len(list(read("a.csv", "context\na|b\nc|d\n"))) == 2
    assert len(warned) == 1


def test_a_row_of_totals_is_pointed_out(read, warned):
    assert len(list(read("a.csv", "id,duration\na,1\nTotal,1\n"))) == 2
    assert "`Total`" in warned[0]


def test_yaml_values_and_merges(read):
    text = "- &a {input: [on, 2024-05-01, 12:30, 1_0, '1', 1, 1.5, true, ~]}\n- {<<: *a, id: b}"
    first, second = read("a.yaml", text)
    assert first.input == ["on", "2024-05-01", "12:30", "1_0", "1", 1, 1.5, True, None]
    assert (second.id, second.input) == ("b", first.input)
