import random
from unicodedata import normalize

import pytest

import dagjudge
from dagjudge.functions import overlap
from dagjudge.functions.overlap import bleu, chrf, normalized, rouge, token_f1

MEASURES = [token_f1, rouge, chrf, lambda *texts: bleu(*texts).value]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (" The U.S.A.'s “Café”! ", "usas café"),
        ("$1,250.50, or -5", "1250.50 or -5"),
        ("(A)", "a"),
        ("+", "+"),
        ("北京。", "北京"),
    ],
)
def test_normalized(text, expected):
    assert normalized(text) == expected


DIFFERENT = [
    *[(minus, "5") for minus in ("-5", "–5", "−5", "-$5", "$-5", "(-5)", "<5", "≥5", "~5", "5%")],
    *[(f"2{sign}5", "25") for sign in "^*+-–—/:,×"],
    ("-$5", "$5"),
    ("-€5", "€5"),
    ("2⁵", "25"),
    ("1½", "11/2"),
    ("2 + 5", "2 - 5"),
    ("2 * 5", "2 / 5"),
    ("2*5", "2**5"),
    ("x > y", "x < y"),
    ("x != 5", "x = 5"),
    ("x-y", "xy"),
    ("-x", "x"),
    ("(1+2)*3", "1+2*3"),
    ("[0, 1)", "(0, 1)"),
    ("18+", "18"),
    ("C++", "C"),
    ("C#", "C"),
    ("B-", "B"),
    ("A and C", "and C"),
    ("A, C", "C"),
    ("A C", "C"),
    ("(a) Paris", "Paris"),
    ("Option A", "Option"),
    ("vitamin A deficiency", "vitamin deficiency"),
    ("👍", "👎"),
]


@pytest.mark.parametrize(("one", "other"), DIFFERENT)
def test_different_answers_stay_different(one, other):
    assert normalized(one) != normalized(other)
    for measure in MEASURES:
        assert measure(one, other) < 0.999
    assert rouge(one, one) == token_f1(one, one) == 1


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("(3.14)", "3.14"),
        ("-$5", "-5"),
        ("−5", "-5"),
        ("1990–1995", "1990 - 1995"),
        ("2⁵", "2 ^ 5"),
        ("**5**", "5"),
        ("- Paris", "Paris"),
        ("A well-known cat", "wellknown cat"),
        ("Gone With A Wind", "gone with a wind"),
        ("VITAMIN A", "vitamin a"),
    ],
)
def test_spellings_of_one_answer_are_equal(one, other):
    assert normalized(one) == normalized(other)


def test_signs_decide_an_exact_match():
    pairs = [("(3.14)", "3.14"), ("-$5", "$5"), ("–5", "5"), ("-$5", "-5")]
    metric = dagjudge.std["normalized_exact_match"]
    assert [metric.measure(output=a, expected_output=b).score for a, b in pairs] == [1, 0, 0, 1]


def test_token_f1():
    assert token_f1("the cat cat sat", "A cat sat down.") == pytest.approx(2 / 3)
    assert token_f1("서울입니다", ["부산", "서울"]) == pytest.approx(4 / 7)
    assert token_f1("北京市", "北京") == pytest.approx(0.8)


@pytest.mark.parametrize("measure", MEASURES)
@pytest.mark.parametrize(
    ("text", "near", "far"),
    [
        ("환불은 오일이 걸립니다", "환불은 삼일이 걸립니다", "주차 무료"),
        ("退款需要五天时间", "退款需要三天时间", "停车免费"),
        ("возврат займёт ровно пять дней", "возврат займёт ровно три дня", "щуку"),
    ],
)
def test_every_script_is_read(measure, text, near, far):
    assert measure(normalize("NFD", text), text) == pytest.approx(1)
    assert 0.3 < measure(near, text) < 1
    assert measure(far, text) < 0.05


def test_ascii_text_without_signs_gets_the_libraries_own_figures():
    import sacrebleu
    from rouge_score.rouge_scorer import RougeScorer

    chance = random.Random(0)
    words = ["Cats", "cat", "running", "runs", "the", "3.5", "re-run", "don't", "a_b", ".\n", ","]
    for _ in range(20):
        text, reference = (" ".join(chance.choices(words, k=15)) for _ in range(2))
        for stem in (False, True):
            scorer = RougeScorer(["rouge1", "rouge2", "rougeL", "rougeLsum"], use_stemmer=stem)
            for variant, score in scorer.score(reference, text).items():
                assert rouge(text, reference, variant, stem) == score.fmeasure
        assert bleu(text, reference).value == sacrebleu.sentence_bleu(text, [reference]).score / 100
        assert chrf(text, reference) == sacrebleu.sentence_chrf(text, [reference]).score / 100


@pytest.mark.parametrize(
    ("reference", "tokenizer"),
    [("We met 李明 in the old town.", "13a"), ("用GPT写。", "zh"), ("今日は晴れ", "char")],
)
def test_bleu_says_which_tokenizer_it_chose(reference, tokenizer):
    assert f"`{tokenizer}`" in bleu("a", reference).reason


@pytest.mark.parametrize("measure", MEASURES)
def test_references_must_be_texts(measure):
    with pytest.raises(ValueError, match="is empty"):
        measure("a", [])
    with pytest.raises(ValueError, match="must be text"):
        measure("a", [1])


def test_long_texts_are_refused(monkeypatch):
    monkeypatch.setattr(overlap, "MAX_PAIRS", 3)
    with pytest.raises(ValueError, match="too long"):
        rouge("a b", "a b")
    assert rouge("a b", "a b", "rouge1") == 1
