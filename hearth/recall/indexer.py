"""Keeping each index in step with the record and the rooms, a little at a time."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime

import numpy as np

from hearth.house.confined import Entry
from hearth.house.errors import Invalid, NotFound, Refused, TooLarge
from hearth.memory.blocks import CORE_BLOCKS
from hearth.memory.documents import parse
from hearth.memory.memory import LIBRARY, SUMMARISING
from hearth.memory.overview import PINNED
from hearth.memory.reading import Reader
from hearth.recall.embeddings import Embeddings
from hearth.recall.passages import Source, Trait
from hearth.recall.shelves import Shelf, Shelves
from hearth.record.archive import Row
from hearth.record.record import Record
from hearth.record.tables import BY_LETTER, BY_THEMSELVES, DIALOGUE, ConversationKind, Speaker
from hearth.residents.furnishing import ROOMS
from hearth.residents.resident import Resident
from hearth.residents.roster import Roster

_MESSAGES_A_STEP = 500
_PICTURES_AND_SOUND = (".png", ".jpg", ".jpeg", ".webp", ".gif", ".heic", ".wav", ".ogg", ".mp3", ".mp4")
_LEFT_OUT = {f"memory/{path}" for path in (LIBRARY, SUMMARISING, *(core.path for core in CORE_BLOCKS.values()))}
_LEFT_OUT |= {f"{room}/readme.md" for room in ROOMS}


@dataclass
class Indexer:
    roster: Roster
    record: Record
    reader: Reader
    shelves: Shelves
    embeddings: Embeddings
    file_counts: dict[str, int] = field(default_factory=dict)
    """At the last look."""
    _changed_files: dict[str, list[tuple[str, Entry | None]]] = field(default_factory=dict)

    async def add_messages(self, resident: Resident) -> bool:
        return await self.shelves.use(resident.id, lambda shelf: self._add_messages(resident, shelf))

    async def add_files(self, resident: Resident) -> bool:
        """Looks the rooms over, and then takes one changed file at each step."""
        if not (changed := self._changed_files.get(resident.id)):
            known = await self.shelves.use(resident.id, lambda shelf: shelf.index.files())
            changed = self._changed_files[resident.id] = await asyncio.to_thread(self._compare, resident, known)
            return bool(changed)
        path, entry = changed.pop()
        source = await self._read(resident, entry) if entry else None
        version = (entry.size, entry.modified_ns) if entry else None
        await self.shelves.use(resident.id, lambda shelf: shelf.index.update_file(path, version, source))
        return True

    async def add_vectors(self, resident: Resident) -> bool:
        """The newest first, since those are the likeliest to be asked about."""
        space = await self.embeddings.space()

        def next_batch(shelf: Shelf) -> tuple[Shelf, dict[int, str]]:
            shelf.rest()
            return shelf, shelf.index.texts_to_embed(shelf.unembedded(space)[-space.embedder.batch :])

        shelf, texts = await self.shelves.use(resident.id, next_batch)
        if texts:
            vectors = await space.embedder.embed(list(texts.values()))
            if space.embedder is self.embeddings.embedder and shelf is self.shelves.if_open(resident.id):
                await self.shelves.use(
                    resident.id, lambda shelf: shelf.vectors(space).put(np.array(list(texts)), vectors)
                )
        return bool(texts)

    def _add_messages(self, resident: Resident, shelf: Shelf) -> bool:
        index, archive = shelf.index, self.record.archive
        indexed = index.cursor
        rows, cursor = archive.settled_after(resident.id, indexed, _MESSAGES_A_STEP)
        if cursor == indexed:
            return False
        new = [row for row in rows if row.exchange > indexed]
        removed: list[int] = []
        # Something added to an exchange that is already here may have replaced its messages, or brought some back.
        for thread, exchange in {(row.conversation_id, row.exchange) for row in rows if row.exchange <= indexed}:
            held = index.of_thread(thread, exchange)
            current = [row for row in archive.of_exchange(thread, exchange) if row.id <= cursor and _is_wanted(row)]
            removed += (passage.id for passage in held if passage.message_id not in {row.id for row in current})
            new += (row for row in current if row.id not in {passage.message_id for passage in held})
        kinds = {each: self.record.conversations.get(each).kind for each in {row.conversation_id for row in new}}
        new = sorted(filter(_is_wanted, new), key=lambda row: (row.exchange, row.id))
        index.update_messages(removed, [_from_message(row, kinds[row.conversation_id]) for row in new], cursor)
        return len(rows) == _MESSAGES_A_STEP

    def _compare(self, resident: Resident, known: dict[str, tuple[int, int]]) -> list[tuple[str, Entry | None]]:
        present = {entry.path: entry for entry in self.roster.files(resident).walk(skip=_is_left_out)}
        self.file_counts[resident.id] = len(present)
        changed = [entry for entry in present.values() if known.get(entry.path) != (entry.size, entry.modified_ns)]
        changed.sort(key=lambda entry: entry.modified_ns)
        return [*((entry.path, entry) for entry in changed), *((path, None) for path in known.keys() - present.keys())]

    async def _read(self, resident: Resident, entry: Entry) -> Source | None:
        try:
            document = parse(await self.reader.text_at(self.roster.files(resident), entry.path))
        except (Invalid, NotFound, Refused, TooLarge):  # it has no text to search
            return None
        written = entry.modified_ns // 10**9
        with suppress(ValueError, OverflowError):
            dated = datetime.fromisoformat(str(document.fields.get("date")))
            written = int(dated.timestamp()) if 1900 < dated.year < 2200 else written
        traits = Trait.UNOFFERED if entry.path.startswith(f"memory/{PINNED}/") else Trait(0)
        heading = document.description[:120] or entry.name.rpartition(".")[0]
        return Source(entry.path, document.text, written, traits, heading=heading) if document.text else None


def _is_wanted(row: Row) -> bool:
    return (
        row.speaker in DIALOGUE
        and not row.replaced
        and not row.forgotten
        and bool(row.text.strip())
        and not (row.speaker is Speaker.PERSON and row.way_in in (BY_LETTER, BY_THEMSELVES))
    )


def _is_left_out(path: str) -> bool:
    path = path.casefold()
    return path in _LEFT_OUT or path.endswith(_PICTURES_AND_SOUND)


def _from_message(row: Row, kind: ConversationKind) -> Source:
    traits = Trait.PERSON if row.speaker is Speaker.PERSON else Trait.RESIDENT
    traits |= Trait.UNOFFERED if kind is ConversationKind.VISIT else Trait(0)
    return Source(row.conversation_id, row.text, int(row.time.timestamp()), traits, row.author, row.id, row.exchange)
