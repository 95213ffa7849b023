"""Requests that a client makes for itself. The house answers them, and no resident or model hears of them."""

import json
import re

from hearth.clients.request import ChatMessage, ChatRequest
from hearth.house.errors import Invalid
from hearth.house.text import brief

_EMPTY_ANSWERS: dict[str, object] = {"title": "", "tags": [], "follow_ups": [], "queries": [], "text": "", "prompt": ""}
_KEYS_BY_TASK = {
    "title": "title",
    "tags": "tags",
    "follow_up": "follow_ups",
    "query": "queries",
    "autocomplete": "text",
    "image_prompt": "prompt",
}
_QUOTES_THE_CHAT = re.compile(r"</chat_history>\s*$|</text>\s*#* ?Output:\s*$")
_FIRST_WORDS = re.compile(r"<chat_history>\s*(?:USER|ASSISTANT): *(.+)")
_SILLYTAVERN = re.compile(
    r"\[(start a new (group )?chat|continue (your last|the following) message"
    r"|write your next reply|pause (your|the) roleplay)"
    r"|ignore previous instructions\. summarize the most important",
    re.IGNORECASE,
)
_FEWEST_TOKENS_OF_TALK = 6


def is_an_instruction(message: ChatMessage) -> bool:
    """Whether the client wrote it in the user's name."""
    return bool(_SILLYTAVERN.match(message.text.strip()))


def answer_to_chore(request: ChatRequest, task: str | None) -> str | None:
    """None if someone is speaking. `task` is the header in which Open WebUI names its chore."""
    text, system = request.newest.text.strip(), request.messages[0].text
    if is_an_instruction(request.newest):
        raise Invalid("That is the client’s own instruction, and nobody speaking, so it was not passed on.")
    probing = any(
        isinstance(each := tool.get("function"), dict) and each.get("name") == "test_function"
        for tool in request.tools or ()
    )
    most_tokens = request.max_tokens or request.max_completion_tokens
    if probing or (most_tokens and most_tokens < _FEWEST_TOKENS_OF_TALK):
        return "Ready."
    if task and not task.startswith("{{"):  # an older version sends the placeholder itself
        key = _KEYS_BY_TASK.get(task.lower().removeprefix("tasks.").removesuffix("_generation"))
    elif request.stream or request.has_history:
        return None
    elif text.startswith("### Task:") and _QUOTES_THE_CHAT.search(text[-200:]):
        instructions = re.split("<chat_history>|<text>", text)[0]
        key = next((each for each in _EMPTY_ANSWERS if f'"{each}"' in instructions), None)
    elif system.startswith("Available Tools:") and '"tool_calls"' in system:
        return '{"tool_calls": []}'
    elif text.startswith("Your task is to reflect the speaker's likely facial expression"):
        key = None
    else:
        return None
    if key in ("title", "prompt"):
        found = _FIRST_WORDS.search(text)
        longest = 50 if key == "title" else 1000
        return json.dumps({key: brief(found[1], longest) if found else request.model})
    return json.dumps({key: _EMPTY_ANSWERS[key]}) if key else ""
