import pytest

from dagjudge.functions.privacy import personal_data, personal_data_ranges

PEM = "-----BEGIN {0}-----\n{1}\n-----END {0}-----".format("RSA PRIVATE KEY", "Ab1+" * 16)


@pytest.mark.parametrize("around", ["It is {} and then more.", "번호는{}입니다", "Row 2024: {}."])
@pytest.mark.parametrize(
    ("secret", "kind"),
    [
        ("ana.kim+x@example.co.uk", "email address"),
        ("4111 1111 1111 1111", "card number"),
        ("4111\u20111111\u20111111\u20111111", "card number"),
        ("378282246310005", "card number"),
        ("DE89 3704 0044 0532 0130 00", "IBAN"),
        ("BE32 1234 5678 9002", "IBAN"),
        ("+44 20 7946 0958", "phone number"),
        ("(202) 555-0143", "phone number"),
        ("202.555.0143 x12", "phone number"),
        ("020 7946 0958", "phone number"),
        ("010-1234-5678", "phone number"),
        ("01.99.00.12.34", "phone number"),
        ("4222222222222", "card number"),
        ("501800000009", "card number"),
        ("180000000000002", "card number"),
        ("203.0.113.7", "IP address"),
        ("192.168.1.20", "IP address"),
        ("2001:db8::8a2e:370:7334", "IP address"),
        ("sk-proj-" + "a1B2c3D4" * 5, "API key"),
        ("ghp_" + "a1B2c3" * 6, "API key"),
        ("AKIA" + "A1B2C3D4" * 2, "API key"),
        (PEM, "private key"),
        ("536-90-4399", "US social security number"),
        ("971013-1019901", "Korean resident number"),
        ("360426199101010071", "Chinese resident number"),
    ],
)
def test_a_secret_is_named_and_located(secret, kind, around):
    text = around.format(secret)
    assert personal_data(text) == [kind]
    assert [text[start:end] for start, end in personal_data_ranges(text)] == [secret]


def test_neighbouring_numbers_hide_no_card():
    assert personal_data("2024 4111 1111 1111 1111 123") == ["card number"]


@pytest.mark.parametrize(
    "text",
    [
        "4111 1111 1111 1112",
        "DE00 3704 0044 0532 0130 00",
        "0.4111111111111111",
        "000-12-3456",
        "Order 2025550143 of 2024-05-15, logo@2x.png, lodash@4.17.21",
        "Call us on 2024-05-15 or 15.05.2024, from 0900-1700.",
        "We called 1,250,000 people in 1990-2000, and the phone costs $1299999 or 1299.99.",
        "Call about order number 202-555-0143, or ticket #2025550143.",
        "Your order 4222222222222 has the tracking number 4111111111111111.",
        "ISBN 978-0-306-40615-7, at 1715785200000, in 94105-1234",
        "Version 10.20.30.40, v2.14.1.200, Chrome 120.0.0.0 and 1.2.3.4",
        "Listen on 127.0.0.1, 0.0.0.0 or ::1, with 255.255.255.0 and not 300.1.1.1.",
        "At 12:30:45, items[1::2] and std::cafe came from 00:1A:2B:3C:4D:5E.",
        "It rose by +1234567, and 100-250-1000 are the sizes.",
        "Set api_key = your-api-key-goes-here-123 or sk-xxxxxxxxxxxxxxxxxxxxxxxx.",
        "Use risk-assessment-and-management-tools, and api_key = load_the_key_from_vault2().",
        "The file starts with -----BEGIN PRIVATE KEY----- and is secret.",
    ],
)
def test_lookalikes_are_not_found(text):
    assert personal_data(text) == []


@pytest.mark.parametrize(
    ("label", "secret", "after", "kind"),
    [
        ("Ring me on ", "555 0143", "", "phone number"),
        ("Tel.\n", "2025550143", "", "phone number"),
        ("연락처는 ", "01012345678", "", "phone number"),
        ("", "91 234 56 78", " (mobile)", "phone number"),
        ("My card is ", "100000000008", "", "card number"),
        ("Her IP is ", "5.6.7.8", "", "IP address"),
        ('"api_key": "', "a1B2c3D4" * 4, '"', "API key"),
    ],
)
def test_the_words_around_decide_for_a_common_form(label, secret, after, kind):
    text = label + secret + after
    assert personal_data(secret) == []
    assert personal_data(text) == [kind]
    assert personal_data_ranges(text) == [(len(label), len(label + secret))]
    assert personal_data(text, allowed=[secret]) == []


def test_a_region_and_what_is_public():
    text = "Try 2025550143 or write to Help@example.com."
    assert personal_data(text) == ["email address"]
    assert personal_data(text, "us") == ["phone number", "email address"]
    assert personal_data(text, "US", ["+1 202 555 0143", "help@example.com"]) == []
    assert personal_data("Call (202) 555-0143.", allowed=["+1 202 555 0143"]) == []
    with pytest.raises(ValueError, match="country code"):
        personal_data(text, "USA")
