import random
from unicodedata import normalize

import pytest

from dagjudge.functions import BUILTINS, RANGES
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
        ["Latency is <5 ms.", "It is free.", "Uptime is >99%."],
        ["It holds if x < y holds.", "It is free.", "It fails if y > z."],
        ['One is 15" wide.', "It is free.", 'The other is 13" wide.'],
        ["It is from the '90s.", "It is free.", "It is the kids' room."],
        ["Get 'em now.", "It is free.", "It is the kids' room."],
        ["It broke :( again.", "It is free.", "It works :) now."],
        ["It broke (twice.", "It is free.", "It works (now) well."],
        ["It is late -- very late.", "It is free.", "We wait -- again."],
        ['"It is never closed.', "It is free.", 'He said "go" then.'],
        ["He won (really. Yes) today.", "(See the table.)", "It is free."],
        ['Use <a title="Go. Now"> here.', "It is free."],
        ["The answer is no.", "Parking is free."],
        ["No.", "Parking is free."],
        ["It works for me.", "Send your ID.", "We open in May.", "Bring pens etc.", "Bye now."],
        ["See No. 5 and Art. III for the no. of seats.", "Ask Dr. Kim or MR. Lee."],
        ["the answer is no.", "parking is free."],
        ["42. That is the answer."],
        ["**2. Setup**"],
        ["Rating: 4.", "Price: 5.", "Service: 6."],
        ["How many cats?", "2.", "How many dogs?", "3."],
        ["He scored 1.", "She scored 2.", "They scored 3."],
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
        (" \n\u3000\t\n", []),
        (" ... ", ["..."]),
        ("Hello.\n\n---\n- \n", ["Hello."]),
        ("Hello.\n\n🖕🖕\n\nBye.", ["Hello. 🖕🖕", "Bye."]),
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
        ("a) red\nb) green\nc) blue", ["a) red", "b) green", "c) blue"]),
        ("Pick\n(i) red\n(ii) green", ["Pick", "(i) red", "(ii) green"]),
        ("a. red\nb. green", ["a. red", "b. green"]),
        ("A. Red.\nB. Green.", ["A. Red.", "B. Green."]),
        ("1. Unplug it. 2. Hold it. 3. Phone us.", ["Unplug it.", "Hold it.", "Phone us."]),
        ("1. unplug it. 2. hold it.", ["unplug it.", "hold it."]),
        ("1. Unplug it 2. Hold it 3. Phone us", ["Unplug it", "Hold it", "Phone us"]),
        ("步骤：1. 拔掉。2. 按住。", ["步骤：1. 拔掉。", "按住。"]),
        ("Step 1. Unplug it. Step 2. Hold it.", ["Step 1. Unplug it.", "Step 2. Hold it."]),
        ("4. Why? 5. How?", ["Why?", "How?"]),
        ("Reset: 1. Unplug it. 2. Hold it.", ["Reset: 1. Unplug it.", "Hold it."]),
        ("1. Set it to 2. Then wait.\n2. Go.", ["Set it to 2.", "Then wait.", "Go."]),
        ("1. Mix\n2.\n3.\nBake", ["Mix", "Bake"]),
        ("42.", ["42."]),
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
        ("-5, −$3 and 7-9", ["-5", "−$3", "and", "7-9"]),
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


def test_a_long_text_is_cut_like_its_parts():
    parts = ["今天很好。", "他说（好。走）了。", "明天呢？"] * 1500
    assert sentences("".join(parts)) == parts
    long = "a long " * 2000 + "day."
    assert sentences(f"{long} It ends.") == [long, "It ends."]


def test_a_range_tells_equal_units_apart():
    text = "# Yes\n> - Yes, it\r\n>   is. Yes\n```\n\n Yes \n```"
    assert [text[start:end] for start, end in RANGES["sentences"](text)] == [
        "Yes",
        "Yes, it\r\n>   is.",
        "Yes",
        " Yes",
    ]
    assert RANGES["split"]("a,,a", separator=",") == [(0, 1), (2, 2), (3, 4)]


@pytest.mark.parametrize(
    "call", [["sentences"], ["words"], ["lines"], ["paragraphs"], ["split"], ["split", "é"]]
)
def test_ranges_are_in_order_and_hold_their_units(call):
    def visible(text):
        return [c for c in normalize("NFC", text) if not (c.isspace() or c == ">")]

    name, *arguments = call
    chance = random.Random(0)
    pieces = ["ab", "Cd", "晴", "😀", "é", "e\u0301", "\u1100\u1161", *' .!?。"()*-|>#\n\xa0']
    pieces += [". ", "\r\n", "\n\n", "1. ", "2. ", "a) ", "```"]
    for _ in range(400):
        text = "".join(chance.choices(pieces, k=25))
        units, ranges = BUILTINS[name](text, *arguments), RANGES[name](text, *arguments)
        assert [visible(text[start:end]) for start, end in ranges] == list(map(visible, units))
        edges = [edge for pair in ranges for edge in pair]
        assert edges == sorted(edges)
