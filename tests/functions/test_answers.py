import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from dagjudge.functions import answers
from dagjudge.functions.answers import math_answer, multiple_choice

CITIES = ["York", "Paris", "New York", "Rome"]


@pytest.fixture
def no_algebra(monkeypatch):
    monkeypatch.setattr(answers, "find_spec", lambda name: None)


@pytest.mark.usefixtures("no_algebra")
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("18, I think", "9 * 2 = <<9*2=18>>18 a day.\n#### 18"),
        ("She makes $18.00 a day.", 18),
        (18.0, "18"),
        ("1,000", "1000"),
        ("It is 1 000 000 people.", "1 million"),
        ("50%", "50"),
        (r"\boxed{50\%}", 0.5),
        ("1/2", "0.5"),
        (r"So we get $\frac{1}{2}$.", "0.5"),
        (r"\boxed{\dfrac12}", "1/2"),
        (r"\boxed{-\frac{3}{4}}", "-0.75"),
        ("She needs 1½ cups.", r"1\frac{1}{2}"),
        ("−5", "-5"),
        ("He is left with -$5.", -5),
        ("It is negative 5.", -5),
        ("1e-7", 0.0000001),
        ("The answer is 18 eggs for 3 days.", "18"),
        ("**Answer:** 18\n\nCheck: 18 / 2 = 9", "18"),
        ("The final answer is **18**. It took 3 steps.", "18"),
        ("The answer is 3 + 4 = 7.", "7"),
        ("The answer is x = 5, since 2 is too few.", "5"),
        ("The final answer is $\\boxed{1{,}000}$. That took 2 steps.", "1000"),
        ("#### 18\nQuestion 2 is next.", "18"),
        ("#### 1. Add them\n3 and 4 make 7 in all.", "7"),
        ("<think>The answer is 16.</think>It is 18.", "18"),
        ("<answer>18</answer> in 2 steps", "18"),
        ('{"answer": 18, "confidence": 0.9}', "18"),
        ({"answer": "18", "steps": 3}, "18"),
        ("It is 18, not 20.", "18"),
        ("It rose from 10 to 18.", "18"),
        ("It costs $5 and then $13, so $18.", "18"),
        (r"\boxed{18 \text{ eggs}}", "18"),
        (r"\boxed{90^\circ}", "90"),
        ("It weighs 18kg.", "18"),
        ("정답은 18입니다.", "18"),
        ("答案是１８。", "18"),
        ("The answer is 0.5. So \\boxed{1/2}", "1/2"),
        ("The total is 18 eggs (see step 2).", "18"),
        ("12 - 7 = <<12-7=5>>5", "5 m"),
        ("The answer is 18!", "18"),
        ("60 m/s", "60"),
        ("1/3", 1 / 3),
        ("7", ["5", "7"]),
        (r"\boxed{\text{Evelyn}}", r"\text{Evelyn}"),
    ],
)
def test_equal_numbers_need_no_algebra(text, expected):
    assert math_answer(text, expected).value


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-5", "5"),
        ("–5", "5"),
        ("It is 2^5.", "25"),
        ("It is 2⁵.", "25"),
        ("It is 2^5.", "5"),
        (r"It is \frac{1}{2}.", "2"),
        (r"It is 3\sqrt{2} long.", "2"),
        (r"It is 3\sqrt{2} long.", "3"),
        ("It is 2x.", "2"),
        ("It is 2xy.", "2"),
        ("About 18-20 eggs", "20"),
        ("It is 18,5 euros.", "5"),
        ("It is 1.5 million.", "1.5"),
        ("50%", "0.5%"),
        ("0.33", "1/3"),
        ("0.0000001", "0.0000002"),
        ("12345678901234567890", "12345678901234567891"),
        ("The answer is not 18.", "18"),
        ("<think>The answer is 18", "18"),
        ("x + y = 5", "x - y = 5"),
        ("x > 5", "5"),
        ("(1, 2)", "(2, 1)"),
        ("[0, 1)", "(0, 1)"),
        ("1/0", "1"),
        (r"\boxed{2 a b}", "2"),
        (r"\frac{1}{2^{99}}", r"\frac{1}{2^{98}}"),
        ("10^{-20}", "0"),
        (r"6.6 \times 10^{-34}", r"1.6 \times 10^{-19}"),
        ("It is < 5 here.", "5"),
    ],
)
def test_different_values_fail(text, expected):
    assert not math_answer(text, expected).value


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (r"\boxed{\frac{\sqrt{2}}{2}}", r"\frac{1}{\sqrt{2}}"),
        ("The answer is $(x+1)^2$.", "x^2 + 2x + 1"),
        ("So it is sqrt(8).", r"2\sqrt{2}"),
        ("The area is 4π.", r"4\pi"),
        (r"2\sqrt{2}\text{ cm}", r"\sqrt8"),
        (r"\frac{\sqrt{4}}{20}", "0.1"),
        (r"(0, \infty)", r"\left(0,\infty\right)"),
        ("It is 2^10.", "1,024"),
        (r"\boxed{\{2, 1\}}", r"\{1,2\}"),
        (r"\boxed{(3, \pi/2)}", r"\left( 3, \frac{\pi}{2} \right)"),
        ("The answer is\n$$\n\\frac{x}{2}\n$$", "x/2"),
        (r"The speed is 3 \times 10^8 here.", "3e8"),
    ],
)
def test_equal_formulas_pass_in_any_thread(text, expected):
    with ThreadPoolExecutor() as threads:
        assert threads.submit(math_answer, text, expected).result().value


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("It is 180.", 'The answer is "180"'),
        ("I cannot say.", "The output gives no answer"),
        ("", "The output gives no answer"),
        *(
            (text, 'The output gives two answers that differ, "16" and "18"')
            for text in [
                "16 or 18",
                "The answer is 16 or maybe 18.",
                "It is between 16 and 18.",
                r"\boxed{16} \boxed{18}",
                "The answer is 16.\n#### 18",
            ]
        ),
    ],
)
def test_the_reason_says_what_was_read(text, said):
    result = math_answer(text, "#### 18")
    assert (result.value, result.reason) == (False, f'{said}, and the expected answer is "18".')


@pytest.mark.parametrize("expected", ["", "Ask Ann.", "16 or 18", [], True, r"\frac{1}{"])
def test_an_unreadable_expected_value_is_an_error(expected):
    with pytest.raises(ValueError, match=r"expected|cannot be read"):
        math_answer("18", expected)


@pytest.mark.usefixtures("no_algebra")
def test_algebra_names_its_extra():
    with pytest.raises(ValueError, match=r"dagjudge\[math\]"):
        math_answer("x + 1", "1 + x")


def test_a_comparison_that_never_ends_is_an_error_and_the_next_one_works(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(answers, "ALGEBRA_SECONDS", 0.001)
        answers._worker.cache_clear()
        with pytest.raises(ValueError, match="took over"):
            math_answer(r"\boxed{(x+1)^{9}}", "x")
    assert math_answer("x + 1", "1 + x").value


@pytest.mark.parametrize(
    "text",
    [
        "B",
        "(b)",
        "b",
        "**B.**",
        "B) Paris",
        "B. It is the capital.",
        "B, because A is in England.",
        "The answer is B, not A",
        "The answer is B, C is wrong.",
        "Based on this, B.",
        "B is the capital.",
        "The answer is (b).",
        "A is wrong. The correct option is B",
        "A good guess would be B.",
        "Answer: B\nA is a city in England.",
        "A. York: no\nB. Paris: yes\nAnswer: B",
        "I think B is correct, and the wrong answer is C.",
        "I would choose option B.",
        "It is not A, it's B.",
        r"$\boxed{\text{B}}$",
        '{"answer": "B"}',
        "<think>The answer is A.</think>B",
        "정답은 B입니다.",
    ],
)
@pytest.mark.parametrize("choices", [None, CITIES])
def test_a_letter_is_read(text, choices):
    assert multiple_choice(text, "B", choices).value
    assert multiple_choice(text, "A", choices).reason == (
        "The answer is B, and the expected answer is A."
    )


@pytest.mark.parametrize(
    "text", ["A, C", "C and A", "AC", "The answers are (a) and (c).", ["A", "C"]]
)
def test_several_letters_must_all_be_there(text):
    assert multiple_choice(text, ["A", "C"]).value
    assert multiple_choice(text, "AC").value
    assert not multiple_choice(text, "A").value
    assert not multiple_choice(text, "A, C, D").value


@pytest.mark.parametrize(
    ("text", "expected", "choices"),
    [
        ("paris.", "B", CITIES),
        ("It is New York.", "C", CITIES),
        ("It is Paris, not Rome.", "B", CITIES),
        ("Rome is big, but the answer is Paris.", "B", CITIES),
        ("Paris and Rome", "B, D", CITIES),
        ("B", "Paris", CITIES),
        ("Paris", "B", ["A. Rome", "B. Paris"]),
        ("Paris", "B", {"a": "Rome", "b": "Paris"}),
        ("Paris", 2, {"text": ["Rome", "Paris"], "label": ["1", "2"]}),
        ("The answer is a dog.", "B", ["cat", "dog"]),
        ("It is -5.", "B", [5, -5]),
        ("Vitamin A", "B", ["Vitamin C", "Vitamin A"]),
        ("The answer is C major.", "A", ["C major", "D minor", "E minor"]),
        ("B", "12", [6, 12]),
    ],
)
def test_an_option_is_read_by_its_text(text, expected, choices):
    assert multiple_choice(text, expected, choices).value


@pytest.mark.parametrize(
    "text",
    ["A or B", "The answer is B. Answer: C", "B. Rome", "Paris or Rome", "A) York\nB) Paris"],
)
def test_two_picks_fail(text):
    result = multiple_choice(text, "B", CITIES)
    assert not result.value
    assert "two answers that differ" in result.reason


@pytest.mark.parametrize(
    "text", ["", "I don't know.", "A hard question!", "The answer is a city.", "Not A.", "BAD"]
)
def test_words_are_not_letters(text):
    assert multiple_choice(text, "A").reason.startswith("The output gives no answer")


def test_a_position_is_never_guessed():
    assert multiple_choice("B", 1, CITIES, numbered_from=0).value
    assert multiple_choice("A", "1", CITIES, numbered_from=1).value
    for choices in (None, CITIES, [0, 4, 1]):
        with pytest.raises(ValueError, match="numbered_from"):
            multiple_choice("B", 1, choices)


@pytest.mark.parametrize("expected", ["", "E", "Oslo", "A or B", [], 4])
def test_an_unreadable_expected_option_is_an_error(expected):
    with pytest.raises(ValueError, match="expected"):
        multiple_choice("B", expected, CITIES, numbered_from=0)


def test_any_text_gives_a_verdict(monkeypatch):
    monkeypatch.setattr(answers, "_equal_by_algebra", lambda *pair: False)
    chance = random.Random(0)
    pieces = [
        *"0159 .,/-+=%$(){}[]\\^\nxAB½²٣",
        " or ",
        "answer is ",
        r"\boxed{",
        r"\frac",
        "#### ",
    ]
    for _ in range(2000):
        text = "".join(chance.choices(pieces, k=chance.randrange(12)))
        assert math_answer(text, "777").value is False
        assert multiple_choice(text, "D", CITIES).value is False


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("The answer is 5 Million.", 5_000_000),
        ("About 5 hundred people", 500),
        ("It is 5 hundred thousand.", 500_000),
        ("She earns 5 lakh rupees.", 500_000),
        ("So it is 5 squared.", 25),
        ("It is minus 5 degrees.", -5),
        ("It takes 5 and a half hours.", 5.5),
        ("The answer is 5 thousandths.", 0.005),
    ],
)
def test_a_word_that_changes_the_value_is_no_unit(text, value):
    assert math_answer(text, value).value
    assert not math_answer(text, 5).value
