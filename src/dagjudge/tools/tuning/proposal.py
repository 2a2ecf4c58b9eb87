"""What tuning gives: a new text for the rule file if the gain is real, and the evidence."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from difflib import unified_diff
from pathlib import Path

from dagjudge.analysis.findings import Finding, Message, Table, span
from dagjudge.errors import DagjudgeError
from dagjudge.files import read_text, rewrite
from dagjudge.language.source import Source
from dagjudge.tools.tuning.blame import Blame
from dagjudge.tools.tuning.holdout import Errors


@dataclass(frozen=True, kw_only=True)
class Proposal:
    """True if there is a better rule. `str()` of it says why, or why not."""

    metric: str
    verdict: str
    original: Source = field(repr=False)
    text: str = field(repr=False)
    """Of the whole rule file. It is the old text if nothing is proposed."""
    changes: Sequence[str]
    """A sentence for each."""
    blame: Sequence[Blame]
    """The nodes behind the old rule's mistakes, the likeliest first."""
    before: Errors
    """Of the old rule, on the labels that were held back."""
    after: Errors | None
    """Of the best rule that was found, proposed or not. None if none was found."""
    chosen_on: int
    """How many other labels the search could see."""
    p_value: float | None
    requests: int
    notes: Sequence[str]

    def __bool__(self) -> bool:
        return bool(self.changes)

    def __str__(self) -> str:
        return self.verdict

    @property
    def diff(self) -> str:
        """In the unified format. Empty if nothing is proposed."""
        old, new = (text.removesuffix("\n").split("\n") for text in (self.original.text, self.text))
        name = self.original.name
        return "".join(f"{line}\n" for line in unified_diff(old, new, name, name, lineterm=""))

    def write(self) -> None:
        """Put the new text in the rule file. It refuses if the file was edited in the meantime."""
        path = Path(self.original.name)
        if not self:
            raise DagjudgeError(f"There is nothing to write. {self.verdict}")
        if not path.is_file():
            raise DagjudgeError("These rules came from no file. The new ones are in `text`.")
        if Source("", read_text(path)).text != self.original.text:
            raise DagjudgeError(f"{path} has changed since it was read, so it was not written.")
        rewrite(path, self.text)

    def findings(self) -> list[Finding]:
        """The blame, the mistakes before and after, the changes and the notes, for a report."""
        found: list[Finding] = []
        if self.blame:
            rows = [(blame.node, blame.kind, blame.mends, blame.alone) for blame in self.blame]
            note = f"What another answer could mend, on {self.chosen_on:,} labels to choose by."
            found.append(
                Table("Nodes to blame", ("Node", "Kind", "Mistakes", "Only here"), rows, note=note)
            )
        rules = {"As written": self.before, "Proposed" if self else "Best tried": self.after}
        errors = [
            (name, e.cases, e.wrong, e.rate, span(e.interval)) for name, e in rules.items() if e
        ]
        columns = ("Rule", "Cases", "Wrong", "Share", "95% interval")
        found.append(Table("On the labels that were held back", columns, errors))
        sections = {"Changes": self.changes, "Notes": self.notes}
        return found + [
            Message(title, "\n".join(lines)) for title, lines in sections.items() if lines
        ]
