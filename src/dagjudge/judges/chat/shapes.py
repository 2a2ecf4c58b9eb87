"""The shape that a reply must have, as a Pydantic model and as the endpoint's schema."""

from copy import deepcopy
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, create_model

from dagjudge.judges.chat.prompts import merged_key
from dagjudge.judges.protocol import Instruction, Merged, Question, Request
from dagjudge.model.values import composed

# Only hints to the endpoint, which keep a small model from rambling. Longer replies are accepted.
_REASON = {"maxLength": 500}
_STEPS = {"minItems": 1, "maxItems": 6, "items": {"type": "string", "maxLength": 300}}

Style = Literal["bounded", "plain", "gemini"]
"""With those hints; without them; or also with grades as text, since Gemini lists no numbers."""


@dataclass(frozen=True)
class Shape:
    form: Literal["answer", "score", "text", "items", "steps", "merged"]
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
        return cls("text" if not request.as_list else "steps" if request.shared else "items")

    @property
    def keys(self) -> list[str]:
        """Those at the top of a reply."""
        if self.parts:
            return [merged_key(index) for index in range(len(self.parts))]
        if self.units:
            return [str(number) for number in range(1, self.units + 1)]
        return ["items" if self.form == "steps" else self.form]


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
