"""Where else the words of forgotten messages may be."""

import asyncio
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import sqlalchemy as sa

from hearth.house.clock import counted
from hearth.house.database import among
from hearth.house.errors import HearthError
from hearth.house.text import first_few, storable, strings_in
from hearth.memory.documents import LARGEST_FILE, decode
from hearth.memory.memory import LIBRARY
from hearth.recall.words import SMALL_TALK, is_grammar, words_of
from hearth.record.record import Record
from hearth.record.tables import (
    DIALOGUE,
    IMPORTED,
    ConversationKind,
    Message,
    Window,
    arrived_for,
    conversations_of,
)
from hearth.residents.operations import ResidentOperations
from hearth.residents.resident import Resident
from hearth.restore_points.points import RestorePoints

_PHRASE, _NAMED, _COMPARED = 5, 8, 2000


class Phrases:
    """Every five words in a row of some texts, and the whole of a shorter one, unless that is small talk."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._all: set[tuple[str, ...]] = set()
        for words in map(words_of, texts):
            if len(words) >= _PHRASE or not all(is_grammar(word) or word in SMALL_TALK for word in words):
                self._all.update(_runs(words, min(len(words), _PHRASE)))
        self._lengths = set(map(len, self._all))

    def are_in(self, text: str) -> bool:
        words = words_of(text)
        return any(not self._all.isdisjoint(_runs(words, length)) for length in self._lengths)


@dataclass
class Traces:
    residents: ResidentOperations
    record: Record
    restore_points: RestorePoints
    other_places: list[Callable[[Resident, Callable[[str], bool]], Iterable[str]]] = field(default_factory=list)

    async def of(self, resident: Resident, messages: Sequence[Message]) -> list[str]:
        def look() -> list[str]:
            return [*self._found(resident, messages), *self._possible(resident, messages)]

        return await asyncio.to_thread(look) if messages else []

    def _found(self, resident: Resident, messages: Sequence[Message]) -> Iterator[str]:
        chosen, first = {each.id for each in messages}, min(each.id for each in messages)
        compared = messages[:_COMPARED]
        arguments = (strings_in(each.detail.get("arguments", "")) for each in compared if each.detail)
        phrases = Phrases([*(each.text for each in compared), *arguments])
        later = sa.select(Message.id, Message.speaker, Message.text).where(arrived_for(resident.id), Message.id > first)
        with self.residents.database.read() as session:
            written = sa.select(Window.summary_id).where(Window.conversation_id.in_(conversations_of(resident.id)))
            summaries = session.scalars(later.where(Message.id.in_(written), ~Message.forgotten)).all()
            near = session.execute(later.where(Message.speaker.in_(DIALOGUE)).order_by(Message.id).limit(_COMPARED))
            echoes = [row.id for row in near if row.id not in chosen and phrases.are_in(row.text)]
        if summaries := [each for each in summaries if each not in chosen]:
            yield f"Summaries written since, which may retell it: {_listed(summaries)}. They can be forgotten too."
        if echoes:
            yield f"Later messages that repeat some of its words: {_listed(echoes)}."
        if files := list(self._files_with(resident, phrases)):
            yield f"Files that have some of its words: {first_few(files, _NAMED)}."
        if pictures := self._pictures_beside(compared):
            yield f"Pictures of the same exchange, which keep any prompt: {first_few(pictures, _NAMED)}."
        for places in self.other_places:
            yield from places(resident, phrases.are_in)

    def _possible(self, resident: Resident, messages: Sequence[Message]) -> Iterator[str]:
        yield "Anything said or noted about it in other words, with Memory’s git history and the log of changes."
        yield "A portrait, or a letter’s attachment, that was made from a picture in it."
        if any(
            self.record.conversations.get(each).kind is ConversationKind.GATHERING
            for each in {each.conversation_id for each in messages}
        ):
            yield "The records of the others who were at the gathering. Each can forget it too."
        if resident.memory_remote:
            yield f"The remote to which Memory is pushed: {resident.memory_remote}."
        if points := self.restore_points.of(resident):
            yield f"{counted(len(points), 'restore point')} in the home, if taken since. Delete them under Care."
        if any(each.way_in == IMPORTED for each in messages):
            yield "The original export, in arrivals/. It can be deleted under Move someone in."
        yield "Backups, and any restore point, report or export that you have saved elsewhere."
        yield "The provider of any hosted model that was sent it, and free space in mind/ until it is written over."

    def _pictures_beside(self, messages: Sequence[Message]) -> list[str]:
        """Pictures go with what was said in their exchange, and stay when only its tool uses are forgotten."""
        said = {each.exchange for each in messages if each.speaker in DIALOGUE}
        query = sa.select(Message.attachments).where(
            among(Message.conversation_id, {each.conversation_id for each in messages}),
            among(Message.exchange, {each.exchange for each in messages} - said),
        )
        with self.residents.database.read() as session:
            return [path for paths in session.scalars(query) for path in paths or ()]

    def _files_with(self, resident: Resident, phrases: Phrases) -> Iterator[str]:
        files = self.residents.roster.files(resident)
        for entry in files.walk(skip=lambda path: path in (f"memory/{LIBRARY}", "gallery")):
            with suppress(HearthError):  # it is not text
                if phrases.are_in(decode(files.read(entry.path, LARGEST_FILE), entry.path)):
                    yield storable(entry.path)


def _runs(words: Sequence[str], length: int) -> Iterator[tuple[str, ...]]:
    return zip(*(words[start:] for start in range(length)), strict=False)


def _listed(message_ids: Sequence[int]) -> str:
    return first_few([f"message {each}" for each in message_ids], _NAMED)
