"""OpenAI chat, OpenAI Responses and Anthropic conversations, to and from the one normal form."""

from evalhub.formats.conversations.calls import read_call
from evalhub.formats.conversations.content import content_text
from evalhub.formats.conversations.reading import is_conversation, numbered, read_messages, shows_every_call
from evalhub.formats.conversations.writing import write_messages

__all__ = [
    "content_text",
    "is_conversation",
    "numbered",
    "read_call",
    "read_messages",
    "shows_every_call",
    "write_messages",
]
