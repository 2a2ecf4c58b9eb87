"""What differs between providers' SDKs: how a client is made, and how a reply is laid out."""

import mimetypes
import os
from base64 import b64encode
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from dagjudge.errors import DagjudgeError, suggest
from dagjudge.judges.chat.completion import ResponseLayout
from dagjudge.judges.chat.faults import Refused
from dagjudge.judges.connection import Address, headers_in, sdk_headers
from dagjudge.judges.protocol import JudgeUnavailable
from dagjudge.model.media import Media

Data = dict[str, Any]

_AZURE_API_VERSION = "2024-10-21"
_BEDROCK_IMAGE_BYTES = 3_750_000
_CONNECT_TIMEOUT = 10
_AN_HOUR = 3600
"""The judge times its own requests, so an SDK's timeout must not come first."""


@dataclass(frozen=True, repr=False)
class Target:
    """A model and how to reach it. What is None, the SDK finds in its usual places."""

    provider: str
    model: str
    base_url: str | None
    api_key: str | None
    headers: dict[str, str]

    def open(self) -> Any:
        """A new instructor client that never retries. This is slow, as it imports the SDK."""
        known = PROVIDERS.get(self.provider, _Provider(_any_other))
        try:
            return known.open(import_module("instructor"), self)
        except ImportError as error:
            package = (error.name or "").partition(".")[0]
            wanted = (
                f'".[{known.extra}]"` in the folder of dagjudge' if known.extra else f"{package}`"
            )
            raise JudgeUnavailable(
                f"`instructor:{self.provider}/…` needs the package `{error.name}`. "
                f"Install it with `pip install {wanted}."
            ) from None
        except DagjudgeError:
            raise
        except Exception as error:
            cause = " ".join(str(error).split()).rstrip(".")
            raise JudgeUnavailable(f"No client for `{self.provider}` was made: {cause}.") from None


def _anthropic(instructor: Any, to: Target) -> Any:
    import anthropic

    timeout = anthropic.Timeout(None, connect=_CONNECT_TIMEOUT)
    sdk = anthropic.AsyncAnthropic(api_key=to.api_key, base_url=to.base_url, timeout=timeout)
    headers: Data = dict(to.headers)
    if to.base_url != os.environ.get("ANTHROPIC_BASE_URL"):  # They may hold that gateway's key.
        for name in headers_in("ANTHROPIC_CUSTOM_HEADERS"):
            headers[name] = headers.pop(name.lower(), anthropic.omit)
    return instructor.from_anthropic(sdk.with_options(max_retries=0, default_headers=headers))


def _google(instructor: Any, to: Target) -> Any:
    from google import genai

    import_module("jsonref")
    is_vertex = to.provider == "vertexai"
    options = {"base_url": to.base_url, "headers": to.headers, "retry_options": {"attempts": 1}}
    key = None if is_vertex and to.api_key == "none" else to.api_key
    sdk = genai.Client(vertexai=is_vertex, api_key=key, http_options=options)
    return instructor.from_genai(sdk, mode=instructor.Mode.JSON, use_async=True)


def _bedrock(instructor: Any, to: Target) -> Any:
    import boto3
    from botocore.config import Config

    if to.api_key not in (None, "none"):
        raise JudgeUnavailable("Bedrock reads its API key only from AWS_BEARER_TOKEN_BEDROCK.")
    limits = {"connect_timeout": _CONNECT_TIMEOUT, "read_timeout": _AN_HOUR}
    config = Config(**limits, max_pool_connections=1000, retries={"total_max_attempts": 1})
    session = boto3.Session(region_name=os.environ.get("AWS_REGION"))
    sdk = session.client("bedrock-runtime", endpoint_url=to.base_url, config=config)
    sdk.meta.events.register(
        "before-call", lambda params, **_: params["headers"].update(to.headers)
    )
    # Only some models on Bedrock call tools.
    calls_tools = any(family in to.model.lower() for family in ("claude", "nova"))
    return instructor.from_bedrock(sdk, mode=instructor.Mode["TOOLS" if calls_tools else "MD_JSON"])


def _openai(instructor: Any, to: Target) -> Any:
    import openai

    address = Address(to.base_url) if to.base_url else None
    query = dict(parse_qsl(address.url.query)) if address else {}
    common: Data = {"max_retries": 0, "timeout": openai.Timeout(None, connect=_CONNECT_TIMEOUT)}
    if to.provider == "azure":
        if not address:
            raise JudgeUnavailable("Set AZURE_OPENAI_ENDPOINT, or the judge's `base_url`.")
        version = query.get("api-version") or os.environ.get("OPENAI_API_VERSION")
        common |= {"api_version": version or _AZURE_API_VERSION, "api_key": to.api_key}
        azure = openai.AsyncAzureOpenAI(
            azure_endpoint=address.endpoint, default_headers=sdk_headers(to.headers), **common
        )
        return instructor.from_openai(azure, mode=instructor.Mode.JSON_SCHEMA)
    if not (key := to.api_key or os.environ.get("OPENAI_API_KEY")):
        raise JudgeUnavailable("Set OPENAI_API_KEY, or the judge's `api_key_env`.")
    headers = to.headers
    if address and not address.is_openai:
        headers = sdk_headers({"authorization": f"Bearer {key}"} | headers)
    common |= {"base_url": address and address.endpoint, "default_query": query}
    sdk = openai.AsyncOpenAI(api_key=key, default_headers=headers, **common)
    return instructor.from_openai(sdk, mode=instructor.Mode.RESPONSES_TOOLS)


def _mistral(instructor: Any, to: Target) -> Any:
    from mistralai.client import Mistral

    sdk = Mistral(api_key=to.api_key, server_url=to.base_url, timeout_ms=1000 * _AN_HOUR)
    return instructor.from_mistral(sdk, use_async=True, http_headers=to.headers)


def _cohere(instructor: Any, to: Target) -> Any:
    import cohere

    sdk = cohere.AsyncClientV2(to.api_key, base_url=to.base_url, max_retries=0, timeout=_AN_HOUR)
    return instructor.from_cohere(sdk, request_options={"additional_headers": to.headers})


def _any_other(instructor: Any, to: Target) -> Any:
    """`from_provider` may point the SDK at its vendor, whatever address it is given."""
    import openai
    from instructor.auto_client import supported_providers

    if to.provider not in supported_providers:
        advice = suggest(to.provider, supported_providers, f"Use one of {', '.join(PROVIDERS)}.")
        raise JudgeUnavailable(f"instructor has no provider `{to.provider}`. {advice}")
    address = {"base_url": to.base_url} if to.base_url else {}
    made = instructor.from_provider(
        f"{to.provider}/{to.model}", True, api_key=to.api_key, **address
    )
    if hasattr(sdk := made.client, "with_options"):
        headers = sdk_headers(to.headers) if isinstance(sdk, openai.AsyncOpenAI) else to.headers
        # instructor leaves in `kwargs` what it has not given to the SDK.
        address = address if "base_url" in made.kwargs else {}
        sdk = sdk.with_options(max_retries=0, default_headers=headers, **address)
        wrap = getattr(instructor, f"from_{to.provider}", instructor.from_openai)
        return wrap(sdk, mode=made.mode)
    if to.base_url or to.headers:
        raise JudgeUnavailable(
            f"`instructor:{to.provider}/…` cannot take `base_url` or `headers`, so nothing was "
            "sent. For a gateway, use an `openai:MODEL` judge."
        )
    return made


@dataclass(frozen=True)
class _Provider:
    open: Callable[[Any, Target], Any]
    address_variable: str = ""
    extra: str = ""


ALIASES = {"gemini": "google", "vertex": "vertexai", "azure_openai": "azure"}
PROVIDERS = {
    "anthropic": _Provider(_anthropic, "ANTHROPIC_BASE_URL", "anthropic"),
    "google": _Provider(_google, "GOOGLE_GEMINI_BASE_URL", "google"),
    "vertexai": _Provider(_google, "GOOGLE_VERTEX_BASE_URL", "google"),
    "bedrock": _Provider(_bedrock, "AWS_ENDPOINT_URL_BEDROCK_RUNTIME", "bedrock"),
    "azure": _Provider(_openai, "AZURE_OPENAI_ENDPOINT"),
    "openai": _Provider(_openai, "OPENAI_BASE_URL"),
    "mistral": _Provider(_mistral),
    "cohere": _Provider(_cohere, "CO_API_URL"),
}


@dataclass(frozen=True, kw_only=True)
class Layout(ResponseLayout):
    """One API's form of a request too. The defaults are those of chat completions."""

    settings: tuple[str, ...] = ("temperature",)
    """Those of our own settings that the API takes."""
    defaults: Mapping[str, Any] = field(default_factory=dict)
    unforced: Mapping[str, Any] = field(default_factory=dict)
    """The arguments with which the model is free not to call the tool."""
    text_part: Callable[[str], Any] | None = None
    image_part: Callable[[Media], Any] = str
    """Images go in the API's own form, as instructor would fetch one that is given by URL."""
    base_url: str = "base_url"
    headers: str = "default_headers"
    """Where the SDK's client keeps these two."""


def _type_of(image: Media) -> str:
    guessed = mimetypes.guess_type(urlsplit(image.url or "").path)[0]
    return image.media_type or guessed or "image/jpeg"


def _anthropic_image(image: Media) -> Data:
    source = {"type": "url", "url": image.url}
    if image.data is not None:
        data = b64encode(image.data).decode()
        source = {"type": "base64", "media_type": image.media_type, "data": data}
    return {"type": "image", "source": source}


def _gemini_image(image: Media) -> Data:
    if image.data is None:
        return {"file_data": {"file_uri": image.url, "mime_type": _type_of(image)}}
    return {"inline_data": {"data": image.data, "mime_type": _type_of(image)}}


def _bedrock_image(image: Media) -> Data:
    if image.data is None and not str(image.url).startswith("s3://"):
        raise Refused("Bedrock takes an image's bytes or an s3:// address, but no other URL.")
    if (size := len(image.data or b"")) > _BEDROCK_IMAGE_BYTES:
        raise Refused(f"Bedrock takes images of up to 3.75 MB, and this has {size:,} bytes.")
    source: Data = {"bytes": image.data} if image.data else {"s3Location": {"uri": image.url}}
    return {"image": {"format": _type_of(image).removeprefix("image/"), "source": source}}


_LAYOUTS = {
    "anthropic": Layout(
        defaults={"max_tokens": 8192},
        unforced={"tool_choice": {"type": "auto"}},
        text_part=lambda text: {"type": "text", "text": text},
        image_part=_anthropic_image,
        calls="content.*.input",
        text="content.*.text",
        ending="stop_reason",
        input="usage.input_tokens usage.cache_read_input_tokens usage.cache_creation_input_tokens",
        output="usage.output_tokens",
        cached="usage.cache_read_input_tokens",
    ),
    "genai": Layout(
        base_url="_api_client._http_options.base_url",
        headers="_api_client._http_options.headers",
        settings=("temperature", "seed"),
        text_part=lambda text: {"text": text},
        image_part=_gemini_image,
        calls="candidates.0.content.parts.*.function_call.args",
        text="candidates.0.content.parts.*.text",
        good_ending="STOP",
        ending="prompt_feedback.block_reason candidates.0.finish_reason",
        input="usage_metadata.prompt_token_count",
        output="usage_metadata.candidates_token_count usage_metadata.thoughts_token_count",
        cached="usage_metadata.cached_content_token_count",
    ),
    "bedrock": Layout(
        base_url="meta.endpoint_url",
        unforced={"toolConfig": {"toolChoice": {"auto": {}}}},
        text_part=lambda text: {"text": text},
        image_part=_bedrock_image,
        calls="output.message.content.*.toolUse.input",
        text="output.message.content.*.text",
        ending="stopReason",
        input="usage.inputTokens usage.cacheReadInputTokens usage.cacheWriteInputTokens",
        output="usage.outputTokens",
        cached="usage.cacheReadInputTokens",
    ),
    "mistral": Layout(base_url="sdk_configuration.server_url"),
    "cohere": Layout(
        base_url="_client_wrapper._base_url",
        text="message.content.*.text text",
        ending="finish_reason",
        input="usage.billed_units.input_tokens meta.billed_units.input_tokens",
        output="usage.billed_units.output_tokens meta.billed_units.output_tokens",
    ),
}
_RESPONSES = Layout(
    defaults={"store": False},  # This API keeps each case unless it is told not to.
    unforced={"tool_choice": "auto"},
    text_part=lambda text: {"type": "input_text", "text": text},
    image_part=lambda image: {"type": "input_image", "image_url": image.address, "detail": "auto"},
    calls="output.*.arguments",
    text="output.*.content.*.text",
    refusal="output.*.content.*.refusal",
    ending="incomplete_details.reason status",
    input="usage.input_tokens",
    output="usage.output_tokens",
    cached="usage.input_tokens_details.cached_tokens",
)


def layout_of(provider: str, mode: str) -> Layout:
    """By instructor's names for a client's provider and mode."""
    if mode.startswith("RESPONSES"):
        return _RESPONSES
    if provider not in ("openai", "azure_openai"):
        return _LAYOUTS.get(provider) or Layout()
    # A reply that is text, and no tool call, has log-probabilities.
    more = ("logprobs", "top_logprobs") if mode == "JSON_SCHEMA" else ()
    return Layout(settings=("temperature", "seed", *more))
