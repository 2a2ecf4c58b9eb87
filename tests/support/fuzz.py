"""Mutates rule files. Anything but a diagnostic, or a result, is a bug.

For a long run: `python tests/support/fuzz.py SECONDS`.
"""

import random
import sys
import time
from collections import Counter
from pathlib import Path

import dagjudge
from dagjudge.judges import ScriptedJudge
from dagjudge.language.formatter import format_source
from dagjudge.language.parser import tokenize
from dagjudge.language.source import Source
from dagjudge.nodes import KINDS
from dagjudge.resolver.settings import SETTINGS

ROOT = Path(__file__).parents[2]
FILES = [*ROOT.glob("src/**/*.dag"), *ROOT.glob("examples/**/*.dag")]
FILES += ROOT.glob("tests/language/snapshots/*.txt")
TEXTS = [path.read_text("utf-8").partition("\n-----")[0] for path in sorted(FILES)]
SEEDS = [tokenize(text) for text in TEXTS if len(text) < 2_500]
TOKENS = [token for seed in SEEDS for token in seed]
BY_KIND = {kind: [t.text for t in TOKENS if t.kind == kind] for kind in {t.kind for t in TOKENS}}
ODD = [*KINDS, *SETTINGS, *'{}()[],:;."\n\\$#-=\r\0\u2028\ud800한😀', '"""', "->", "${", "1e308"]
ODD += ["null", "[]", "{}", '""', "0", "-1", "9" * 299, "case", "else", "empty", "unsure", "skip"]
CASE = dagjudge.Case(
    input="Why?",
    output="One. Two.",
    expected_output={"a": [1]},
    retrieval_context=["One."],
    tools_called=[{"name": "find", "arguments": {"id": 1}}],
    turns=[{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}],
    contestants={"a": "x", "b": "y"},
    duration=1.5,
    metadata={"n": 3},
)


def mutated(draw):
    tokens = draw.choice(SEEDS)
    pieces = [token.text for token in tokens]
    places = [n for n, token in enumerate(tokens) if token.kind not in ("SPACE", "COMMENT")]
    for place in draw.sample(places, draw.choice([1, 1, 1, 2, 4])):
        other, start = draw.choice(SEEDS), draw.random()
        stretch = other[int(start * len(other)) :][: draw.randint(1, 25)]
        own = [token.text for token in tokens if token.kind == tokens[place].kind]
        pieces[place] = draw.choice(
            [
                "",
                draw.choice(own),
                draw.choice(own),
                draw.choice(BY_KIND[tokens[place].kind]),
                draw.choice(ODD),
                f"{pieces[place]} {draw.choice(ODD)}",
                pieces[place] + "".join(token.text for token in stretch),
            ]
        )
    return "".join(pieces)


def answer(request):
    if hasattr(request, "options"):
        return {option.label: 1 + place for place, option in enumerate(request.options)}
    return ["a", "b"] if request.as_list else "a"


def exercise(text):
    """Gives how far the text got."""
    try:
        formatted = format_source(Source("", text))
        assert format_source(Source("", formatted)) == formatted
        rules = dagjudge.compile(text)
    except dagjudge.RuleError as error:
        return "refused" if str(error).encode() else None
    for metric in rules.values():
        assert metric.graph
        bound = metric.bind(**dict.fromkeys(metric._rule.missing_arguments, "a"))
        judge = ScriptedJudge({"*": answer})
        judges = {need.name: judge for need in metric._rule.definition.judges}
        result = bound.measure(CASE, judge=judge, judges=judges)
        assert result.score is None or 0 <= result.score <= 1
        assert "Traceback" not in ((result.error and result.error.detail) or ""), result.error
    return "compiled"


if __name__ == "__main__":
    outcomes, deadline = Counter(), time.process_time() + float(sys.argv[1])
    while time.process_time() < deadline:
        seed = random.randrange(10**12)
        try:
            outcomes[exercise(mutated(random.Random(seed)))] += 1
        except Exception as error:
            outcomes["bugs"] += 1
            print(f"seed {seed}: {error!r}")
    print(dict(outcomes))
    sys.exit(bool(outcomes["bugs"]))
