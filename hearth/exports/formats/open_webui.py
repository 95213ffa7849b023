"""Open WebUI: chats with a tree of messages, and sometimes only a flat list."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from hearth.exports.branches import active_branch
from hearth.exports.found import Chat, Found, Keepsake, Kind, Said
from hearth.exports.source import OTHER_BRANCHES, WORKINGS, Json, Source, fields, first, objects, text_of, words

_WORKINGS = re.compile(
    r"""<details\s+type=["'](?:reasoning|tool_calls|code_interpreter)["'].*?(?:</details>\s*|\Z)""", re.DOTALL
)


def recognises(record: Json) -> bool:
    chat = fields(record.get("chat")) or record
    return "messages" in fields(chat.get("history")) or ("messages" in chat and ("models" in chat or "chat" in record))


def read(records: Iterable[Any], source: Source) -> Iterator[Found]:
    return source.each(records, _conversation)


def _conversation(record: Json, source: Source) -> Iterator[Found]:
    chat = fields(record.get("chat")) or record
    history = fields(chat.get("history"))
    nodes = {key: node for key, node in fields(history.get("messages")).items() if fields(node).get("role")}
    branch = active_branch(
        {key: node.get("parentId") for key, node in nodes.items()},
        history.get("currentId"),
        lambda key: source.time(nodes[key].get("timestamp")),
    )
    source.skip_messages(OTHER_BRANCHES, len(nodes) - len(branch))
    messages = [{"id": key, **nodes[key]} for key in branch] or objects(chat["messages"])
    said = [_said(each, source) for each in messages if words(each.get("role")).lower() in ("user", "assistant")]
    source.skip_messages(WORKINGS, len(messages) - len(said))
    time = source.time(record.get("created_at") or chat.get("timestamp"))
    system = Keepsake(Kind.PERSONA, "System prompt", words(fields(chat.get("params")).get("system")), time)
    title, folder = words(record.get("title") or chat.get("title")), words(record.get("folder_id"))
    yield Chat(words(record.get("id") or chat.get("id")), title, said, time, folder, keepsakes=[system])


def _said(message: Json, source: Source) -> Said:
    by_person = message["role"].lower() == "user"
    outputs = (each for each in objects(message.get("output")) if each.get("type") == "message")
    text = text_of(message.get("content"))
    if not by_person:
        text = _WORKINGS.sub("", text) or "\n\n".join(
            text_of(each.get("content"), ("output_text",)) for each in outputs
        )
    pictures = tuple(words(each.get("url")) for each in objects(message.get("files")) if each.get("type") == "image")
    model = "" if by_person else words(first(message, "model", "modelName"))
    return Said(by_person, text, source.time(message.get("timestamp")), words(message.get("id")), model, "", pictures)
