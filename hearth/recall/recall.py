"""Searching all that one resident has."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Set
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from hearth.house.checks import Finding
from hearth.house.clock import counted
from hearth.house.errors import HearthError, Invalid, Unavailable
from hearth.house.progress import Progress, Step
from hearth.house.settings import SettingsFile
from hearth.house.text import name_key, storable
from hearth.memory.documents import parse
from hearth.memory.memory import NOTES
from hearth.recall.embeddings import Space
from hearth.recall.index import Index
from hearth.recall.indexer import Indexer
from hearth.recall.passages import Passage, Trait
from hearth.recall.question import Filters, Question, read_question
from hearth.recall.ranking import Candidates, Mask, Meaning, gather
from hearth.recall.shelves import Shelf
from hearth.recall.vectors import Floats
from hearth.recall.words import words_of
from hearth.residents.resident import Resident
from hearth.turns.chores import Chore, ChoreStep

_NOTES = f"memory/{NOTES}/"
MOST_RESULTS = 100
_LONGEST_QUERY = 20_000
_PASSAGES_A_FILE, _SAME_WORDS = 3, 2
_CATCH_UP_SECONDS = 1.0
_MANY_FILES = 1000
_WORD_FOR_WORD = 4.0


@dataclass(frozen=True)
class Hit:
    text: str
    """The whole message or note; of any other file, the passage."""
    passage: Passage
    time: datetime
    set_aside: bool

    @property
    def source(self) -> str:
        return "history" if self.passage.message_id else self.passage.thread


class Recall:
    def __init__(self, indexer: Indexer, settings: SettingsFile, busy: Callable[[], bool]) -> None:
        self._indexer, self._settings = indexer, settings
        self._roster, self._record = indexer.roster, indexer.record
        self.shelves, self.embeddings = indexer.shelves, indexer.embeddings
        self._messages = Chore(self._then_embed(indexer.add_messages), self._roster, busy)
        self._files = Chore(self._then_embed(indexer.add_files), self._roster, busy)
        self._vectors = Chore(indexer.add_vectors, self._roster, busy)
        self.chores = (self._messages, self._files, self._vectors)

    async def search(self, resident: Resident, query: str, limit: int, filters: Filters) -> list[Hit]:
        """Best first. With no embedding model to be had, by keywords alone."""
        query = storable(query).strip()
        if not query or len(query) > _LONGEST_QUERY:
            raise Invalid(f"Say what to look for, in at most {_LONGEST_QUERY:,} characters.")
        if not 1 <= limit <= MOST_RESULTS:
            raise Invalid(f"The limit must be from 1 to {MOST_RESULTS}.")
        await self._catch_up(resident)
        question = await self.read(resident.id, query)
        embedded = await self.embed(question, seconds=15)

        def rank(shelf: Shelf) -> list[Passage]:
            found = self.candidates(shelf, question, embedded, _allowed(shelf.index, filters), limit)
            return _best_passages(shelf.index, question, found, limit)

        passages = await self.shelves.use(resident.id, rank)
        messages = self._record.messages(passage.message_id for passage in passages if passage.message_id)
        hits = []
        for passage in passages:
            message = messages.get(passage.message_id or 0)
            text = message.text if message else await self._note_or_passage(resident, passage)
            when = message.time if message else datetime.fromtimestamp(passage.time, UTC)
            hits.append(Hit(text, passage, when, set_aside=bool(message and message.set_aside)))
        return hits

    async def read(self, resident_id: str, query: str) -> Question:
        return await self.shelves.use(resident_id, lambda shelf: read_question(query, shelf.index.authors))

    async def embed(self, question: Question, seconds: float) -> tuple[Space, Floats] | None:
        with suppress(TimeoutError, Unavailable):
            async with asyncio.timeout(seconds):
                space = await self.embeddings.space()
                return space, (await space.embedder.embed([question.meaning], as_query=True))[0]
        return None

    def candidates(
        self, shelf: Shelf, question: Question, embedded: tuple[Space, Floats] | None, allowed: Mask, count: int
    ) -> Candidates:
        shelf.searched_at = time.monotonic()
        current = embedded and embedded[0].embedder is self.embeddings.embedder
        meaning = (
            Meaning(shelf.vectors(embedded[0]), embedded[1], embedded[0].unrelated) if embedded and current else None
        )
        return gather(shelf.index, question, meaning, allowed, self._settings.current.steward.zone, count)

    def nudge(self, resident_id: str, files: bool = False) -> None:
        (self._files if files else self._messages).nudge(resident_id)

    def nudge_everyone(self) -> None:
        for resident in self._roster.all():
            self._vectors.nudge(resident.id)

    async def index_keywords(self, resident: Resident) -> None:
        """Returns once everything that was said can be found by its words."""
        await self._messages.finish(resident.id)

    async def reindex(self, resident: Resident, afresh: bool, progress: Progress) -> str:
        """Returns once everything can be found by meaning."""
        progress(Step("Reading the record and the rooms"))
        if afresh:
            await self.shelves.clear(resident.id)
        await self._messages.finish(resident.id)
        await self._files.finish(resident.id)
        await self.embeddings.download(progress)
        while await self._vectors.step(resident.id):
            done, total = await self.progress(resident)
            progress(Step(f"Indexing {counted(total, 'passage')} by meaning", done / max(total, 1)))
            await self._vectors.give_way()
        _, total = await self.progress(resident)
        return f"Everything of {resident.name}’s can be found by meaning: {counted(total, 'passage')}."

    async def progress(self, resident: Resident) -> tuple[int, int]:
        """How many passages can be found by meaning, and how many there are."""
        space = self.embeddings.known_space

        def count(shelf: Shelf) -> tuple[int, int]:
            total = int(np.count_nonzero(shelf.index.having(Trait.ALIVE)))
            return total - len(shelf.unembedded(space)) if space else 0, total

        return await self.shelves.use(resident.id, count)

    async def check(self) -> list[Finding]:
        residents, embedder = self._roster.all(), self.embeddings.embedder
        failures = {
            str(chore.trouble[each.id]) for chore in self.chores for each in residents if each.id in chore.trouble
        }
        if failures:
            remedy = "Search goes by keywords until then. Once it is mended, run `hearth reindex NAME`."
            return [Finding("recall", False, " ".join(sorted(failures)), remedy)]
        counts = [await self.progress(resident) for resident in residents]
        done, total = sum(count[0] for count in counts), sum(count[1] for count in counts)
        detail = f"{done:,} of {counted(total, 'passage')} indexed with {embedder.identity}."
        return [Finding("recall", True, " ".join([detail, *embedder.trouble()]))]

    async def drop(self, resident: Resident, messages: Set[tuple[str, int, int]]) -> int:
        """Erase messages, each given by conversation, exchange and id. Returns how many passages of them are left."""

        def held(shelf: Shelf) -> list[int]:
            passages = (
                each
                for thread, exchange in {key[:2] for key in messages}
                for each in shelf.index.of_thread(thread, exchange)
            )
            return [each.id for each in passages if (each.thread, each.exchange, each.message_id) in messages]

        def erase(shelf: Shelf) -> int:
            shelf.index.erase(held(shelf))
            if space := self.embeddings.known_space:
                shelf.unembedded(space)
            return len(held(shelf))

        for chore in self.chores:
            await chore.settle()
        return await self.shelves.use(resident.id, erase)

    async def forget(self, resident: Resident) -> None:
        for chore in self.chores:
            await chore.settle()
        await self.shelves.clear(resident.id)

    async def _catch_up(self, resident: Resident) -> None:
        """What was just said is always found. A large backlog of files or vectors is not waited for.

        Large rooms are not looked over for edits made by hand; the next round finds those.
        """
        await self._messages.finish(resident.id)
        if self._files.has_work(resident.id) or self._indexer.file_counts.get(resident.id, 0) < _MANY_FILES:
            await asyncio.wait([self._files.hurry(resident.id)], timeout=_CATCH_UP_SECONDS)
        done, total = await self.progress(resident)
        if 0 < total - done <= 100 and not self._vectors.trouble:
            await asyncio.wait([self._vectors.hurry(resident.id)], timeout=_CATCH_UP_SECONDS)

    def _then_embed(self, step: ChoreStep) -> ChoreStep:
        async def and_nudge(resident: Resident) -> bool:
            if not (more := await step(resident)):
                self._vectors.nudge(resident.id)
            return more

        return and_nudge

    async def _note_or_passage(self, resident: Resident, passage: Passage) -> str:
        if passage.thread.startswith(_NOTES):
            with suppress(HearthError):
                return parse(await self._indexer.reader.text_at(self._roster.files(resident), passage.thread)).text
        return passage.text


def _allowed(index: Index, filters: Filters) -> Mask:
    allowed = index.having(Trait.ALIVE)
    if filters.for_a_visitor:
        allowed &= ~index.having(Trait.UNOFFERED)
    if filters.since:
        allowed &= index.column("time") >= filters.since.timestamp()
    if filters.until:
        allowed &= index.column("time") < filters.until.timestamp()
    if speaker := name_key(filters.speaker or ""):
        codes = [code for author, code in index.authors.items() if name_key(author) == speaker]
        if speaker in ("person", "resident"):
            allowed &= index.having(Trait[speaker.upper()])
        elif codes:
            allowed &= np.isin(index.column("author"), codes)
        else:
            choices = ", ".join(["person", "resident", *filter(None, index.authors)])
            raise Invalid(f"Nobody called {filters.speaker!r} has spoken here. Choose from {choices}.")
    return allowed


def _best_passages(index: Index, question: Question, found: Candidates, limit: int) -> list[Passage]:
    """One for each message or note. The query word for word goes first, and much-repeated words go last."""
    scores, phrase = found.scores(), f" {' '.join(words_of(question.text))} "
    shortlist = np.argsort(-(scores + _WORD_FOR_WORD * (found.coverage > 0.999)))[: 8 * limit + 40]
    passages = index.passages(found.ids[shortlist])
    for place in shortlist[found.coverage[shortlist] > 0.999]:
        scores[place] += _WORD_FOR_WORD * (phrase in f" {' '.join(words_of(passages[found.ids[place]].text))} ")
    best: list[Passage] = []
    repeats: list[Passage] = []
    seen: Counter[object] = Counter()
    for place in shortlist[np.argsort(-scores[shortlist], kind="stable")]:
        passage = passages[found.ids[place]]
        seen.update([source := (passage.thread, passage.message_id), passage.text])
        if seen[source] <= (1 if passage.message_id or passage.thread.startswith(_NOTES) else _PASSAGES_A_FILE):
            (best if seen[passage.text] <= _SAME_WORDS else repeats).append(passage)
    return (best + repeats)[:limit]
