import io
from datetime import datetime

import pytest
from openpyxl import Workbook

from dagjudge.model.case import CaseError
from dagjudge.readers.case import Case


def test_a_sheet_gives_what_its_csv_would(read, warned):
    book = Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Cases")
    sheet.append(["Refund cases"])
    sheet.append(["ID", "Question", "Answer", "Contexts", "Duration"])
    sheet.append([7, datetime(2024, 5, 1), 0.1 + 0.2, "['a', 'b']", 1.5, "aside"])
    sheet["A3"].number_format = "000"
    sheet.append([])
    sheet.append([None, "q", 42])
    sheet.append(["late", None, None, None, "soon"])
    book.save(file := io.BytesIO())

    first, second, bad = read("a.xlsx", file.getvalue())

    assert first == Case(
        id="007",
        input="2024-05-01",
        output="0.3",
        retrieval_context=["a", "b"],
        duration=1.5,
        metadata={"column 6": "aside"},
    )
    assert second == Case(id="2", input="q", output="42")
    assert bad.message.startswith("a.xlsx, row 6: field `duration`")
    assert "only `Cases` is read" in warned[0]


def workbook(*rows, merged=""):
    book = Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged.split():
        book.active.merge_cells(cells)
    book.save(file := io.BytesIO())
    return file.getvalue()


HEADER = ["input", "output", "expected_output"]


def test_a_cell_merged_over_rows_is_in_each(read):
    rows = [["Title"], HEADER, ["a", "x", "Yes"], ["b", "y"], ["c", "z"], [], ["d", "w"]]
    cases = read("a.xlsx", workbook(*rows, merged="A1:C1 C3:C6"))
    assert [case.expected_output for case in cases] == ["Yes", "Yes", "Yes", None]


@pytest.mark.parametrize(
    ("row", "merged", "cause"),
    [
        (["q", "a", "=B2"], "", "`expected_output` is a formula with no saved value"),
        (["=B1"], "", "`input` is a formula with no saved value"),
        (["q", "#N/A", "#N/A"], "", "`output` holds the error #N/A"),
        (["q", "a"], "B2:C2", "`expected_output` is merged"),
    ],
)
def test_a_cell_without_a_value_of_its_own_makes_a_bad_row(read, row, merged, cause):
    bad, good = read("a.xlsx", workbook(HEADER, row, ["q", "a", "a"], merged=merged))
    assert cause in bad.message
    assert good.expected_output == "a"


def test_such_a_cell_in_another_column_is_absent(read, warned):
    [case] = read("a.xlsx", workbook(["input", "rate"], ["q", "#DIV/0!"]))
    assert case.metadata is None
    assert "`rate` holds the error #DIV/0!" in warned[0]


@pytest.mark.parametrize(
    ("first", "second", "merged"),
    [
        (["input", "output"], [None, "model A", "model B"], "A1:A2 B1:C1"),
        (["input", "Results"], [None, "output", "expected"], ""),
        (["input", "output", "expected"], [None, None, "(gold)"], "A1:A2 B1:B2"),
        (["input", "output", "expected"], ["question", "answer", "reference"], ""),
    ],
)
def test_a_header_of_two_rows_is_refused(read, first, second, merged):
    with pytest.raises(CaseError, match="the header has two rows"):
        read("a.xlsx", workbook(first, second, ["q", "a", "b"], merged=merged))


def test_a_first_row_may_hold_words_that_also_name_columns(read):
    [case] = read("a.xlsx", workbook(HEADER, ["What time?", "question", "query"]))
    assert case.output == "question"
