"""A model that answers through files: it reads sheets of prompts, and writes lines of JSON.

A folder holds `prompts-*.txt` for what is still open, and `answers-*.jsonl` with one line
`{"id": ID, "reply": {…}}` for each prompt. A prompt's id is a digest of its text, so a sheet holds
no label and no name of a case, and its order says nothing.
"""

import hashlib
import json
from collections import defaultdict
from itertools import takewhile

SHEET_SIZE = 80_000
"""Characters of a sheet, not counting the text that its prompts share."""


class Unanswered(Exception):
    """The prompt has no usable answer yet."""


class Sheets:
    """The prompts and answers of one metric of one tool."""

    def __init__(self, folder):
        self.folder = folder
        self.requests = self.characters = 0
        self.open = defaultdict(dict)
        self._replies = defaultdict(list)
        folder.mkdir(parents=True, exist_ok=True)
        for path in sorted(folder.glob("answers-*.jsonl")):
            for number, line in enumerate(path.read_text("utf-8").split("\n"), 1):
                try:
                    if line.strip():
                        answer = json.loads(line)
                        self._replies[answer["id"]].append(answer["reply"])
                except (ValueError, KeyError, TypeError):
                    print(f"{path}:{number} is not an answer, and is ignored.")

    def count(self, prompt):
        """Add a request to the bill."""
        self.requests += 1
        self.characters += len(prompt)

    def ask(self, prompt, read, pile):
        """The first reply that `read` accepts. Prompts of different piles never share a sheet."""
        self.count(prompt)
        key = _digest(prompt)
        for reply in self._replies[key]:
            try:
                return read(reply)
            except (ValueError, KeyError, TypeError):
                continue
        self.open[pile][key] = prompt
        raise Unanswered

    def write(self):
        """Replace the sheets by those of the prompts that are still open."""
        for path in self.folder.glob("prompts-*.txt"):
            path.unlink()
        for pile, prompts in self.open.items():
            start, end = _shared(list(prompts.values()))
            sheets, size = [[]], 0
            for key, prompt in sorted(prompts.items()):
                middle = prompt[len(start) : len(prompt) - len(end)]
                if size and size + len(middle) > SHEET_SIZE:
                    sheets.append([])
                    size = 0
                sheets[-1].append(f"\n======== PROMPT {key}\n{middle}")
                size += len(middle)
            for parts in sheets:
                name = f"{pile}-{_digest(''.join(parts))[:4]}"
                head = f"{len(parts)} prompts. Write the answers to answers-{name}.jsonl.\n"
                head += f"\n======== EVERY PROMPT STARTS WITH\n{start}"
                head += f"\n======== EVERY PROMPT ENDS WITH\n{end}" if end.strip() else ""
                path = self.folder / f"prompts-{name}.txt"
                path.write_text("".join([head, *parts, "\n"]), "utf-8")
                print(f"{path}: {len(parts)} prompts")


def _digest(text):
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def _shared(prompts):
    """The whole lines with which all the prompts start, and those with which they end."""
    lines = [prompt.splitlines(keepends=True) for prompt in prompts]
    start = _common(lines)
    end = _common([own[len(start) :][::-1] for own in lines])
    return "".join(start), "".join(end[::-1])


def _common(lists):
    columns = zip(*lists, strict=False)
    return [column[0] for column in takewhile(lambda column: len(set(column)) == 1, columns)]
