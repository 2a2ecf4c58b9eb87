"""Random metrics, each as the text of its nodes and as a plain function that gives its result.

The function is a second, naive reading of the language: recursive, with no scheduling.
"""

import asyncio
import random
from dataclasses import dataclass, field
from statistics import fmean

from dagjudge.judges import JudgeError, ScriptedJudge


class Skip(Exception):
    pass


class Error(Exception):
    pass


def answer_of(question, evidence):
    """The same for the same request. One request in twenty fails."""
    draw = random.Random(f"{question} {evidence}")
    return None if draw.random() < 0.05 else draw.random()


def random_judge(timing=None, fails=True):
    async def answer(request):
        for _ in range(timing.randrange(8) if timing else 0):
            await asyncio.sleep(0)
        share = answer_of(request.text, request.evidence["output"])
        if share is None and fails:
            return JudgeError("down")
        labels = sorted(option.label for option in request.options)
        return labels[int((share or 0) * len(labels))]

    return ScriptedJudge({"*": answer})


@dataclass
class RandomMetric:
    draw: random.Random
    texts: dict = field(default_factory=dict)
    functions: dict = field(default_factory=dict)

    def __post_init__(self):
        self.size = self.draw.randint(2, 9)
        for number in range(self.size):
            self.texts[number], self.functions[number] = self._node(number)

    def source(self, shuffle=None):
        nodes = list(self.texts.values())
        if shuffle:
            shuffle.shuffle(nodes)
        return "metric m {\n  start n0\n" + "\n".join(nodes) + "\n}\n"

    def expect(self, output):
        """Status, score, and the nodes that run."""
        self.output, self.ran = output, set()
        try:
            return "scored", round(self._result(0), 9), self.ran
        except (Skip, Error) as stop:
            return "skipped" if isinstance(stop, Skip) else "error", None, self.ran

    def _result(self, number):
        self.ran.add(f"n{number}")
        return self.functions[number]()

    def _ask(self, number, options):
        if (share := answer_of(f"Q{number}?", self.output)) is None:
            raise Error
        return sorted(options)[int(share * len(options))]

    def _node(self, n):
        kind = self.draw.choice(["check", "binary", "nonbinary", "geval", "verdict", "verdict"])
        (first, a), (second, b), (third, c) = (self._target(n) for _ in range(3))
        head = f'{kind} n{n}: "Q{n}?" {{ sees output; '
        if kind == "verdict":
            text, function = self._expression(n)
            return f"verdict n{n}: {text}", function
        if kind == "check":
            text = f'check n{n}: "{n}" in output {{ yes -> {first}; no -> {second} }}'
            return text, lambda: a() if str(n) in self.output else b()
        if kind == "binary":
            text = f"{head}yes -> {first}; no -> {second} }}"
            return text, lambda: a() if self._ask(n, ["yes", "no"]) == "yes" else b()
        if kind == "nonbinary":
            text = f'{head}"a" -> {first}; "b" -> {second}; "c" -> {third} }}'
            return text, lambda: {"a": a, "b": b, "c": c}[self._ask(n, "abc")]()

        def graded():
            score = (int(self._ask(n, "12345")) - 1) / 4
            return a() if score >= 0.5 else score

        return f'{head}step "S"; >= 0.5 -> {first}; else -> verdict n{n}.answer }}', graded

    def _later(self, n):
        if n + 1 == self.size:
            value = self.draw.choice([0, 0.25, 1])
            return str(value), lambda: value
        other = self.draw.randrange(n + 1, self.size)
        return f"n{other}", lambda: self._result(other)

    def _target(self, n):
        sort = self.draw.random()
        if sort < 0.1:
            return "skip", lambda: _raise(Skip)
        if sort < 0.7 and n + 1 < self.size:
            return self._later(n)
        text, function = self._expression(n)
        return f"verdict {text}", function

    def _expression(self, n):
        (x, f), (y, g) = self._later(n), self._later(n)
        return self.draw.choice(
            [
                (f"({x} + {y}) / 2", lambda: round(fmean(_all(f, g)), 9)),
                (f"mean({x}, {y})", lambda: round(fmean(_all(f, g, drop=True)), 9)),
                (f"{x} >= 0.5 and {y} >= 0.5", lambda: float(f() >= 0.5 and g() >= 0.5)),
                (f"{x} >= 0.5 or {y} >= 0.5", lambda: float(f() >= 0.5 or g() >= 0.5)),
                (f"{y} if {x} < 0.5 else 1", lambda: g() if f() < 0.5 else 1),
            ]
        )


def _raise(stop):
    raise stop


def _all(*functions, drop=False):
    values, stops = [], []
    for function in functions:
        try:
            values.append(function())
        except (Skip, Error) as stop:
            stops.append(type(stop))
    if Error in stops or (stops and not (drop and values)):
        raise Error if Error in stops else Skip
    return values
