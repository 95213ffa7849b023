"""Grok: conversations whose responses point to their parents."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from hearth.exports.branches import active_branch
from hearth.exports.found import Chat, Found, Said
from hearth.exports.source import OTHER_BRANCHES, Json, Source, fields, first, objects, words

_RENDERED = re.compile(r"<grok:render\b[^<>]*(?:/>|>[^<]*(?:<(?!/?grok:render)[^<]*)*</grok:render>)")


def recognises(record: Json) -> bool:
    return "responses" in record and "conversation" in record


def read(records: Iterable[Any], source: Source) -> Iterator[Found]:
    return source.each(records, _conversation)


def _id(value: object) -> str:
    return words(fields(value).get("$oid", value))


def _conversation(record: Json, source: Source) -> Iterator[Found]:
    about = fields(record.get("conversation"))
    responses = [fields(each.get("response")) or each for each in objects(record["responses"])]
    by_id = {_id(first(each, "_id", "response_id")) or place: each for place, each in enumerate(responses)}
    branch = active_branch(
        {key: _id(each.get("parent_response_id")) for key, each in by_id.items()},
        _id(about.get("leaf_response_id")),
        lambda key: source.time(by_id[key].get("create_time")),
    )
    source.skip_messages(OTHER_BRANCHES, len(responses) - len(branch))
    said = []
    for key in branch:
        response = by_id[key]
        by_person = words(response.get("sender")).lower() in ("human", "user")
        asked_for = fields(fields(response.get("metadata")).get("requestModelDetails")).get("modelId")
        model = "" if by_person else words(response.get("model") or asked_for)
        text, time = _RENDERED.sub("", words(response.get("message"))), source.time(response.get("create_time"))
        said.append(Said(by_person, text, time, key if isinstance(key, str) else "", model))
    chat_id = _id(first(about, "id", "conversation_id", "_id"))
    yield Chat(chat_id, words(about.get("title")), said, source.time(about.get("create_time")))
