"""The words of a text, reduced so that two forms of one word match, and the text's language."""

import unicodedata

import regex

FUNCTION_WORDS = frozenset(
    """a about above according across additionally after again against all along already also
    although am among an and another any are around as at be because been before being below
    besides between both but by can cannot could d despite did didn do does doesn doing don down
    due during each either else etc even finally for from further furthermore had has have having
    he hence her here hers herself him himself his how however i if in including instead into is
    isn it its itself just lastly let like ll m many may me meanwhile might more moreover most much
    must my myself next no nor not now of off on once only onto or other others otherwise our ours
    out over overall own per quite rather re really s same several shall she should since so some
    still such t than that the their theirs them themselves then there therefore these they this
    those though through thus to too toward towards under until up upon us various ve very via was
    wasn we well were what when where whereas whether which while who whom whose why will with
    within without would yes yet you your yours yourself""".split()  # noqa: SIM905
)
POLITE = frozenset(
    """absolutely afraid alright amazing annoying apologies apologise apologize appreciate awesome
    bother brilliant bye certainly cheers congratulations definitely delighted disappoint easy enjoy
    excellent exciting fantastic fortunately friendly frustrating frustration glad gladly good
    goodbye grateful great handy happily happy help helpful helps hesitate hope inconvenience indeed
    kindly love lovely luck luckily naturally nice oh ok okay patience perfect please pleased
    pleasure regards regret regrettably sad sadly sorry sure thank thankfully thanks trouble
    understand understanding understood unfortunately upset welcome wish wishes wonderful worries
    worry""".split()  # noqa: SIM905
)
"""Words of thanks, regret, praise and good will."""
NO_FACT = POLITE | frozenset(
    """anything ask asked asking assist assured best better check choice clears click completely
    confirm contact dear easily explain feel find get go happen happened happens hate hear keep know
    look make message mind need news note one problem question questions reach remember reminder
    rest say see simply sincere sounds suggest tell thing things totally touch truly try use wait
    waiting want""".split()  # noqa: SIM905
)
"""The polite words, words about the conversation itself, and verbs that fit any instruction."""
_NUMERALS = "zero one two three four five six seven eight nine ten eleven twelve"
_DIGITS = {word: str(number) for number, word in enumerate(_NUMERALS.split()) if word != "one"}
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = regex.compile(
    rf"(?V1)(\d+(?:,\d{{3}}(?!\d))*(?:\.\d+)?)|([{_UNSPACED}]+)|[[\p{{L}}\p{{M}}]--[{_UNSPACED}]]+"
)
_ENDING = regex.compile(r"(?<=...)(?:(?:(?<=([bgmnpt]))\1)?(?:ing|ed)|ie[sd]|es|ly|(?<!s)s|[ey])$")
_STEM_LETTERS = 6
# Common words of German, Dutch, French, Spanish, Portuguese, Italian, Indonesian, Polish, Turkish
# and the Nordic languages. Words that are also common in English are left out.
_FOREIGN_WORDS = frozenset(
    """der das und ist sind nicht ein eine mit für von zu auf wir sie ich wird den dem het een zijn
    niet voor van de le la les des du un une est sont et pas pour dans nous vous avec el los las es
    una que para por con del en y se su os da em um uma com il di che sono gli della yang dan ini
    itu tidak untuk adalah dengan jest nie na bir bu och att det og er ikke""".split()  # noqa: SIM905
)
_OTHER_SCRIPT = regex.compile(r"[^\p{Latin}\p{Common}\p{Inherited}]")
_UNREADABLE_SHARE = 0.1
"""The English model may pass over this share of a text's letters, as in a name."""


def visible(text: str) -> str:
    """The text in its usual Unicode form, without characters that show nothing."""
    # A tokenizer would turn a full-width `</s>` into a control token, drop invisible characters
    # from the middle of one, and refuse half a surrogate pair.
    shown = regex.sub(r"(?V1)[[\p{Cc}\p{Cf}\p{Cs}\p{Variation_Selector}]--\s]", "", text)
    return unicodedata.normalize("NFKC", shown)


def words(text: str) -> list[str]:
    """The words in lower case. Scripts that join their words give overlapping pairs of letters."""
    found = []
    for match in _WORD.finditer(visible(text).casefold()):
        if number := match[1]:
            digits = number.replace(",", "")
            found.append(digits.rstrip("0").rstrip(".") if "." in digits else digits)
        elif run := match[2]:
            found += [run[start : start + 2] for start in range(max(1, len(run) - 1))]
        else:
            found.append(_DIGITS.get(match[0], match[0]))
    return found


def stem(word: str) -> str:
    """The start of a word, without a common English ending. A number stays whole."""
    return word if word[0].isdigit() else _ENDING.sub("", word)[:_STEM_LETTERS]


def terms(text: str) -> set[str]:
    """The stems of the words that carry the text's content."""
    return {stem(word) for word in words(text) if word not in FUNCTION_WORDS}


def missing_words(text: str, known: set[str]) -> list[str]:
    """The text's words that may state a fact and whose stems are not known, each once."""
    stating = (word for word in words(text) if word not in FUNCTION_WORDS and word not in NO_FACT)
    return list(dict.fromkeys(word for word in stating if stem(word) not in known))


def is_english(*texts: str) -> bool:
    """Whether no text is in another script or seems to be in another language."""
    # One foreign word, as in "et al.", says little.
    foreign = [_foreignness(text) for text in texts]
    return max(*foreign, sum(foreign)) < 2 and not any(map(_is_in_other_script, texts))


def _is_in_other_script(text: str) -> bool:
    others = sum(map(str.isalpha, _OTHER_SCRIPT.findall(visible(text))))
    return others > _UNREADABLE_SHARE * sum(map(str.isalpha, text))


def _foreignness(text: str) -> float:
    """How many more words look foreign than English. Names are capitalised and do not count."""
    found = regex.findall(r"\p{L}+", visible(text))
    accented = sum(word.islower() and not word.isascii() for word in found)
    foreign = sum(word in _FOREIGN_WORDS for word in found) + accented / 2
    return foreign - sum(word.lower() in FUNCTION_WORDS and len(word) > 2 for word in found)
