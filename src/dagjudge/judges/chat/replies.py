"""The shape that a reply must have, and how the model's text is read into that shape."""

import json
import re
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, create_model

from dagjudge.judges.chat.completion import Completion, probabilities
from dagjudge.judges.chat.prompts import merged_key
from dagjudge.judges.protocol import (
    Choice,
    Instruction,
    InvalidReply,
    JudgeError,
    Merged,
    Question,
    Reply,
    Request,
    TooLong,
)
from dagjudge.model.values import brief, composed

# Only hints to the endpoint, which keep a small model from rambling. Longer replies are accepted.
_REASON = {"maxLength": 500}
_STEPS = {"minItems": 1, "maxItems": 6, "items": {"type": "string", "maxLength": 300}}

Style = Literal["bounded", "plain", "gemini"]
"""With those hints; without them; or also with grades as text, since Gemini lists no numbers."""


@dataclass(frozen=True)
class Shape:
    form: Literal["answer", "score", "text", "message", "items", "steps", "merged"]
    labels: tuple[str, ...] = ()
    units: int = 0
    parts: tuple["Shape", ...] = ()
    """Those of merged questions."""

    @classmethod
    def of(cls, request: Request) -> "Shape":
        if isinstance(request, Question):
            labels = tuple(option.label for option in request.options)
            return cls("score" if request.graded else "answer", labels, len(request.units))
        if isinstance(request, Merged):
            return cls("merged", parts=tuple(map(cls.of, request.questions)))
        assert isinstance(request, Instruction)
        if request.as_list:
            return cls("steps" if request.shared else "items")
        return cls("message" if request.is_short else "text")

    @property
    def keys(self) -> list[str]:
        """Those at the top of a reply."""
        if self.parts:
            return [merged_key(index) for index in range(len(self.parts))]
        if self.units:
            return [str(number) for number in range(1, self.units + 1)]
        return [{"steps": "items", "message": "text"}.get(self.form, self.form)]


@lru_cache(maxsize=1024)
def model_of(shape: Shape, style: Style, suffix: str = "") -> type[BaseModel]:
    """`suffix` tells apart the names of different models in one schema."""
    if shape.parts or shape.units:
        models = [model_of(part, style, str(shape.parts.index(part) + 1)) for part in shape.parts]
        models = models or [model_of(Shape(shape.form, shape.labels), style, suffix)] * shape.units
        # One required key for each, so that none can be dropped, repeated or shifted.
        keys: dict[str, Any] = dict(zip(shape.keys, models, strict=True))
        config = ConfigDict() if style == "gemini" else ConfigDict(extra="forbid")
        name = "Answers" if shape.parts else f"Verdicts{suffix}"
        return create_model(name, __config__=config, **keys)
    bounded = style == "bounded"
    reason = Annotated[str, Field(json_schema_extra=dict(_REASON) if bounded else None)]
    match shape.form:
        case "answer":
            return create_model(f"Verdict{suffix}", reason=reason, answer=_one_of(shape.labels))
        case "score":
            grades = shape.labels if style == "gemini" else tuple(map(int, shape.labels))
            return create_model(f"Grade{suffix}", score=_one_of(grades), reason=reason)
        case "text":
            return create_model("Text", text=str)
        case "message":
            return create_model("Text", text=reason)
    hints: Any = _STEPS if bounded and shape.form == "steps" else None
    return create_model("Items", items=Annotated[list[str], Field(json_schema_extra=hints)])


def _one_of(options: tuple[Any, ...]) -> Any:
    def spelling(value: Any) -> str:
        text = ("yes" if value else "no") if isinstance(value, bool) else str(value)
        return composed(text).strip().casefold().removesuffix(".0")

    def recognise(value: Any) -> Any:
        """`"Yes"`, `true` and `"4"` can mean only one option each."""
        meant = [option for option in options if spelling(option) == spelling(value)]
        if len(meant) == 1:
            return meant[0]
        # To Pydantic, true and false would be the grades 1 and 0.
        return spelling(value) if isinstance(value, bool) else value

    return Annotated[Literal[options], BeforeValidator(recognise)]


@lru_cache(maxsize=512)
def schema_of(shape: Shape, style: Style = "bounded") -> dict[str, Any]:
    return model_of(shape, style).model_json_schema()


@lru_cache(maxsize=512)
def response_format(shape: Shape, style: Style) -> dict[str, Any]:
    """OpenAI's strict form, in which no object allows other keys."""
    schema = deepcopy(schema_of(shape, style))
    for definition in (schema, *schema.get("$defs", {}).values()):
        definition["additionalProperties"] = False
    named = {"name": schema["title"], "schema": schema, "strict": True}
    return {"type": "json_schema", "json_schema": named}


_THINKING = re.compile(r"<(think|thinking|thought|reasoning)>")
_END_OF_THINKING = re.compile(r"</(think|thinking|thought|reasoning)>")
_SEPARATORS = re.compile(r"[\s:,]*")
_PUNCTUATION = re.compile(r"\\+[nrt]|[\W_]")
_ONLY_AN_OBJECT = re.compile(r"[\s`]*(json\s*)?\{.*\}[\s`]*", re.DOTALL)
_COPIED = "The reply repeats an object from the data. Give your own answer, in your own words."


class _Pairs(list[tuple[str, Any]]):
    """A JSON object as it was written, with any key that it repeats."""


_DECODER = json.JSONDecoder(object_pairs_hook=_Pairs)
_UNIQUE_DECODER = json.JSONDecoder(object_pairs_hook=lambda pairs: _without_repeats(pairs))


def read_reply(completion: Completion, shape: Shape, data: str) -> Reply:
    """`data` is the case as the model saw it. No object in it counts as the model's reply."""
    written = _answering_object(completion, shape, data)
    return _read(completion, written, slice(0, None), shape)


def read_merged(
    completion: Completion, shape: Shape, data: str
) -> list[Sequence[Choice] | JudgeError]:
    """For each merged question its choices, or what is wrong with that answer alone."""
    written = _answering_object(completion, shape, data)
    members = list(_members(written))
    answers: list[Any] = []
    for key, part in zip(shape.keys, shape.parts, strict=True):
        found = [(place, value) for name, place, value in members if name == key]
        try:
            if len(found) != 1:
                count = "more than one answer" if found else "no answer"
                raise InvalidReply(f"The reply has {count} for `{key}`.", reply=completion.text)
            if _is_copied(found[0][1], data):
                raise InvalidReply(_COPIED, reply=completion.text)
            answers.append(_read(completion, written, found[0][0], part))
        except InvalidReply as error:
            answers.append(error)
    return answers


def _answering_object(completion: Completion, shape: Shape, data: str) -> str:
    text = completion.text
    if completion.ending == "filtered":
        raise JudgeError("The endpoint's content filter withheld the reply.", reply=text)
    if refusal := completion.refusal:
        raise JudgeError(f"The judge refused: {brief(refusal, 200)}", reply=refusal)
    if completion.ending == "cut":
        raise TooLong("The reply was cut off at the endpoint's token limit.", reply=text)
    try:
        return _find_object(text, shape, data)
    except ValueError as error:
        raise InvalidReply(str(error), reply=text) from None


def _read(completion: Completion, written: str, part: slice, shape: Shape) -> Reply:
    try:
        given = _UNIQUE_DECODER.decode(written[part])
        parsed = model_of(shape, "bounded").model_validate_json(written[part]).model_dump()
    except ValidationError as error:
        raise InvalidReply(_explain(error, shape), reply=completion.text) from None
    except ValueError as error:
        raise InvalidReply(str(error), reply=completion.text) from None
    if not shape.labels:
        (writing,) = parsed.values()
        return writing  # type: ignore[no-any-return]
    verdicts = parsed if shape.units else {"": parsed}
    # The reply's own order of units is the order of its tokens.
    order = list(given) if shape.units else [""]
    chosen = [str(verdicts[key][shape.form]) for key in order]
    weights = probabilities(completion.logprobs, written, part, shape.form, shape.labels, chosen)
    by_key = dict(zip(order, weights, strict=True))
    return [Choice(str(v[shape.form]), v["reason"], by_key[key]) for key, v in verdicts.items()]


def _find_object(text: str, shape: Shape, data: str) -> str:
    """The one JSON object that answers, among any thinking, fences, prose and quotations."""
    if not text.strip():
        raise ValueError("The reply is empty.")
    objects = list(_objects(text, 0))
    for end in _END_OF_THINKING.finditer(text):
        if not any(start < end.start() < stop for start, stop, _ in objects):
            objects = list(_objects(text, end.end()))
            break
    else:
        if _THINKING.match(text.lstrip()):
            raise ValueError("The reply never stops thinking.")
    if not objects:
        raise ValueError(f"The reply is not JSON: {brief(text, 120)}.")
    own = [found for found in objects if not _is_quoted(found[2], shape, data)]
    if not shape.labels and not shape.parts and _ONLY_AN_OBJECT.fullmatch(text):
        own = own or objects  # A task may well be to copy from the data.
    if not own:
        raise ValueError(_COPIED)
    keys = set(shape.keys)
    answers = [found for found in own if any(key in keys for key, _ in found[2])] or own
    if any(other[2] != answers[0][2] for other in answers):
        raise ValueError("The reply holds several JSON objects that differ.")
    start, stop, _ = answers[0]
    return text[start:stop]


def _is_quoted(pairs: _Pairs, shape: Shape, data: str) -> bool:
    if shape.parts:  # One copied answer among merged ones fails alone.
        return bool(pairs) and all(_is_copied(answer, data) for _, answer in pairs)
    return _is_copied(pairs, data)


def _is_copied(value: Any, data: str) -> bool:
    """Whether the data holds this object, or one inside it, however it is spaced or quoted."""
    pending = [value]
    bare_data = None
    while pending:
        if not isinstance(pairs := pending.pop(), _Pairs) or not pairs:
            continue
        if inner := [member for _, member in pairs if isinstance(member, _Pairs)]:
            pending += inner
            if len(inner) == len(pairs):
                continue
        if not all(key in data for key, _ in pairs):
            continue
        bare_data = bare_data or _bare(data)
        spellings = product((pairs, pairs[::-1]), (False, True))
        if any(_bare(json.dumps(p, ensure_ascii=a)) in bare_data for p, a in spellings):
            return True
    return False


def _bare(text: str) -> str:
    return _PUNCTUATION.sub("", text).casefold()


def _members(written: str) -> Iterator[tuple[str, slice, Any]]:
    """Each key of a valid JSON object, with the place of its value, and the value."""

    def skip(position: int) -> int:
        return _SEPARATORS.match(written, position).end()  # type: ignore[union-attr]

    position = skip(1)
    while written[position] != "}":
        key, position = _DECODER.raw_decode(written, position)
        value, stop = _DECODER.raw_decode(written, start := skip(position))
        yield key, slice(start, stop), value
        position = skip(stop)


def _objects(text: str, position: int) -> Iterator[tuple[int, int, _Pairs]]:
    while (start := text.find("{", position)) >= 0:
        try:
            pairs, position = _DECODER.raw_decode(text, start)
            yield start, position, pairs
        except json.JSONDecodeError as error:
            # An object inside a broken one is not the reply.
            position = max(start + 1, error.pos)
        except RecursionError:
            return


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    keys = [key for key, _ in pairs]
    if len(set(keys)) < len(keys):
        repeated = next(key for key in keys if keys.count(key) > 1)
        raise ValueError(f"The reply answers `{repeated}` more than once.")
    return dict(pairs)


def _explain(error: ValidationError, shape: Shape) -> str:
    problem = error.errors()[0]
    where = ".".join(map(str, problem["loc"]))
    is_unit = shape.units and len(problem["loc"]) == 1
    match problem["type"]:
        case "model_type" if not where:
            return f"The answer {brief(problem['input'])} is no JSON object."
        case "missing" if is_unit:
            return f"The reply has no answer for unit {where} of {shape.units}."
        case "missing":
            return f"The reply has no `{where}`."
        case "extra_forbidden":
            return f"The reply answers for `{where}`, but the units are 1 to {shape.units}."
        case "literal_error" if shape.form == "score":
            scale = f"{shape.labels[0]} to {shape.labels[-1]}"
            return f"The score {brief(problem['input'])} is no whole number from {scale}."
    return f"The reply's `{where}` is {brief(problem['input'])}. {problem['msg']}."
