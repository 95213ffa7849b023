"""One resident's passages and their keyword index. It is derived, and is used from one thread only."""

import sqlite3
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import numpy.typing as npt

from hearth.recall.passages import Passage, Source, Trait, cut
from hearth.recall.words import is_first_person, searchable

FORMAT = 1
Ids = npt.NDArray[np.intp]
_SITTING_SECONDS = 3 * 3600
_SCHEMA = f"""
    PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; PRAGMA secure_delete=ON; PRAGMA user_version={FORMAT};
    CREATE TABLE IF NOT EXISTS passages (
        id INTEGER PRIMARY KEY AUTOINCREMENT, thread TEXT, message_id INTEGER, exchange INTEGER, author TEXT,
        time INTEGER, start INTEGER, text TEXT, traits INTEGER, heading TEXT, previous INTEGER, size INTEGER);
    CREATE INDEX IF NOT EXISTS by_thread ON passages (thread, exchange);
    CREATE TABLE IF NOT EXISTS files (path TEXT PRIMARY KEY, size INTEGER, modified INTEGER);
    CREATE TABLE IF NOT EXISTS cursor (message_id INTEGER);
    CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(
        text, content='', columnsize=0, detail=column, tokenize='porter unicode61 remove_diacritics 2');
"""
_COLUMNS = {"previous": "i4", "next": "i4", "thread": "i4", "exchange": "i4", "author": "i4", "time": "i8"}
_COLUMNS |= {"size": "i2", "traits": "u1"}
_PASSAGE = "id, thread, message_id, exchange, author, time, start, text, traits"


class Index:
    """What ranking needs of each passage is also held in `columns`, by id. Id 0 is nobody's, and stands for none."""

    def __init__(self, file: Path) -> None:
        self._database = sqlite3.connect(file, check_same_thread=False)
        try:
            if self._database.execute("PRAGMA user_version").fetchone()[0] not in (0, FORMAT):
                raise sqlite3.DatabaseError("another format")
            self._database.executescript(_SCHEMA)
            self._load()
        except sqlite3.Error:
            self.close()
            raise

    def close(self) -> None:
        self._database.close()

    def column(self, name: str) -> npt.NDArray[np.int64]:
        return self._columns[name][: self.end]

    def having(self, trait: Trait) -> npt.NDArray[np.bool_]:
        return (self.column("traits") & trait.value).astype(bool)

    @property
    def cursor(self) -> int:
        """The record is indexed up to this message."""
        return int(self._database.execute("SELECT coalesce(max(message_id), 0) FROM cursor").fetchone()[0])

    def files(self) -> dict[str, tuple[int, int]]:
        return {path: (size, modified) for path, size, modified in self._database.execute("SELECT * FROM files")}

    def version_of(self, path: str) -> tuple[int, int] | None:
        found = self._database.execute("SELECT size, modified FROM files WHERE path = ?", (path,)).fetchall()
        return found[0] if found else None

    def with_word(self, word: str, limit: int) -> Ids:
        """In order of id."""
        query = "SELECT group_concat(rowid) FROM (SELECT rowid FROM words WHERE words MATCH ? ORDER BY rowid LIMIT ?)"
        (found,) = self._database.execute(query, (f'"{word}"', limit)).fetchone()
        return np.fromstring(found or "", dtype=np.intp, sep=",")

    def passages(self, ids: Iterable[int]) -> dict[int, Passage]:
        query = f"SELECT {_PASSAGE} FROM passages WHERE id IN (SELECT value FROM json_each(?))"
        return {row[0]: Passage(*row) for row in self._database.execute(query, (str(list(map(int, ids))),))}

    def of_thread(self, thread: str, exchange: int = 0, start: int | None = None) -> list[Passage]:
        query = f"SELECT {_PASSAGE} FROM passages WHERE thread = ? AND exchange = ? AND start = coalesce(?, start)"
        return [Passage(*row) for row in self._database.execute(query, (thread, exchange, start))]

    def texts_to_embed(self, ids: Ids) -> dict[int, str]:
        query = "SELECT id, ltrim(heading || ' ' || text) FROM passages WHERE id IN (SELECT value FROM json_each(?))"
        return dict(self._database.execute(query, (str(ids.tolist()),)))

    def update_messages(self, removed: Sequence[int], added: Sequence[Source], cursor: int) -> None:
        self._update(removed, added, [("DELETE FROM cursor", ()), ("INSERT INTO cursor VALUES (?)", (cursor,))])

    def erase(self, removed: Sequence[int]) -> None:
        """Leaves nothing of them in the file. A plain removal leaves their words until segments are next merged."""
        self._update(removed, [], [("INSERT INTO words (words) VALUES ('optimize')", ())])
        self._database.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def update_file(self, path: str, version: tuple[int, int] | None, source: Source | None) -> list[int]:
        """With no version the file is gone; with no source it has no text. Returns the ids that were removed."""
        removed = [passage.id for passage in self.of_thread(path)]
        noted = ("REPLACE INTO files VALUES (?, ?, ?)", (path, *version)) if version else None
        self._update(removed, [source] if source else [], [noted or ("DELETE FROM files WHERE path = ?", (path,))])
        return removed

    def _update(
        self, removed: Sequence[int], added: Sequence[Source], statements: list[tuple[str, tuple[object, ...]]]
    ) -> None:
        try:
            with self._database:
                for passage_id in removed:
                    self._remove(passage_id)
                self._add(added)
                for statement in statements:
                    self._database.execute(*statement)
        except sqlite3.Error:
            self._load()  # the columns ran ahead of what was stored
            raise

    def _add(self, sources: Sequence[Source]) -> None:
        rows: list[tuple[object, ...]] = []
        tails: dict[str, tuple[int, int]] = {}
        words = []
        for source in sources:
            previous, then = tails.get(source.thread) or self._tail(source.thread)
            previous = previous if abs(source.time - then) < _SITTING_SECONDS else 0
            for number, (start, text) in enumerate(cut(source.text)):
                passage_id, heading = self.end + len(rows), "" if number else source.heading
                traits = source.traits.value | Trait.ALIVE.value
                traits |= Trait.ASKS.value * text.rstrip().endswith(("?", "\uff1f"))
                traits |= Trait.FIRST_PERSON.value * is_first_person(text)
                place = (source.thread, source.message_id, source.exchange, source.author, source.time, start)
                rows.append((passage_id, *place, text, traits, heading, previous, len(text.encode())))
                words.append((passage_id, searchable(f"{heading} {text}")))
                previous = passage_id
            tails[source.thread] = (previous, source.time)
        self._database.executemany(f"INSERT INTO passages VALUES ({', '.join('?' * 12)})", rows)
        self._database.executemany("INSERT INTO words (rowid, text) VALUES (?, ?)", words)
        self._hold(self.end)

    def _tail(self, thread: str) -> tuple[int, int]:
        query = "SELECT id, time FROM passages WHERE thread = ? ORDER BY exchange DESC, id DESC LIMIT 1"
        return self._database.execute(query, (thread,)).fetchone() or (0, 0)

    def _remove(self, passage_id: int) -> None:
        query = "DELETE FROM passages WHERE id = ? RETURNING thread, heading, text, traits"
        ((thread, heading, text, traits),) = self._database.execute(query, (passage_id,)).fetchall()
        forget = "INSERT INTO words (words, rowid, text) VALUES ('delete', ?, ?)"
        self._database.execute(forget, (passage_id, searchable(f"{heading} {text}")))
        previous, following = (int(self._columns[name][passage_id]) for name in ("previous", "next"))
        self._database.execute("UPDATE passages SET previous = ? WHERE id = ?", (previous, following))
        self._columns["previous"][following], self._columns["next"][previous] = previous, following
        for column in self._columns.values():
            column[[0, passage_id]] = 0
        self.offerable[thread] -= not traits & Trait.UNOFFERED

    def _load(self) -> None:
        self._columns = {name: np.zeros(1024, kind) for name, kind in _COLUMNS.items()}
        self.threads: dict[str, int] = {"": 0}
        self.authors: dict[str, int] = {"": 0}
        self.offerable: Counter[str] = Counter()
        self.end = 1
        self._hold(0)

    def _hold(self, first: int) -> None:
        """Bring the columns up to date with the passages from one id on."""
        (last,) = self._database.execute("SELECT coalesce(max(seq), 0) FROM sqlite_sequence").fetchone()
        if last >= len(self._columns["time"]):
            self._columns = {name: np.pad(held, (0, last * 5 // 4 - len(held))) for name, held in self._columns.items()}
        query = "SELECT id, previous, exchange, time, size, traits, thread, author FROM passages WHERE id >= ?"
        found = self._database.execute(query, (first,))
        while rows := found.fetchmany(5000):
            ids, previous, exchanges, times, sizes, traits, threads, authors = map(list, zip(*rows, strict=True))
            values = {"previous": previous, "exchange": exchanges, "time": times, "size": sizes, "traits": traits}
            values["thread"] = [self.threads.setdefault(thread, len(self.threads)) for thread in threads]
            values["author"] = [self.authors.setdefault(author, len(self.authors)) for author in authors]
            for name, column in values.items():
                self._columns[name][ids] = column
            self._columns["next"][previous] = ids
            unoffered = Trait.UNOFFERED.value
            self.offerable.update(thread for thread, each in zip(threads, traits, strict=True) if not each & unoffered)
        self._columns["next"][0] = 0
        self.end = last + 1
