import random

import pytest

from dagjudge.functions.segments import lines, paragraphs, sentences, words


@pytest.mark.parametrize(
    "units",
    [
        ["Dr. Kim paid $3.50.", "He left."],
        ['He said "Go. Now."', "Then he left."],
        ['"One is here.', 'Two is there."', "Three."],
        ['"Go now!" she said.', "He went."],
        ["**Done.**", "Next step."],
        ["Yahoo! is a company.", "See a.com/x?y=1 today."],
        ["안녕하세요.", "저는 김입니다.", "좋아요!"],
        ["यह है।", "वह है।"],
        ["it shaped the university .", "the roaring twenties were fun ."],
        ["dr . kim ran 3 . 5 miles !", "really ?", "yes"],
        ["it ' s fine .", "he ' s here .", "they 're not .", "we 'll see ."],
        ["great!", "i love it."],
        ["It closed in 1990 .", "20 people left ."],
    ],
)
def test_sentences_of_spaced_prose(units):
    assert sentences(" ".join(units)) == units


@pytest.mark.parametrize(
    "units", [["今日は晴れです。", "「そうですか。」と言った。"], ["今天很好。", "明天呢？", "好"]]
)
def test_sentences_of_unspaced_prose(units):
    assert sentences("".join(units)) == units


@pytest.mark.parametrize(
    ("text", "units"),
    [
        ("", []),
        (" ... \n\n---\n- \n", []),
        ("Steps:\n- open it\n- close it. Then go.", ["Steps:", "open it", "close it.", "Then go."]),
        ("1. Mix\n2) Bake it\n   slowly\n3. [x] Eat", ["Mix", "Bake it slowly", "Eat"]),
        ("## 2. Setup\nrun it.", ["Setup", "run it."]),
        ("A hard\r\nwrapped line. Next.", ["A hard wrapped line.", "Next."]),
        ("a " * 30 + "in\nParis.", ["a " * 30 + "in Paris."]),
        ("a " * 30 + "page\n12. Then stop.", ["a " * 30 + "page 12.", "Then stop."]),
        ("今日は、\n晴れです。", ["今日は、晴れです。"]),
        ("Name: Kim\nAge: 40", ["Name: Kim", "Age: 40"]),
        ("Run:\n```py\na. B\n\n  - c\n```\nDone.", ["Run:", "a. B\n\n  - c", "Done."]),
        ("```\nnever closed. Yes", ["never closed. Yes"]),
        ("| a | b |\n|---|---|\n| 1. X | 2 |", ["| a | b |", "| 1. X | 2 |"]),
        ("> Quoted\n> text.", ["Quoted text."]),
        ("-5 is cold.", ["-5 is cold."]),
        ("Bad \ud83d half. Next.", ["Bad \ud83d half.", "Next."]),
    ],
)
def test_sentences_follow_layout(text, units):
    assert sentences(text) == units


def test_sentences_lose_no_letter():
    chance = random.Random(0)
    pieces = ["ab", "Cd", "가", "晴", "😀", "é", *" .!?。\"'()*-|>#\t\n\xa0", ". ", "\n\n"]
    for _ in range(1000):
        text = "".join(chance.choices(pieces, k=25))
        kept = "".join(sentences(text))
        assert list(filter(str.isalpha, kept)) == list(filter(str.isalpha, text))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (" - ... ", []),
        ("Don't re-run it—pay $1,000.50.", ["Don't", "re-run", "it", "pay", "1,000.50"]),
        ("저는 김입니다.", ["저는", "김입니다"]),
        ("用GPT4写。", ["用", "GPT4", "写"]),
        ("नमस्ते दुनिया", ["नमस्ते", "दुनिया"]),
        ("cafe\u0301 noir", ["cafe\u0301", "noir"]),
    ],
)
def test_words(text, expected):
    assert words(text) == expected


def test_lines_and_paragraphs():
    text = "a\r\n b\r\n \r\n\r\nc\n"
    assert lines(text) == ["a", " b", "c"]
    assert paragraphs(text) == ["a\n b", "c"]
    assert lines("") == paragraphs("\n") == []


@pytest.mark.parametrize(
    "parts",
    [
        ["배송일은 2024. 3. 15.입니다.", "감사합니다."],
        ["2024. 3. 15. 오전에 도착합니다."],
        ['"환불됩니다." 라고 안내했습니다.', "끝입니다."],
    ],
)
def test_korean_dates_and_quotations_stay_whole(parts):
    assert sentences(" ".join(parts)) == parts


def test_a_korean_list_has_a_sentence_for_each_item():
    assert sentences("가. 환불 신청\n나. 상품 반송") == ["가. 환불 신청", "나. 상품 반송"]
