"""What an endpoint's error means: wait, adapt, split the batch, fail the case or stop the run."""

import json
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime

from dagjudge.judges.protocol import JudgeError, JudgeUnavailable, TooLong, TransientError

_QUOTA = re.compile(
    r"insufficient[_ ](quota|credit|balance|funds)|credit balance|billing_hard_limit"
)
_TOO_LONG = re.compile(
    r"context[_ ](length|size|window)|maximum context|(prompt|input|request) (is )?too (long|large)"
    r"|too many tokens|exceeds the maximum number of tokens"
)
_FILTERED = re.compile(r"content[_ ](filter|policy|management)|invalid_prompt")
_BAD_KEY = re.compile(r"api[_ ]key (is )?(not valid|invalid)|(invalid|incorrect)[_ ]api[_ ]key")
_BAD_MODEL = re.compile(
    r"model_not_found|(invalid|unknown) model|not a valid model|model.{0,80}(not found|not exist)"
)


def message_of(body: str) -> str:
    """The endpoint's own words. Gemini wraps its error in a list."""
    try:
        error = json.loads(body)
        error = error[0] if isinstance(error, list) else error
        error = error.get("error", error)
        body = str(error.get("message", body) if isinstance(error, dict) else error)
    except (ValueError, AttributeError, IndexError):
        pass
    return " ".join(body.split())[:300].rstrip(".") or "no message"


def classify(status: int, body: str, headers: Mapping[str, str], endpoint: str) -> JudgeError:
    """A plain JudgeError is a refusal that nothing here explains."""
    said, text = f"HTTP {status} from {endpoint}: {message_of(body)}.", body.lower()
    if status == 402 or _QUOTA.search(text):
        return JudgeUnavailable(f"The quota is spent. {said}", reply=body)
    if status == 401 or _BAD_KEY.search(text):
        return JudgeUnavailable(f"The API key is missing or wrong. {said}", reply=body)
    if status == 413 or (_TOO_LONG.search(text) and (status != 429 or "too large" in text)):
        return TooLong(f"The prompt is too long for the judge. {said}", reply=body)
    if status in (408, 409, 429) or status >= 500:
        return TransientError(
            said,
            reply=body,
            retry_after=_retry_after(headers),
            trouble="overloaded" if status in (429, 503, 529) else "failed",
        )
    if _FILTERED.search(text):
        return Filtered(f"The endpoint's content filter refused the prompt. {said}", reply=body)
    if status in (404, 405) or _BAD_MODEL.search(text):
        return JudgeUnavailable(f"The model or the base URL is unknown. {said}", reply=body)
    return JudgeError(said, reply=body)


class Filtered(JudgeError):
    """The case's text was refused, and no parameter is to blame."""


def _retry_after(headers: Mapping[str, str]) -> float | None:
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None
