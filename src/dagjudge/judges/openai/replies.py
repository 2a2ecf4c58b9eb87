"""From the body of a completion to a validated reply, or to the cause why there is none."""

import json
import re
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from dagjudge.judges.openai.logprobs import probabilities
from dagjudge.judges.openai.shapes import Shape, prepared
from dagjudge.judges.protocol import Choice, InvalidReply, JudgeError, Reply, TooLong
from dagjudge.values import brief

_THINKING = re.compile(r"<(think|thinking|thought|reasoning)>")
_END_OF_THINKING = re.compile(r"</(think|thinking|thought|reasoning)>")


class _Message(BaseModel):
    content: str | list[dict[str, Any]] | None = None
    refusal: str | None = None


class _Choice(BaseModel):
    message: _Message = Field(default_factory=_Message)
    finish_reason: str | None = None
    logprobs: Any = None
    """Left as plain data: typing it would cost more than all the rest of a request."""


class _Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None

    @property
    def text(self) -> str:
        content = self.choices[0].message.content or ""
        if isinstance(content, str):
            return content
        return "".join(part.get("text", "") for part in content if part.get("type") == "text")


def read_reply(completion: Completion, shape: Shape) -> Reply:
    from instructor import Mode
    from instructor.processing import process_response

    choice, text = completion.choices[0], completion.text
    if choice.finish_reason == "content_filter":
        raise JudgeError("The endpoint's content filter withheld the reply.", reply=text)
    if refusal := choice.message.refusal:
        raise JudgeError(f"The judge refused: {brief(refusal, 200)}", reply=refusal)
    if choice.finish_reason == "length":
        raise TooLong("The reply was cut off at the endpoint's token limit.", reply=text)
    try:
        choice.message.content, written = _find_object(text, shape)
        model, _ = prepared(shape, bounded=True)
        parsed = process_response(
            completion, response_model=model, stream=False, mode=Mode.JSON_SCHEMA
        ).model_dump()
    except ValidationError as error:
        raise InvalidReply(_explain(error, shape), reply=text) from None
    except ValueError as error:
        raise InvalidReply(str(error), reply=text) from None
    if not shape.labels:
        (writing,) = parsed.values()
        return writing  # type: ignore[no-any-return]
    verdicts = parsed if shape.units else {"": parsed}
    # The reply's own order of units is the order of its tokens.
    order = list(written) if shape.units else [""]
    chosen = [str(verdicts[key][shape.form]) for key in order]
    weights = probabilities(choice.logprobs, choice.message.content, shape, chosen)
    by_key = dict(zip(order, weights, strict=True))
    return [Choice(str(v[shape.form]), v["reason"], by_key[key]) for key, v in verdicts.items()]


def _find_object(text: str, shape: Shape) -> tuple[str, dict[str, Any]]:
    """The one JSON object that answers, among any thinking, fences and prose."""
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
    answers = [found for found in objects if shape.keys & {key for key, _ in found[2]}] or objects
    if any(other[2] != answers[0][2] for other in answers):
        raise ValueError("The reply holds several JSON objects that differ.")
    start, stop, _ = answers[0]
    return text[start:stop], json.loads(text[start:stop], object_pairs_hook=_without_repeats)


def _objects(text: str, position: int) -> Iterator[tuple[int, int, list[tuple[str, Any]]]]:
    decoder = json.JSONDecoder(object_pairs_hook=list)
    while (start := text.find("{", position)) >= 0:
        try:
            pairs, position = decoder.raw_decode(text, start)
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
