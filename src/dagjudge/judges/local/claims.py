"""What a sentence claims, without the words that only frame it.

A short reply, such as "Yes.", claims something only together with the user's question.
"""

from collections.abc import Callable

import regex

from dagjudge.functions.segments import sentences
from dagjudge.judges.local.text import FUNCTION_WORDS, NO_FACT, POLITE, terms, visible, words

_SOURCE = r"""
    (?: (?:the|these|this|those|your|both|all) \s )?
    (?: (?:given|provided|above|retrieved|available|news|first|second|third|three) \s )*
    (?: passages? | contexts? | documents? | articles? | texts? | sources? | information )
    (?: \s \d+ (?: (?:,\s|,?\sand\s) (?:passage\s)? \d+ )* )?
    (?: \s (?:provided|given|above|available) )?
"""
_SOURCES = rf"{_SOURCE} (?: \s in \s {_SOURCE} )?"
_FRAME = regex.compile(
    rf"""(?xi)
      ^ (?: sure | certainly | of\ course | hello | hi | sorry | i(?:'m|\ am)\ sorry | thanks
          | unfortunately | however | therefore | additionally | furthermore | overall | also
          | finally | in\ (?:summary|conclusion|short|addition) | note | answer | summary
          | step\ \d+ ) [,:] \s (?:but\s)?
    | ^ (?: please\ note | note | it(?:'s|\ is)\ (?:worth\ noting|important\ to\ note) )
        \s (?:that\s)?
    | ^ {_SOURCES} \s (?: (?:also|both|further|\w+ly) \s )?
        (?: say | state | mention | suggest | note | explain | indicate | report | add | conclude
          | highlight | emphasize | reiterate | confirm )s? \s that \s
    | ^ {_SOURCES} : \s
    | ,? \s? \b (?: based\ on | according\ to | as\ (?:stated|mentioned|described)\ in )
        \s {_SOURCES} (?: , | (?=[.:)]|$) )
    | \s? [(\[] (?: (?:see|from|ref:|source:) \s )? {_SOURCES} [)\]]
    | \s? \[ \d+ (?:,\s?\d+)* \]
    """
)
_DECLINES = regex.compile(
    rf"""(?xi) ^ \W* (?:
        (?: i(?:'m|\ am)\ | it\ is\ )? (?: unable | not\ able | impossible | not\ possible )
            \ to\ (?: answer | say | determine | provide\ an?\ (?:\w+\ )?answer )
      | i\ (?: cannot | can't | do\ not | don't | could\ not | couldn't
             | am\ (?:unable|not\ able)\ to )
            \ (?: answer | know | say | tell | find | help | determine | provide
                | have\ (?:\w+\ )?information )
      | (?: {_SOURCES} \ (?: do(?:es)?\ not | do(?:es)?n't ) | none\ of\ {_SOURCES} ) \ (?:\w+ly\ )?
            (?: say | mention | provide | contain | specify | state | give | include | cover )
      | there\ is\ no\ (?:\w+\ )? (?: information | mention ) \b
    )"""
)
_FORMULA = regex.compile(
    r"""(?xi) (?:
        (?: hello | hi | hey | dear | good\ (?:morning|afternoon|evening) ) (?: ,?\ \w+ )?
      | (?: (?:many\ )? thanks | thank\ you ) (?: \ (?:so|very)\ much )? \ for (?:\ [a-z']+){1,5}
      | (?: (?:i|we)(?:'m|'re|\ am|\ are)?\ )? (?: (?:so|very|\w+ly)\ )? (?: sorry | apologi[sz]e )
            \ (?: about | for | to\ hear\ about ) (?:\ [a-z']+){1,6}
      | (?: enjoy\ (?:the\ rest\ of\ )? (?:the|your) | good\ luck\ with\ \w+
          | happy | safe | welcome | great | excellent ) \ [a-z]+
      | have\ an?\ (?: good | great | nice | lovely | wonderful | pleasant | safe ) (?:\ \w+){1,3}
      | (?: please\ | just\ )? (?: let\ (?:me|us)\ know | feel\ free\ to\ (?:ask|reach\ out) )
            (?: \ (?:if|which|what|how|when) (?:\ [a-z']+){1,9} )?
      | let(?:\ me|'s)\ (?: check | see | explain ) (?: \ (?:that|this) )? (?: \ for\ you )?
      | of\ course | very\ well | no\ problem | take\ care | (?:just\ )? so\ you\ know | i\ see
      | see\ you (?:\ \w+)? | i\ understand\ your\ \w+
      | (?: is\ there\ )? anything\ else (?:\ [a-z']+){0,7}
    ) \W* """
)
_CLAUSE_BREAK = regex.compile(r"((?:[,;]|\s[-–—])\s(?:(?:and|but|so)\s)?)")
_NEGATION = regex.compile(r"(?i)\bnot\b|n't\b")
_NEW_CLAUSE = regex.compile(r"(?i);\s|,?\s(?:but|because|although|however,?)\s|,\s(?:so|and)\s")
_ANNOUNCES = regex.compile(r"(?i)^here(?:'s| is| are)\b|\b(?:follow(?:s|ing)?|steps)\b")
_ANNOUNCING_TERMS = terms(
    "answer article brief follow guide instructions key less list main news points question short "
    "steps summarized summary text tips ways words"
)
_LENGTH = regex.compile(r"\b\d+[ -]words?\b")
_TAG_QUESTION = regex.compile(r"(?i),\s(?:right|\w+n't \w+|(?:is|do|does|are) \w+) ?\?$")
_RHETORICAL = regex.compile(r"(?i)^.{0,80}?\b(?:did you know(?: that)?|do you know that) (.*)\?$")

_YES_OR_NO = regex.compile(
    r"(?i)(?:yes|no|ja|nein|oui|non|sí|sim|não|да|нет|네|예|아니요|아니오|是的?|不是?|はい|いいえ)"
    r"(?=\s?[\p{P}]|$)"
)
_ASSENT = regex.compile(r"(?i)\b(?:sure|certainly|absolutely|definitely|of course|yeah|yep)\b")
_POLITE_NO = regex.compile(r"(?i)\b(?:not|no|cannot|\w+n't)\W*$")
_REQUEST = regex.compile(
    r"(?i)(?:can|could|would|will) you (?:please )?(?:tell|help|explain|give|show|summari[sz]e)\b"
)
_YES_NO_QUESTION = regex.compile(
    r"(?i)(do|does|did|is|are|was|were|has|have|can|could|will|would|should|may|must) "
    r"(?:(we|you|he|she|it|they|there) )?(.+)\?"
)
_PERSON = regex.compile(r"\b(?:[Yy]our?|[Ii]|[Mm]y)\b(?!')")
_OTHER_PERSON = {"you": "we", "your": "our", "i": "you", "my": "your"}
_EMPTY = FUNCTION_WORDS | POLITE | {"course", "yeah", "yep"}
_SHORT_REPLY_WORDS = 3


def claim_in(sentence: str, known: set[str]) -> str | None:
    """The sentence less its framing, or None if its form shows that it claims nothing.

    `known` holds the terms of the evidence and the question, which a lead-in may repeat.
    """
    text = _unframed(_RHETORICAL.sub(r"\1.", _TAG_QUESTION.sub(".", plain(sentence))))
    while _DECLINES.match(text):  # "I cannot say, but it costs $5" still makes a claim.
        text = _unframed("".join(_NEW_CLAUSE.split(text, maxsplit=1)[1:]))
    if not words(text) or _is_lead_in(text, known):
        return None
    return text[0].upper() + text[1:]


def without_courtesy(text: str, is_idle: Callable[[str], bool] = lambda clause: False) -> str:
    """The text without the clauses at its ends that are polite or `is_idle`. It may be empty."""
    parts = [] if _FORMULA.fullmatch(text) else _CLAUSE_BREAK.split(text)  # Clauses and breaks.
    while parts and (_is_courtesy(parts[0]) or is_idle(parts[0])):
        parts = parts[2:]
    while parts[1:] and (_is_courtesy(parts[-1]) or is_idle(parts[-1])):
        parts = [*parts[:-3], f"{parts[-3]}."]
    lead, _, rest = "".join(parts).partition(" that ")
    if words(rest) and _is_courtesy(lead) and not _NEGATION.search(lead):
        parts = [rest]  # "I am glad to say that…"
    text = _unframed("".join(parts))
    return text[:1].upper() + text[1:]


def is_question(text: str) -> bool:
    """Whether the text ends with a question mark."""
    return text.endswith(("?", "؟"))


def plain(text: str) -> str:
    """The text on one line, without bold marks or curly apostrophes."""
    return " ".join(visible(text).replace("’", "'").replace("**", "").split())


def _unframed(text: str) -> str:
    while (shorter := _FRAME.sub("", text).strip()) != text:
        text = shorter
    return text


def _is_courtesy(clause: str) -> bool:
    content = set(words(clause)) - FUNCTION_WORDS
    return bool(_FORMULA.fullmatch(clause) or (content & POLITE and content <= NO_FACT))


def _is_lead_in(text: str, known: set[str]) -> bool:
    """Whether the text only announces what follows, and brings no term of its own."""
    if not text.endswith(":"):
        return False
    new = terms(_LENGTH.sub("", text)) - _ANNOUNCING_TERMS
    return new <= known if _ANNOUNCES.search(text) else not new


def what_was_asked(message: str) -> str:
    """The last question in the user's message, or else its last sentence.

    It is empty for "Can you help me?", since a yes to that says nothing about the facts.
    """
    found = [plain(sentence) for sentence in sentences(message)]
    asked = [*found, *filter(is_question, found)][-1] if found else ""
    return "" if _REQUEST.match(asked) else asked


def yes_or_no(sentence: str, *, alone: bool) -> str | None:
    """The yes or no, if the sentence says no more than that. "Sure!" is a yes if it is `alone`."""
    text = plain(sentence)
    if (opening := _YES_OR_NO.match(text)) and set(words(text[opening.end() :])) <= _EMPTY:
        return f"{opening[0]}."
    if not set(words(text)) <= _EMPTY:
        return None
    if _POLITE_NO.search(text):  # "I am afraid not."
        return "No."
    return "Yes." if alone and _ASSENT.search(text) and not _NEGATION.search(text) else None


def is_fragment(reply: str, asked: str) -> bool:
    """Whether a whole reply is only a few words that answer a question, such as a name."""
    return is_question(asked) and len(words(reply)) <= _SHORT_REPLY_WORDS


def with_question(reply: str, asked: str) -> str:
    """The question and its reply as one hypothesis."""
    # The evidence says "we ship" where the user asks "do you ship".
    turned = _PERSON.sub(lambda word: _OTHER_PERSON[word[0].lower()], asked)
    # The English model takes a question for doubt, so a yes must become a statement.
    if reply.lower() == "yes." and (parts := _YES_NO_QUESTION.fullmatch(turned)):
        verb, pronoun, rest = parts.groups("")
        if verb.lower() in ("do", "does", "did"):
            verb = ""
        statement = " ".join(filter(None, [pronoun, verb.lower(), rest]))
        return f"{statement[0].upper()}{statement[1:]}."
    return f"{turned} {reply}"
