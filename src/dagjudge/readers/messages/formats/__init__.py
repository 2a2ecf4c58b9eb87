"""One module for each format. It may have either of two functions, which give None for what is
not theirs:

- `unwrap(item)` gives the items inside a request or response, or the item as OpenAI's chat message.
  What it gives is unwrapped again.
- `read_part(part)` gives the text and the `Part`s in one item of a message's content.
"""

from dagjudge.readers.messages.formats import (
    anthropic,
    bedrock,
    deepeval,
    gemini,
    inspect_ai,
    langchain,
    openai_chat,
    openai_responses,
    opentelemetry,
    sharegpt,
    vercel,
)

UNWRAPPERS = (
    openai_responses.unwrap,
    openai_chat.unwrap,
    gemini.unwrap,
    bedrock.unwrap,
    langchain.unwrap,
    vercel.unwrap,
    sharegpt.unwrap,
    deepeval.unwrap,
)
# OpenAI's chat comes last, because it takes any `image` or `file` that the others do not know.
PART_READERS = (
    anthropic.read_part,
    openai_responses.read_part,
    vercel.read_part,
    langchain.read_part,
    opentelemetry.read_part,
    inspect_ai.read_part,
    bedrock.read_part,
    gemini.read_part,
    openai_chat.read_part,
)
