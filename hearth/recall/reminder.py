"""Offering a resident a few passages from outside their live window, unasked, when they fit what was just said."""

import asyncio
import logging
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from hearth.house.clock import day_in_words
from hearth.house.errors import HearthError, explain
from hearth.house.settings import SettingsFile
from hearth.house.text import estimate_tokens
from hearth.recall.index import Ids
from hearth.recall.passages import Passage, Trait, digest
from hearth.recall.ranking import Candidates
from hearth.recall.recall import Recall
from hearth.recall.shelves import Shelf
from hearth.recall.words import SMALL_TALK, is_grammar, words_of
from hearth.record.record import Record
from hearth.record.tables import Message, Recalled
from hearth.residents.footing import Footing
from hearth.residents.roster import Roster

log = logging.getLogger(__name__)

DEADLINE, _EMBEDDING_DEADLINE = 0.25, 0.15
_MOST_OFFERED, _CONSIDERED = 3, 10
_LONGEST_READ = 4000
_SHORTEST_PASSAGE = 12
_BEHIND_THE_BEST = 3.0


@dataclass(frozen=True)
class Memento:
    """A recalled passage, looked up again from its reference."""

    text: str
    time: datetime
    message: Message | None
    path: str | None

    @property
    def origin(self) -> str:
        return self.message.author if self.message else self.path or ""


def is_small_talk(text: str) -> bool:
    return all(is_grammar(word) or word in SMALL_TALK for word in words_of(text))


def fitting(found: Candidates) -> Ids:
    """Where the few candidates are that deserve offering, best first.

    They rank near the top, and are close in meaning, or fairly close and with the keywords. The very best has the
    benefit of the doubt. One with no vector needs nearly all the keywords.
    """
    scores = found.scores()
    order = np.argsort(-scores)[:_CONSIDERED]
    order = order[scores[order] > scores.max(initial=0) - _BEHIND_THE_BEST]
    likeness = np.full(len(order), np.nan) if found.likeness is None else found.likeness[order]
    coverage, needed = found.coverage[order], np.where(np.arange(len(order)) == 0, 0.38, 0.45)
    close = (likeness > 0.3) & (likeness + 0.35 * coverage > needed)
    return np.compress(np.where(np.isnan(likeness), coverage > 0.75, close), order)[:_MOST_OFFERED]


def _still_stands(message: Message) -> bool:
    return not (message.forgotten or message.replaced or message.set_aside)


def _reference(message: Message, passage: Passage) -> Recalled:
    return Recalled(
        message_id=message.id,
        source_id=passage.message_id,
        source_path=None if passage.message_id else passage.thread,
        start=passage.start,
        length=len(passage.text),
        digest=digest(passage.text),
    )


class RecallReminder:
    def __init__(self, recall: Recall, record: Record, roster: Roster, settings: SettingsFile) -> None:
        self._recall, self._record, self._roster, self._settings = recall, record, roster, settings

    async def choose(self, footing: Footing, message: Message, window_after: int) -> list[Recalled]:
        if not self._has_anything_outside(footing.resident.own_id, message.conversation_id, window_after):
            return []
        text = message.text[-_LONGEST_READ:]
        if is_small_talk(re.sub(rf"\b{re.escape(footing.resident.name)}\b", "", text, flags=re.IGNORECASE)):
            return []
        try:
            async with asyncio.timeout(DEADLINE):
                passages = await self._search(footing, message, text, window_after)
        except TimeoutError:
            return []
        except Exception as error:  # noqa: BLE001 - a reply must not fail for want of a reminder
            log.warning("Recall failed: %s", explain(error))
            return []
        room, chosen = (footing.room - estimate_tokens(message.text)) // 6, []
        for passage in passages:
            if (room := room - estimate_tokens(passage.text) - 15) >= 0:
                chosen.append(_reference(message, passage))
        return chosen

    async def render(self, resident_id: str, message_ids: Sequence[int]) -> dict[int, str]:
        zone = self._settings.current.steward.zone
        rendered = {}
        for message_id, mementos in (await self.mementos(resident_id, message_ids)).items():
            lines = (f"({day_in_words(each.time.astimezone(zone))}) {each.origin}: {each.text}" for each in mementos)
            quoted = "\n".join(" ".join(line.split()).replace("</recalled", "<\\/recalled") for line in lines)
            rendered[message_id] = f"<recalled>\n{quoted}\n</recalled>\n"
        return rendered

    async def mementos(self, resident_id: str, message_ids: Sequence[int]) -> dict[int, list[Memento]]:
        """A passage whose source has since been changed, withdrawn or forgotten is left out."""
        references = self._record.archive.recalled_with(message_ids) if message_ids else []
        sources = self._record.messages({each.source_id for each in references if each.source_id}) if references else {}
        places = {(each.source_path, each.start) for each in references if each.source_path}
        in_files = await self._in_files(resident_id, places)
        found: dict[int, list[Memento]] = {}
        for reference in references:
            memento = None
            if (source := sources.get(reference.source_id or 0)) and _still_stands(source):
                memento = Memento(source.text[reference.start :][: reference.length], source.time, source, None)
            elif reference.source_path:
                memento = in_files.get((reference.source_path, reference.start))
            if memento and digest(memento.text) == reference.digest:
                found.setdefault(reference.message_id, []).append(memento)
        return found

    def _has_anything_outside(self, resident_id: str, conversation_id: str, window_after: int) -> bool:
        if not (shelf := self._recall.shelves.if_open(resident_id)):
            return True
        with suppress(RuntimeError):  # the index is being added to at this very moment
            return any(
                count and (window_after or thread != conversation_id) for thread, count in shelf.index.offerable.items()
            )
        return True

    async def _search(self, footing: Footing, message: Message, text: str, window_after: int) -> list[Passage]:
        resident_id, conversation_id = footing.resident.own_id, message.conversation_id
        question = await self._recall.read(resident_id, text)
        embedded = await self._recall.embed(question, _EMBEDDING_DEADLINE)
        offered = {
            each.digest for each in self._record.archive.recalled_since(conversation_id, window_after, message.exchange)
        }

        def rank(shelf: Shelf) -> list[Passage]:
            index = shelf.index
            here = index.column("thread") == index.threads.get(conversation_id, -1)
            allowed = index.having(Trait.ALIVE) & ~index.having(Trait.UNOFFERED)
            allowed &= (index.column("size") >= _SHORTEST_PASSAGE) & ~(here & (index.column("exchange") > window_after))
            found = self._recall.candidates(shelf, question, embedded, allowed, 0)
            distinct = {digest(each.text): each for each in index.passages(found.ids[fitting(found)]).values()}
            return [passage for key, passage in distinct.items() if key not in offered]

        passages = await self._recall.shelves.use(resident_id, rank)
        sources = self._record.messages(each.message_id for each in passages if each.message_id) if passages else {}
        undone = {each.id for each in sources.values() if not _still_stands(each)}
        return sorted((each for each in passages if each.message_id not in undone), key=lambda passage: passage.time)

    async def _in_files(self, resident_id: str, places: set[tuple[str, int]]) -> dict[tuple[str, int], Memento]:
        """By path and start. The index lags behind the rooms, so it counts only for a file that is still as it was."""
        if not places or not (resident := self._roster.find(resident_id)):
            return {}
        files = self._roster.files(resident)

        def look_up(shelf: Shelf) -> dict[tuple[str, int], Memento]:
            found = {}
            for path, start in places:
                with suppress(HearthError):
                    entry = files.file(path)
                    if (entry.size, entry.modified_ns) == shelf.index.version_of(path):
                        for each in shelf.index.of_thread(path, start=start):
                            found[path, start] = Memento(each.text, datetime.fromtimestamp(each.time, UTC), None, path)
            return found

        return await self._recall.shelves.use(resident_id, look_up)
