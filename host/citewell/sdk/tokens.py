"""Token counts without a tokenizer, for budgets and for servers that report no usage."""

from collections.abc import Iterable

import msgspec

from citewell.sdk.llm import Message, ToolSpec

MESSAGE_OVERHEAD = 8
IMAGE_TOKENS = 1_000


def estimate_tokens(text: str) -> int:
    """Three bytes a token: about right for Chinese, and on the safe side for English."""
    return (len(text.encode(errors="ignore")) + 2) // 3


def estimate_messages(messages: Iterable[Message]) -> int:
    return sum(
        MESSAGE_OVERHEAD
        + estimate_tokens(message.text + message.reasoning)
        + sum(MESSAGE_OVERHEAD + estimate_tokens(call.name + call.arguments) for call in message.tool_calls)
        + IMAGE_TOKENS * len(message.images)
        for message in messages
    )


def estimate_tools(tools: Iterable[ToolSpec]) -> int:
    return sum(MESSAGE_OVERHEAD + estimate_tokens(msgspec.json.encode(tool).decode()) for tool in tools)
