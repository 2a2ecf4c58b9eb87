import io
from datetime import datetime

from openpyxl import Workbook

from dagjudge.cases.case import Case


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
