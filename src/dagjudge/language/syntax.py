"""The syntax tree. Two trees are equal if they differ only in layout and comments."""

from __future__ import annotations

from dataclasses import dataclass, field

from dagjudge.language.source import SourceRange

RESERVED = frozenset({"true", "false", "yes", "no", "null", "not", "skip", "verdict"})


@dataclass(frozen=True)
class Syntax:
    span: SourceRange = field(compare=False, repr=False)


# Expressions


@dataclass(frozen=True)
class Name(Syntax):
    text: str


@dataclass(frozen=True)
class Constant(Syntax):
    value: bool | int | float | None


@dataclass(frozen=True)
class Text(Syntax):
    """Text with its escapes resolved. A part that is no `str` is the expression in a `${}`."""

    parts: tuple[str | Expression, ...]

    @property
    def constant(self) -> str | None:
        texts = [part for part in self.parts if isinstance(part, str)]
        return "".join(texts) if len(texts) == len(self.parts) else None


@dataclass(frozen=True)
class List(Syntax):
    items: tuple[Expression, ...]


@dataclass(frozen=True)
class Map(Syntax):
    entries: tuple[tuple[Text, Expression], ...]


@dataclass(frozen=True)
class Attribute(Syntax):
    owner: Expression
    name: Name


@dataclass(frozen=True)
class Index(Syntax):
    owner: Expression
    key: Expression


@dataclass(frozen=True)
class Slice(Syntax):
    owner: Expression
    start: Expression | None
    stop: Expression | None


@dataclass(frozen=True)
class Argument(Syntax):
    name: Name | None
    value: Expression


@dataclass(frozen=True)
class Call(Syntax):
    callee: Expression
    arguments: tuple[Argument, ...]


@dataclass(frozen=True)
class Unary(Syntax):
    operator: str
    operand: Expression


@dataclass(frozen=True)
class Binary(Syntax):
    left: Expression
    operator: str
    right: Expression


@dataclass(frozen=True)
class Logical(Syntax):
    operator: str
    operands: tuple[Expression, ...]


@dataclass(frozen=True)
class Conditional(Syntax):
    then: Expression
    condition: Expression
    otherwise: Expression


@dataclass(frozen=True)
class Loop(Syntax):
    variable: Name
    over: Expression
    conditions: tuple[Expression, ...]
    others: tuple[Name, ...] = ()
    """The variables after the first, in `for a, b in`."""


@dataclass(frozen=True)
class Comprehension(Syntax):
    item: Expression
    loops: tuple[Loop, ...]


@dataclass(frozen=True)
class MapComprehension(Syntax):
    key: Expression
    value: Expression
    loops: tuple[Loop, ...]


Expression = (
    Name
    | Constant
    | Text
    | List
    | Map
    | Attribute
    | Index
    | Slice
    | Call
    | Unary
    | Binary
    | Logical
    | Conditional
    | Comprehension
    | MapComprehension
)


# Statements


@dataclass(frozen=True)
class Clause(Syntax):
    """One of a setting's comma-separated parts: `name = value to upper "note"`.

    The name may hold dots, as in `assume outer.inner = yes`.
    """

    name: Name | None
    value: Expression
    upper: Expression | None = None
    note: Text | None = None
    others: tuple[Name, ...] = ()
    conditions: tuple[Expression, ...] = ()
    """With `others`, the rest of `each name, others in value if conditions`."""


@dataclass(frozen=True)
class Setting(Syntax):
    """`each unit in LIST` is the setting `each` with the one clause `unit = LIST`.

    `on "a", "b" if CONDITION` has a clause for each name, and the last one has the condition.
    """

    name: Name
    clauses: tuple[Clause, ...]


@dataclass(frozen=True)
class Label(Syntax):
    text: Text
    description: Text | None


@dataclass(frozen=True)
class Bound(Syntax):
    operator: str
    limit: Expression


@dataclass(frozen=True)
class Skip(Syntax):
    reason: Text | None


@dataclass(frozen=True)
class Branch(Syntax):
    """A target that is a `Node` is a verdict written in place."""

    pattern: Name | Constant | Label | Bound
    target: Name | Node | Skip


@dataclass(frozen=True)
class Node(Syntax):
    kind: Name
    name: Name | None
    head: Expression
    reason: Text | None
    body: tuple[Statement, ...]


@dataclass(frozen=True)
class Let(Syntax):
    """A named value or, if it has `parameters`, a function."""

    name: Name
    parameters: tuple[Parameter, ...] | None
    value: Expression


Statement = Let | Node | Setting | Branch


# Files


@dataclass(frozen=True)
class Import(Syntax):
    path: Text
    alias: Name


@dataclass(frozen=True)
class Parameter(Syntax):
    name: Name
    default: Expression | None


@dataclass(frozen=True)
class Metric(Syntax):
    name: Name
    parameters: tuple[Parameter, ...]
    body: tuple[Statement, ...]


@dataclass(frozen=True)
class Test(Syntax):
    title: Text
    metric: Expression
    body: tuple[Statement, ...]


Item = Import | Let | Metric | Test


@dataclass(frozen=True)
class File:
    """What could be parsed. `gaps` are the statements that had to be left out."""

    items: tuple[Item, ...]
    gaps: tuple[SourceRange, ...] = ()

    def is_whole(self, item: Item) -> bool:
        return not any(item.span.holds(gap.start) for gap in self.gaps)
