"""Claude: conversations, memories and projects, which come in separate files."""

from collections.abc import Iterable, Iterator
from typing import Any

from hearth.exports.branches import active_branch
from hearth.exports.found import Chat, Found, Keepsake, Kind, Said
from hearth.exports.source import OTHER_BRANCHES, Json, Source, fields, objects, text_of, words

_MEMORIES = {"conversations_memory", "project_memories", "memory_files"}
_ROOT = "00000000-0000-4000-8000-000000000000"


def recognises(record: Json) -> bool:
    return "chat_messages" in record or _is_project(record) or not _MEMORIES.isdisjoint(record)


def read(records: Iterable[Any], source: Source) -> Iterator[Found]:
    return source.each(records, _record)


def _is_project(record: Json) -> bool:
    return "uuid" in record and ("prompt_template" in record or "docs" in record)


def _record(record: Json, source: Source) -> Iterator[Found]:
    if "chat_messages" not in record and _is_project(record):
        return _project(record, source)
    return _conversation(record, source) if _MEMORIES.isdisjoint(record) else _memories(record)


def _conversation(record: Json, source: Source) -> Iterator[Found]:
    if not isinstance(record["chat_messages"], list):
        raise TypeError
    messages = objects(record["chat_messages"])
    if any(each.get("parent_message_uuid") not in (None, "", _ROOT) for each in messages):
        by_id = {each.get("uuid"): each for each in messages}
        branch = active_branch(
            {key: each.get("parent_message_uuid") for key, each in by_id.items()},
            record.get("current_leaf_message_uuid"),
            lambda key: source.time(by_id[key].get("created_at")),
        )
        source.skip_messages(OTHER_BRANCHES, len(messages) - len(branch))
        messages = [by_id[key] for key in branch]
    about = fields(record.get("project"))
    project = f"{words(about.get('name'))[:60]} {words(about.get('uuid') or record.get('project_uuid'))}".strip()
    chat = Chat(
        words(record.get("uuid")), words(record.get("name")), [], source.time(record.get("created_at")), project
    )
    for message in messages:
        by_person = words(message.get("sender")).lower() in ("human", "user")
        text, time = text_of(message.get("content") or message.get("text")), source.time(message.get("created_at"))
        model = "" if by_person else words(message.get("model") or record.get("model"))
        chat.said.append(Said(by_person, text, time, words(message.get("uuid")), model))
        for pasted in objects(message.get("attachments")):
            title = words(pasted.get("file_name")) or "Pasted text"
            chat.keepsakes.append(Keepsake(Kind.FILE, title, words(pasted.get("extracted_content")), time))
    yield chat


def _memories(record: Json) -> Iterator[Found]:
    yield Keepsake(Kind.HUMAN, "What Claude remembered", words(record.get("conversations_memory")))
    for project, text in fields(record.get("project_memories")).items():
        yield Keepsake(Kind.MEMORY, "Project memory", words(text), project=project)
    for file in objects(record.get("memory_files")):
        yield Keepsake(Kind.NOTE, words(file.get("path")).strip("/") or "Memory file", words(file.get("content")))


def _project(record: Json, source: Source) -> Iterator[Found]:
    if record.get("is_starter_project"):
        return
    name, project, time = words(record.get("name")), words(record["uuid"]), source.time(record.get("updated_at"))
    instructions = words(record.get("prompt_template"))
    yield Keepsake(Kind.PERSONA, f"Instructions of the project {name}", instructions, time, project=project)
    for document in objects(record.get("docs")):
        title = f"{name}: {words(document.get('filename'))}"
        yield Keepsake(Kind.NOTE, title, words(document.get("content")), time, project=project)
