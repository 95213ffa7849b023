"""ChatGPT: conversations as trees of nodes, with custom instructions and memories among them."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from hearth.exports.branches import active_branch, origins_of_copies
from hearth.exports.found import Chat, Found, Keepsake, Kind, Said
from hearth.exports.source import OTHER_BRANCHES, WORKINGS, Json, Source, fields, first, objects, words

_SPAN = re.compile("( ?)\ue200([^\ue200\ue201]*)\ue201| ?【[^【】]*†[^【】]*】|[\ue203\ue204\ue206]")
_SPAN_MARKS = "\ue200【\ue203"
_MEMORY_NUMBER = re.compile(r"^\d+\. (?:\[(\d{4}-\d\d-\d\d)\]\. )?", re.MULTILINE)
_FENCED = re.compile(r"```(.*)```", re.DOTALL)
_BRANCHED_FROM = "branching_from_conversation_id"
_INSTRUCTIONS = (
    (Kind.HUMAN, "Custom instructions: about you", "about_user_message", "user_profile"),
    (Kind.PERSONA, "Custom instructions: how to answer", "about_model_message", "user_instructions"),
)


def recognises(record: Json) -> bool:
    return "mapping" in record and ("title" in record or "current_node" in record or _has_nodes(record))


def read(records: Iterable[Any], source: Source) -> Iterator[Found]:
    return source.each(records, _conversation)


def _has_nodes(record: Json) -> bool:
    return any("message" in fields(node) for node in fields(record["mapping"]).values())


def _conversation(record: Json, source: Source) -> Iterator[Found]:
    nodes = {key: node for key, node in record["mapping"].items() if isinstance(node, dict)}
    parents = {key: node.get("parent") for key, node in nodes.items()}
    if not any(parents.values()):
        parents |= {child: key for key, node in nodes.items() for child in node.get("children") or () if child in nodes}
    branch = active_branch(
        parents,
        record.get("current_node"),
        lambda key: source.time(fields(nodes[key].get("message")).get("create_time")),
    )
    if len(branch) < len(nodes):
        source.skip_messages(OTHER_BRANCHES, sum(bool(nodes[key].get("message")) for key in nodes.keys() - branch))
    gizmo = words(first(record, "gizmo_id", "conversation_template_id"))
    in_project = gizmo.startswith("g-p-") or record.get("gizmo_type") == "snorlax"
    chat = Chat(
        words(first(record, "conversation_id", "id")),
        words(record.get("title")),
        [],
        source.time(record.get("create_time")),
        project=gizmo if in_project else "",
        gpt="" if in_project else gizmo,
    )
    origins = origins_of_copies(parents, _forks(nodes))
    chat.repeats_another = bool(origins)
    for key in branch:
        if said := _read(chat, key, fields(nodes[key].get("message")), words(record.get("default_model_slug")), source):
            said.copied_from = origins.get(key, "")
            chat.said.append(said)
    yield chat


def _forks(nodes: dict[str, Json]) -> dict[str, str]:
    """A branch in a new chat begins with copies, the last of which names the conversation that they came from."""
    about = ((key, fields(fields(node.get("message")).get("metadata"))) for key, node in nodes.items())
    return {key: words(each[_BRANCHED_FROM]) for key, each in about if _BRANCHED_FROM in each}


def _read(chat: Chat, key: str, message: Json, usual_model: str, source: Source) -> Said | None:
    """Returns it if it is dialogue. What it tells of memories goes to the chat."""
    content, about = fields(message.get("content")), fields(message.get("metadata"))
    role, kind = words(fields(message.get("author")).get("role")).lower(), content.get("content_type") or "text"
    recipient, time = message.get("recipient") or "all", source.time(message.get("create_time"))
    text, pictures = _parts(content.get("parts"))
    shown = recipient == "all" and not about.get("is_visually_hidden_from_conversation")
    if shown and role in ("user", "assistant") and kind in ("text", "multimodal_text"):
        if role == "user":
            return Said(True, text, time, words(message.get("id")) or key, pictures=pictures)
        text = _SPAN.sub(_what_is_shown, text) if any(map(text.__contains__, _SPAN_MARKS)) else text
        model = words(about.get("model_slug")) or usual_model
        return Said(False, text, time, words(message.get("id")) or key, model, pictures=pictures)
    if kind == "user_editable_context":
        chat.keepsakes += _custom_instructions(content, fields(about.get("user_context_message_data")), chat.time)
    elif kind == "model_editable_context":
        unnumbered, *listed = _MEMORY_NUMBER.split(words(content.get("model_set_context")))
        for day, memory in zip(listed[::2], listed[1::2], strict=True) if listed else [(None, unnumbered)]:
            chat.keepsakes.append(Keepsake(Kind.MEMORY, "Saved memory", memory, source.time(day) or chat.time))
    elif role == "assistant" and recipient == "bio":
        if not (text := text or words(content.get("text"))).lower().startswith("forget "):
            chat.keepsakes.append(Keepsake(Kind.MEMORY, "Saved memory", text, time or chat.time))
    elif role == "tool" and pictures and shown:
        return Said(False, "", time, pictures=pictures)
    elif text or kind != "text":
        source.skip_messages(WORKINGS)
    return None


def _parts(parts: object) -> tuple[str, tuple[str, ...]]:
    if not isinstance(parts, list):
        return words(parts), ()
    if len(parts) == 1 and isinstance(parts[0], str):
        return parts[0], ()
    texts = (part if isinstance(part, str) else words(fields(part).get("text")) for part in parts)
    pointers = (
        part.get("asset_pointer") for part in objects(parts) if part.get("content_type") == "image_asset_pointer"
    )
    return "\n".join(filter(None, texts)), tuple(words(pointer).rpartition("://")[2] for pointer in pointers if pointer)


def _what_is_shown(span: re.Match[str]) -> str:
    kind, _, content = (span[2] or "").partition("\ue202")
    if kind.endswith("entity"):
        with suppress(ValueError, LookupError, TypeError):
            return span[1] + words(json.loads(content)[1])
    return ""


def _custom_instructions(content: Json, as_typed: Json, time: float | None) -> Iterator[Keepsake]:
    for kind, title, typed, wrapped in _INSTRUCTIONS:
        text = words(content.get(wrapped))
        fenced = _FENCED.search(text) if text.startswith("The user provided") else None
        yield Keepsake(kind, title, words(as_typed.get(typed)) or (fenced[1] if fenced else text), time)
