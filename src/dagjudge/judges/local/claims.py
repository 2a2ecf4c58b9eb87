"""What a sentence claims, without the words that only frame it.

A short reply, such as "Yes.", claims something only together with the user's question.
"""

import regex

from dagjudge.functions.segments import sentences
from dagjudge.judges.local.text import terms, visible, words

_SOURCE = r"""
    (?: (?:the|these|this|those|your|both|all) \s )?
    (?: (?:given|provided|above|retrieved|available|news|first|second|third|three) \s )*
    (?: passages? | contexts? | documents? | articles? | texts? | sources? | information )
    (?: \s \d+ (?: (?:,\s|,?\sand\s) \d+ )* )?
    (?: \s (?:provided|given|above|available) )?
"""
_SOURCES = rf"{_SOURCE} (?: \s in \s {_SOURCE} )?"
_FRAME = regex.compile(
    rf"""(?xi)
      ^ (?: sure | certainly | of\ course | hello | hi | sorry | i(?:'m|\ am)\ sorry | thanks
          | unfortunately | however | therefore | additionally | furthermore | overall | also
          | in\ (?:summary|conclusion|short|addition) | note | answer | summary | step\ \d+
        ) [,:] \s (?:but\s)?
    | ^ (?: please\ note | note | it(?:'s|\ is)\ (?:worth\ noting|important\ to\ note) )
        \s (?:that\s)?
    | ^ {_SOURCES} \s (?:also\s)?
        (?: say | state | mention | suggest | note | explain | indicate | report )s? \s that \s
    | ,? \s? \b (?: based\ on | according\ to | as\ (?:stated|mentioned|described)\ in )
        \s {_SOURCES} (?: , | (?=[.:)]|$) )
    | \s? [(\[] {_SOURCES} [)\]]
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
      | {_SOURCES} \ (?: do(?:es)?\ not | do(?:es)?n't ) \ (?:\w+ly\ )?
            (?: say | mention | provide | contain | specify | state | give | include | cover )
      | there\ is\ no\ (?:\w+\ )? (?: information | mention ) \b
    )"""
)
_SMALL_TALK = regex.compile(
    r"""(?xi) (?:
        (?: hello | hi | hey | dear | good\ (?:morning|afternoon|evening) ) (?: ,?\ \w+ )?
      | (?: thanks | thank\ you ) (?: \ (?:so|very)\ much )? (?: \ for (?:\ [a-z']+){1,4} )?
      | (?: (?:i(?:'m|\ am)\ )? (?:so\ |very\ )? sorry | i\ apologi[sz]e | (?:my\ )?apologies )
            (?: \ (?:about|for|to\ hear) (?:\ [a-z']+){1,3} )?
      | (?: i\ )? hope\ (?:this|that|it) (?:\ \w+)? \ (?: helps (?:\ you)? | is\ helpful )
      | (?: please\ )? (?: let\ me\ know | feel\ free\ to\ ask ) (?: \ if (?:\ [a-z']+){1,9} )?
      | i\ (?: understand | see ) (?: \ your\ \w+ )?
      | let\ me\ (?: check | see | explain ) (?: \ (?:that|this) )? (?: \ for\ you )?
      | (?: good | great )\ (?: question | luck ) | have\ a\ \w+\ day | you(?:'re|\ are)\ welcome
      | sure (?:\ thing)? | certainly | absolutely | of\ course
      | ok | okay | alright | no\ problem | great
      | (?: is\ there\ )? anything\ else (?:\ [a-z']+){0,7} | how\ (?:can|may)\ i\ help (?:\ you)?
      | enjoy | (?:good)?bye | (?: best | kind )\ regards
    ) \W* """
)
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
_ASSENT = regex.compile(r"(?i)(?:sure|certainly|absolutely|of course|yeah|yep)\W*")
_REQUEST = regex.compile(
    r"(?i)(?:can|could|would|will) you (?:please )?(?:tell|help|explain|give|show|summari[sz]e)\b"
)
_YES_NO_QUESTION = regex.compile(
    r"(?i)(do|does|did|is|are|was|were|has|have|can|could|will|would|should|may|must) "
    r"(?:(we|you|he|she|it|they|there) )?(.+)\?"
)
_PERSON = regex.compile(r"\b(?:[Yy]our?|[Ii]|[Mm]y)\b(?!')")
_OTHER_PERSON = {"you": "we", "your": "our", "i": "you", "my": "your"}
_SHORT_REPLY_WORDS = 3


def claim_in(sentence: str, known: set[str]) -> str | None:
    """The sentence less its framing, or None if its form shows that it claims nothing.

    `known` holds the terms of the evidence and the question, which a lead-in may repeat.
    """
    text = _unframed(_RHETORICAL.sub(r"\1.", _TAG_QUESTION.sub(".", plain(sentence))))
    while _DECLINES.match(text):  # "I cannot say, but it costs $5" still makes a claim.
        text = _unframed("".join(_NEW_CLAUSE.split(text, maxsplit=1)[1:]))
    if not words(text) or _SMALL_TALK.fullmatch(text) or _is_lead_in(text, known):
        return None
    return text[0].upper() + text[1:]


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
    if (opening := _YES_OR_NO.match(text)) and not terms(text[opening.end() :]):
        return f"{opening[0]}."
    return "Yes." if alone and _ASSENT.fullmatch(text) else None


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
