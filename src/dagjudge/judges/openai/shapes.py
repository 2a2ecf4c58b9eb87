"""The shape that a reply must have, as a Pydantic model and as the endpoint's schema."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, create_model

from dagjudge.judges.protocol import Instruction, Question, Request
from dagjudge.values import composed

# Only hints to the endpoint, which keep a small model from rambling. Longer replies are accepted.
_REASON = {"maxLength": 500}
_STEPS = {"minItems": 1, "maxItems": 6, "items": {"type": "string", "maxLength": 300}}


@dataclass(frozen=True)
class Shape:
    form: Literal["answer", "score", "text", "items", "steps"]
    labels: tuple[str, ...] = ()
    units: int = 0

    @classmethod
    def of(cls, request: Request) -> "Shape":
        if isinstance(request, Question):
            labels = tuple(option.label for option in request.options)
            return cls("score" if request.graded else "answer", labels, len(request.units))
        assert isinstance(request, Instruction)
        return cls("text" if not request.as_list else "steps" if request.shared else "items")

    @property
    def keys(self) -> set[str]:
        """Those at the top of a reply."""
        if self.units:
            return {str(number) for number in range(1, self.units + 1)}
        return {"items" if self.form == "steps" else self.form}


@lru_cache(maxsize=512)
def model_of(shape: Shape, *, bounded: bool = False) -> type[BaseModel]:
    reason = Annotated[str, Field(json_schema_extra=dict(_REASON) if bounded else None)]
    if shape.units:
        # One required key for each unit, so that none can be dropped, repeated or shifted.
        verdict = model_of(Shape(shape.form, shape.labels), bounded=bounded)
        units: dict[str, Any] = {str(n): (verdict, ...) for n in range(1, shape.units + 1)}
        return create_model("Verdicts", __config__=ConfigDict(extra="forbid"), **units)
    match shape.form:
        case "answer":
            return create_model("Verdict", reason=reason, answer=_one_of(shape.labels))
        case "score":
            grades = _one_of(tuple(map(int, shape.labels)))
            return create_model("Grade", score=grades, reason=reason)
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
def schema_of(shape: Shape) -> dict[str, Any]:
    return model_of(shape, bounded=True).model_json_schema()


@lru_cache(maxsize=512)
def prepared(shape: Shape, *, bounded: bool) -> tuple[type[BaseModel], dict[str, Any]]:
    """Instructor's model and strict response format, made once because that is its main cost."""
    from instructor import Mode
    from instructor.processing import handle_response_model

    model, request = handle_response_model(
        model_of(shape, bounded=bounded), mode=Mode.JSON_SCHEMA, messages=[]
    )
    assert model
    return model, request["response_format"]
