import json

import pytest

from dagjudge.judges.local.evidence import Evidence, prose
from dagjudge.judges.local.text import is_english, terms

FILLER = [f"The shop on street {number} sells many kinds of hats." for number in range(100, 140)]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("The companies shipped", "a company ships"),
        ("1,200.50 for three", "3 at 1200.5"),
        ("ＲＥＴＵＲＮＳ", "return"),
    ],
)
def test_forms_of_one_word_or_number_match(one, other):
    assert terms(one) == terms(other)


def test_numbers_that_start_alike_differ():
    assert len(terms("10 100 1000000 1000001 1.5 15")) == 6


@pytest.mark.parametrize(
    "value",
    [
        ["Returns are free.", "Delivery is slow."],
        "[1] Returns are free.\n\n[2] Delivery is slow.",
        "[1] passage 1: Returns are free.\n\n[2] passage 2: Delivery is slow.",
        "1. Returns are free.\n2. Delivery is slow.",
        ["passage 1: Returns are free.", "passage 2: Delivery is slow.", "Returns are free."],
    ],
)
def test_a_list_and_numbered_text_give_the_same_sentences(value):
    assert Evidence([value]).sentences == ["Returns are free.", "Delivery is slow."]


def test_json_text_is_read_as_data():
    data = {"name": "Mo's", "hours": {"Monday": "9-5"}}
    assert Evidence([json.dumps(data)]).sentences == ["name: Mo's; hours: Monday: 9-5"]


def test_data_reads_as_prose():
    turns = [{"role": "user", "content": "Hi", "tools_called": []}, {"n": [1, None], "m": {}}]
    assert prose(turns) == "user: Hi; n: 1; null; m: (none)"


def test_a_sentence_keeps_its_key():
    evidence = Evidence([{"policy": "No refunds. No swaps."}])
    assert evidence.sentences == ["policy: No refunds.", "policy: No swaps."]


def test_short_evidence_is_read_in_full():
    assert sorted(Evidence([FILLER[:8]]).closest("Hats are sold.")) == list(range(8))


@pytest.mark.parametrize(
    ("claim", "first", "second"),
    [
        ("Returns are free and take a week.", "A return is free.", "It takes one week."),
        ("반품은 무료이고 배송이 빠릅니다.", "반품이 무료입니다.", "배송은 하루 걸립니다."),
        ("退货免费，配送很快。", "我们提供免费退货。", "配送需要一天。"),
    ],
)
def test_of_long_evidence_the_sentences_that_cover_the_claim_are_read(claim, first, second):
    evidence = Evidence([[*FILLER[:20], first, *FILLER[20:], second]])
    places = evidence.closest(claim)
    assert len(places) == 3
    assert evidence.premise(places).endswith(f"{first} {second}")


@pytest.mark.parametrize("filler", ["word ", "字"])
def test_a_text_without_full_stops_is_cut_and_none_of_it_is_lost(filler):
    evidence = Evidence([filler * 5000 + " returns free"])
    premise = evidence.premise(evidence.closest("Returns are free."))
    assert "returns free" in premise
    assert len(premise.encode()) < 1300


@pytest.mark.parametrize(
    ("claim", "premise", "english"),
    [
        ("Returns are free.", "Returns: free", True),
        ("They serve crème brûlée in Los Angeles.", "The café de la Paix has desserts.", True),
        ("Tokyo is large.", "Tokyo (東京) is the largest city of Japan.", True),
        ("반품은 무료입니다.", "Returns are free.", False),
        ("Returns are free.", "Возврат бесплатный.", False),
        ("Rückgaben sind kostenlos.", "Die Rückgabe ist kostenlos.", False),
        ("Las devoluciones de la tienda son gratis.", "All the returns are free.", False),
    ],
)
def test_other_scripts_and_languages_are_told_from_english(claim, premise, english):
    assert is_english(claim, premise) == english
