"""Letta: agent files in both schemas, and what was fetched from a live server."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC
from typing import Any

from hearth.exports.dates import read_time
from hearth.exports.found import Chat, Companion, Found, Keepsake, Kind, Said
from hearth.exports.source import WORKINGS, Json, Source, fields, first, objects, text_of, words

_REMINDER = re.compile(r"<system-(reminder|alert)>.*?(?:</system-\1>\s*|\Z)", re.DOTALL)
_MACHINERY = ("login", "heartbeat", "system_alert", "system_message", "summary")
_PLACE_IN_FILE = re.compile(r"(message|agent)-\d+")
_IDENTITY = {"persona": Kind.PERSONA, "human": Kind.HUMAN}


def recognises(record: Json) -> bool:
    has_agents = any("messages" in agent or "block_ids" in agent for agent in objects(record.get("agents")))
    return has_agents or ("core_memory" in record and "messages" in record)


def read(records: Iterable[Any], source: Source) -> Iterator[Found]:
    return source.each(records, _file)


def block_kind(label: str) -> Kind:
    return _IDENTITY.get(label.lower(), Kind.BLOCK)


def _file(record: Json, source: Source) -> Iterator[Found]:
    blocks = {block.get("id"): block for block in objects(record.get("blocks"))}
    for agent in objects(record.get("agents")) or [record]:
        name = words(agent.get("name"))
        if "sleeptime" in words(agent.get("agent_type")):
            source.skip(f"The agent {name}", "It is a background helper, and not the companion.")
            continue
        temperature = fields(agent.get("llm_config")).get("temperature")
        yield Companion(name, temperature if isinstance(temperature, int | float) and 0 <= temperature <= 2 else None)
        shared = (blocks[key] for key in agent.get("block_ids") or () if key in blocks)
        own = [*shared, *objects(first(agent, "core_memory", "memory_blocks"))]
        keepsakes = [
            Keepsake(block_kind(label := words(block.get("label"))), label, words(block.get("value"))) for block in own
        ]
        keepsakes += (
            Keepsake(Kind.NOTE, "Archival note", words(each.get("text")), read_time(each.get("created_at"), UTC))
            for each in objects(agent.get("passages"))
        )
        speaks_plainly = agent.get("agent_type") in ("letta_v1_agent", "react_agent")
        said = [each for row in objects(agent.get("messages")) for each in _said(row, speaks_plainly, source)]
        chat = Chat(
            _lasting_id(agent) or name, name, said, read_time(record.get("created_at"), UTC), keepsakes=keepsakes
        )
        yield from [chat] if said else keepsakes
    for tool in objects(record.get("tools")):
        if code := words(tool.get("source_code")):
            yield Keepsake(Kind.FILE, f"Code of the tool {words(tool.get('name'))} (never run)", f"````\n{code}\n````")
    for file in objects(record.get("files")):
        yield Keepsake(Kind.FILE, words(file.get("file_name")) or "File", words(file.get("content")))
    for skill in objects(record.get("skills")):
        for path, text in fields(skill.get("files")).items():
            yield Keepsake(Kind.FILE, path, words(text), path=f"skills/{words(skill.get('name'))}/{path}")


def _lasting_id(record: Json) -> str:
    """An agent file numbers things afresh at each export."""
    return "" if _PLACE_IN_FILE.fullmatch(given := words(record.get("id"))) else given


def _said(row: Json, speaks_plainly: bool, source: Source) -> list[Said]:
    role, text = words(row.get("role")).lower(), text_of(row.get("content") or row.get("text"))
    texts = []
    if role == "user":
        texts.append(_REMINDER.sub("", _unwrapped(text)))
    elif role in ("assistant", "approval"):
        calls = (fields(call.get("function")) for call in objects(row.get("tool_calls")))
        sent = (_parsed(call.get("arguments")) for call in calls if call.get("name") == "send_message")
        texts += (words(each.get("message")) for each in sent)
        if speaks_plainly and not texts:
            texts.append(text)
    time = read_time(row.get("created_at"), UTC)
    model = "" if role == "user" else words(row.get("model"))
    said = [Said(role == "user", each, time, _lasting_id(row), model) for each in texts if each.strip()]
    if not said:
        source.skip_messages(WORKINGS)
    return said


def _unwrapped(text: str) -> str:
    wrapper = _parsed(text) if text.lstrip().startswith("{") else {}
    if wrapper.get("type") == "user_message":
        return words(wrapper.get("message"))
    return "" if wrapper.get("type") in _MACHINERY else text


def _parsed(value: object) -> Json:
    with suppress(ValueError, RecursionError):
        return fields(json.loads(value, strict=False) if isinstance(value, str) else value)
    return {}
