import pytest

from dagjudge.judges.local.claims import claim_in, without_courtesy
from dagjudge.judges.local.support import Checker
from dagjudge.judges.local.text import terms
from dagjudge.judges.protocol import YES_NO, Question

KNOWN = terms("How do I return shoes? Returns are free.")


@pytest.mark.parametrize(
    "sentence",
    [
        "Hello!",
        "Good morning, Anna.",
        "Sure!",
        "Sorry about that.",
        "Thank you for reaching out!",
        "I hope this helps!",
        "Let me know if you have any other questions.",
        "Is there anything else I can help you with?",
        "I’m sorry, but I don't know.",
        "Unable to answer based on given passages.",
        "The provided documents do not mention the price of boots.",
        "Here is a summary of the article in 80 words:",
        "Based on the passages, here is how to return shoes:",
        "**To return shoes, follow these steps:**",
    ],
)
def test_small_talk_refusals_and_lead_ins_claim_nothing(sentence):
    assert not without_courtesy(claim_in(sentence, KNOWN) or "")


@pytest.mark.parametrize(
    ("sentence", "claim"),
    [
        ("Delivery is free over $50, we are happy to say.", "Delivery is free over $50."),
        ("Very well, thank you.", ""),
        ("Hi Ana, thanks for writing in; returns are free, so don't worry!", "Returns are free."),
        ("I'm pleased to confirm that returns are free.", "Returns are free."),
        ("Sorry that your order was cancelled.", "Your order was cancelled."),
        ("I hope that helps!", ""),
    ],
)
def test_polite_clauses_are_taken_off_a_claim(sentence, claim):
    assert without_courtesy(sentence) == claim


@pytest.mark.parametrize(
    ("sentence", "claim"),
    [
        ("Sorry, refunds take 90 days.", "Refunds take 90 days."),
        ("According to the context, returns are free [1].", "Returns are free."),
        ("Passage 2 states that returns are free (passage 2).", "Returns are free."),
        ("I don't know, but it costs $5.", "It costs $5."),
        ("The documents do not say; however, it costs $5.", "It costs $5."),
        ("Did you know that returns cost $5?", "Returns cost $5."),
        ("Returns cost $5, right?", "Returns cost $5."),
    ],
)
def test_a_claim_is_found_inside_its_frame(sentence, claim):
    assert claim_in(sentence, KNOWN) == claim


@pytest.mark.parametrize(
    "sentence",
    [
        "Here are the 3 steps to get your $50 voucher:",
        "The plan costs $99 and includes:",
        "Returns are free:",
        "According to the FDA, it is safe.",
        "It is not possible to return shoes.",
        "Thanks for your payment of $500.",
        "Thanks to its battery it lasts a week.",
        "The document is valid for a year.",
        "I cannot refund opened items.",
        "No.",
        "We are happy to refund you.",
        "Enjoy your free upgrade!",
        "I am not sure that returns are free.",
        "The patient is fine.",
        "We have hats, lovely, warm ones.",
    ],
)
def test_a_claim_that_looks_like_a_frame_stays_whole(sentence):
    assert without_courtesy(claim_in(sentence, KNOWN)) == sentence


@pytest.mark.parametrize(
    ("units", "question", "hypothesis"),
    [
        (["Yes.", "Bye."], "Hi. Are returns free? Thanks.", "Are returns free."),
        (["Yes, we do."], "Do you ship to Peru?", "We ship to Peru."),
        (["Yes."], "Can I cancel my order?", "You can cancel your order."),
        (["No, we don't."], "Do you ship to Peru?", "Do we ship to Peru? No."),
        (["I'm afraid not.", "Bye."], "Is there a fee?", "Is there a fee? No."),
        (["Absolutely not!"], "Is there a fee?", "Is there a fee? No."),
        (["No, sorry."], "Is there a fee?", "Is there a fee? No."),
        (["You certainly can!"], "Can I cancel?", "You can cancel."),
        (["Of course!"], "Is there a fee?", "There is a fee."),
        (["Yes."], "Returns are free.", "Returns are free. Yes."),
        (["네.", "감사합니다."], "반품은 무료인가요?", "반품은 무료인가요? 네."),
        (["Paris."], "Where is the Louvre?", "Where is the Louvre? Paris."),
        (["Paris.", "Rome."], "Where is the Louvre?", "Paris."),
        (["No refunds after a month."], "Can I get one?", "No refunds after a month."),
    ],
)
def test_only_a_short_reply_is_joined_to_its_question(units, question, hypothesis):
    assert first_claim(units, question).text == hypothesis


@pytest.mark.parametrize(
    ("units", "question"),
    [(["Would you like a label?"], None), (["Yes."], None), (["Yes!"], "Can you help me?")],
)
def test_what_cannot_be_checked_passes_with_low_confidence_and_says_so(units, question):
    choice = first_claim(units, question)
    assert choice.reason.startswith("yes with probability 0.55; not checked")


def first_claim(units, question):
    evidence = {"question": question, "context": "Returns are free."}
    asked = Question(text="?", options=YES_NO, units=tuple(units), evidence=evidence)
    return Checker(asked).claims[0]
