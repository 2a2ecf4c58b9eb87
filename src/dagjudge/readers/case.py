"""The public `Case`, which reads each of its fields from any known shape."""

from collections.abc import AsyncIterator, Iterator, Mapping
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, Self, cast

from pydantic import (
    BaseModel,
    BeforeValidator,
    Field,
    FieldSerializationInfo,
    SerializerFunctionWrapHandler,
    ValidationError,
    field_serializer,
    model_validator,
)

from dagjudge.errors import suggest
from dagjudge.model.case import CaseData, CaseError, MetricCall, Turn
from dagjudge.model.spans import Span, parent_positions
from dagjudge.model.values import describe, plain
from dagjudge.readers.conversation import Turns, restored_turn
from dagjudge.readers.derived import REPLIES, derive, has_derived_calls, why_not_derived
from dagjudge.readers.lists import Texts, as_list
from dagjudge.readers.messages.values import may_be_response
from dagjudge.readers.tool_calls import ExpectedCalls, ToolCalls, restored_calls, tool_names
from dagjudge.readers.traces.exports import read_spans


def read_metric_call(value: Any) -> MetricCall:
    """A metric to run, from its name, `{NAME: ARGUMENTS}`, or the fields of a MetricCall."""
    if isinstance(value, str):
        return MetricCall(metric=value.strip())
    if isinstance(value, MetricCall):
        return value
    if isinstance(value, Mapping):
        if isinstance(value.get("metric"), str):
            return MetricCall.model_validate(value)
        match list(value.items()):
            case [(metric, Mapping() | None as given)]:
                arguments = dict(given or {})
                name = arguments.pop("name", None)
                return MetricCall(metric=metric, arguments=arguments, name=name)
    raise ValueError(f"write NAME or {{NAME: {{argument: value}}}}, not {describe(value)}")


def _identifier(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value if value and not value.isspace() else None
    if isinstance(value, Mapping | list | tuple):
        raise ValueError(f"must be text or a number, not {describe(value)}")
    # A DataFrame turns whole numbers into floats as soon as one is missing.
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _seconds(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"must be a number of seconds, not {describe(value)}")
    return value.total_seconds() if isinstance(value, timedelta) else value


def _map(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): item for key, item in value.items()}
    return dict(value) if isinstance(value, BaseModel) else value


def as_spans(value: Any) -> list[Span] | None:
    """The spans of a trace that is given in any form. Raises ValueError if it is none."""
    items = as_list(value)
    if items is None or all(isinstance(item, Span) for item in items):
        return items
    return read_spans(items)


def _tool_names(value: Any) -> list[str] | None:
    return None if value is None else tool_names(value)


_VALUES = ("input", "output", "expected_output")
_TEXT = (str, type(None))
_TRACED = ("input", "output", "retrieval_context", "turns")
_Map = Annotated[dict[str, Any] | None, BeforeValidator(_map)]
_AnyMetricCall = Annotated[MetricCall, BeforeValidator(read_metric_call)]
_Seconds = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Case(CaseData):
    """One thing to judge, such as `Case(input="Hi", output="Hello")` or `Case(turns=messages)`.

    Messages, calls and spans may be in any provider's format. A field that is absent is None.
    """

    id: Annotated[str | None, BeforeValidator(_identifier)] = None
    context: Texts = None
    retrieval_context: Texts = None
    tools_called: ToolCalls = None
    expected_tools: ExpectedCalls = None
    tools: Annotated[list[str] | None, BeforeValidator(_tool_names)] = None
    turns: Turns = None
    spans: Annotated[list[Span] | None, BeforeValidator(as_spans)] = None
    contestants: _Map = None
    duration: Annotated[_Seconds | None, BeforeValidator(_seconds)] = None
    metadata: _Map = None
    attributes: _Map = None
    usage: _Map = None
    metrics: Annotated[list[_AnyMetricCall] | None, BeforeValidator(as_list)] = None

    def replace(self, /, **fields: Any) -> Self:
        """A validated copy with these fields changed. None makes a field absent."""
        kept = {
            name: self.as_read(name)
            for name, value in self.__dict__.items()
            if value is not None or (name in _TRACED and name in self.model_fields_set)
        }
        # Compared, not remembered, so that it also holds for a case read back from a run file.
        may_be_stale = "tools_called" in kept and fields.keys() & {"spans", "turns", "output"}
        if (
            may_be_stale
            and "tools_called" not in fields
            and has_derived_calls(self, self.as_read("output"))
        ):
            del kept["tools_called"]
        return cast(Self, with_folder(make_case(kept | fields), self.folder))

    def as_read(self, field: str) -> Any:
        """A field as it was given, before its parts became `Media` or its response text."""
        return self._private.get(field, getattr(self, field))

    def why_absent(self, field: str) -> str:
        """The sentences that tell a user why the case has nothing in `field`."""
        given = self.as_read("output") if field == "tools_called" else self._private.get(field)
        return f"{super().why_absent(field)} {why_not_derived(self, field, given)}".strip()

    @classmethod
    def restore(cls, stored: Mapping[str, Any]) -> "Case":
        """The case that any release stored, even one that today's readers would refuse."""
        fields = dict.fromkeys(_TRACED) | dict(stored) if "spans" in stored else dict(stored)
        for name in ("tools_called", "expected_tools"):
            if calls := fields.get(name):
                fields[name] = restored_calls(calls)
        if turns := fields.get("turns"):
            fields["turns"] = list(map(restored_turn, turns))
        case = cls.model_validate(fields)
        for name in REPLIES:  # What was judged stays as it was, even if it is an envelope.
            is_unwrapped = name == "contestants" or isinstance(case.__dict__[name], _TEXT)
            if name in case._private and is_unwrapped:
                case.__dict__[name] = case._private.pop(name)
        return case

    @property
    def _private(self) -> dict[str, Any]:
        """Declared private attributes would slow the validation of every case."""
        return self.__pydantic_private__ or {}

    @property
    def folder(self) -> Path | None:
        """The folder of the file that the case was read from."""
        return self._private.get("folder")

    @model_validator(mode="after")
    def _derive(self) -> Self:
        fields = self.__dict__
        output, expected = fields["output"], fields["expected_output"]
        is_text = (
            type(fields["input"]) in _TEXT
            and (output is None or (type(output) is str and not may_be_response(output)))
            and (expected is None or (type(expected) is str and not may_be_response(expected)))
            and not fields["contestants"]
        )
        has_calls = fields["tools_called"] or fields["expected_tools"]
        if has_calls or fields["turns"] or fields["spans"] or not is_text:
            for name in _VALUES:
                _refuse_stream(name, fields[name])
            if as_read := derive(self):
                object.__setattr__(self, "__pydantic_private__", as_read | self._private)
        return self

    @field_serializer(*_VALUES, mode="wrap", when_used="json-unless-none")
    def _dump_as_read(
        self, value: Any, dump: SerializerFunctionWrapHandler, info: FieldSerializationInfo
    ) -> Any:
        return dump(self.as_read(info.field_name))

    @field_serializer("turns", mode="wrap", when_used="unless-none")
    def _dump_whole_turns(self, turns: list[Turn], dump: SerializerFunctionWrapHandler) -> Any:
        pairs = zip(dump(turns), turns, strict=True)
        return [fields | plain(turn.undumped()) for fields, turn in pairs]

    @field_serializer("spans", mode="wrap", when_used="unless-none")
    def _dump_with_parents(self, spans: list[Span], dump: SerializerFunctionWrapHandler) -> Any:
        pairs = zip(dump(spans), parent_positions(spans), strict=True)
        return [fields | {"parent": parent} for fields, parent in pairs]


def _refuse_stream(field: str, value: Any) -> None:
    if isinstance(value, Iterator | AsyncIterator):
        cause = "is a stream, which only the first metric could read. Join its parts"
        raise ValueError(f"field `{field}`: {cause}")


def with_folder(case: Case, folder: Path | None) -> Case:
    """Tells a newly made case which folder its file is in."""
    if folder:
        private = case.__pydantic_private__
        known = private | {"folder": folder} if private else {"folder": folder}
        object.__setattr__(case, "__pydantic_private__", known)
    return case


def make_case(fields: Mapping[str, Any]) -> Case:
    """`Case(**fields)`, but raising a CaseError that names the field."""
    try:
        case: Case = Case.__pydantic_validator__.validate_python(fields)
    except ValidationError as error:
        raise CaseError(explain(error)) from None
    return case


def explain(error: ValueError) -> str:
    """The error's message. Of Pydantic's, the first problem, which starts with the field's path."""
    if not isinstance(error, ValidationError):
        return str(error)
    problem = error.errors()[0]
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in problem["loc"])
    path = "".join(steps).removeprefix(".")
    match problem["type"]:
        case "value_error":
            cause = problem["msg"].removeprefix("Value error, ")
        case "missing":
            cause = "is missing"
        case "extra_forbidden":
            known = Case.model_fields if len(problem["loc"]) == 1 else ()
            cause = f"is not a known field. {suggest(path, known)}".strip()
        case _:
            wanted = problem["msg"].partition(", unable")[0].replace("Input should", "must")
            wanted = wanted.replace("valid dictionary", "map").replace("a valid string", "text")
            cause = f"{wanted}, not {describe(problem['input'])}"
    return f"field `{path}`: {cause}" if path else cause
