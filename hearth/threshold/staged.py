"""What was read from an export, as the Steward picks from it. Safe to use from a thread."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import groupby
from pathlib import Path
from typing import Any, Literal
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict

from hearth.exports.found import Kind
from hearth.house.errors import NotFound
from hearth.house.text import storable
from hearth.recall.question import Filters
from hearth.threshold.files import PICTURES, STAGED
from hearth.turns.view import weight_of

Row = sqlite3.Row
How = Literal["only", "also", "without"]
_BATCH = 2000
_CHOSEN_MESSAGES = """
    SELECT messages.*, dated FROM messages INDEXED BY in_order CROSS JOIN chats ON chats.number = chat WHERE chosen
"""
# Until the Steward says otherwise, a keepsake goes where its conversations or its project go. A project that the
# export ties to no conversation may be anyone's, so it comes only if everything does.
_ITS_PROJECT = "substr(' ' || chats.project, -length(keepsakes.project) - 1) = ' ' || keepsakes.project"
_BELONGS = f"""coalesce(chosen, CASE
    WHEN EXISTS (SELECT 1 FROM found_in WHERE keepsake = keepsakes.number) THEN EXISTS (
        SELECT 1 FROM found_in JOIN chats ON chats.number = chat WHERE keepsake = keepsakes.number AND chats.chosen)
    WHEN project = '' THEN 1
    ELSE coalesce((SELECT max(chosen) FROM chats WHERE {_ITS_PROJECT}), (SELECT min(chosen) FROM chats), 1) END)"""
_MATCHES = {
    "ids": "(fold(id) = fold(?) OR fold(substr(id, length(format) + 2)) = fold(?))",
    "titles": "instr(fold(title), fold(?))",
    "projects": "instr(fold(project), fold(?))",
    "gpts": "instr(fold(gpt), fold(?))",
    "words": "(instr(fold(title), fold(?)) OR number IN (SELECT chat FROM messages WHERE instr(fold(text), fold(?))))",
}


class Selection(BaseModel):
    """A conversation matches if it has any one of each list that is given, and something said within the dates."""

    model_config = ConfigDict(extra="forbid")
    ids: list[str] = []
    titles: list[str] = []
    projects: list[str] = []
    gpts: list[str] = []
    words: list[str] = []
    since: str = ""
    until: str = ""

    def condition(self, zone: ZoneInfo) -> tuple[str, list[object]]:
        terms, values = ["1"], list[object]()
        for name, match in _MATCHES.items():
            if wanted := [storable(each).strip() for each in getattr(self, name) if each.strip()]:
                terms.append(f"({' OR '.join([match] * len(wanted))})")
                values += (each for each in wanted for _ in range(match.count("?")))
        dates = Filters.typed(self.since, self.until, None, zone)
        if dates.since or dates.until:
            terms.append("number IN (SELECT chat FROM messages WHERE time >= ? AND time < ?)")
            values += (dates.since.timestamp() if dates.since else 0, dates.until.timestamp() if dates.until else 1e18)
        return " AND ".join(terms), values


class Staged:
    def __init__(self, folder: Path, zone: ZoneInfo) -> None:
        self._file, self._zone = folder / STAGED, zone
        self.pictures = folder / PICTURES

    def overview(self) -> dict[str, Any]:
        """What is chosen, a timeline by month, and the projects and custom GPTs that there are."""
        totals = """SELECT count(*) AS conversations, total(messages) AS messages, total(NOT dated) AS undated,
            min(first) FILTER (WHERE dated) AS first, max(last) FILTER (WHERE dated) AS last FROM chats WHERE chosen"""
        months = """SELECT month, sum(months.messages) AS messages, sum(months.messages * chosen) AS chosen
            FROM months JOIN chats ON number = chat WHERE dated GROUP BY month ORDER BY month"""
        groups = (
            "SELECT {0} AS name, count(*) AS conversations, title FROM chats WHERE {0} != '' GROUP BY 1 ORDER BY 2 DESC"
        )
        chosen = dict(self._all(totals)[0])
        return {
            "chosen": chosen | {name: int(chosen[name]) for name in ("messages", "undated")},
            "timeline": [*map(dict, self._all(months))],
            "projects": [*map(dict, self._all(groups.format("project")))],
            "gpts": [*map(dict, self._all(groups.format("gpt")))],
        }

    def chats(self, selection: Selection, limit: int = -1, skip: int = 0) -> list[Row]:
        """The newest first. Each says in `matching` how many match in all."""
        condition, values = selection.condition(self._zone)
        query = (
            f"SELECT *, count(*) OVER () AS matching FROM chats WHERE {condition} ORDER BY last DESC LIMIT ? OFFSET ?"
        )
        return self._all(query, *values, limit, skip)

    def chosen_chats(self, limit: int = -1) -> list[Row]:
        return self._all("SELECT * FROM chats WHERE chosen ORDER BY last DESC LIMIT ?", limit)

    def choose(self, selection: Selection, how: How) -> int:
        """Returns how many matched."""
        if not (matching := [chat["number"] for chat in self.chats(selection)]):
            raise NotFound("No conversation matches that, so nothing was changed. List them to see what there is.")
        with self._open() as database, database:
            if how == "only":
                database.execute("UPDATE chats SET chosen = 0")
            query = "UPDATE chats SET chosen = ? WHERE number IN (SELECT value FROM json_each(?))"
            database.execute(query, (how != "without", json.dumps(matching)))
            _hand_over_openings(database)
        return len(matching)

    def keepsakes(self, kinds: Sequence[Kind] = tuple(Kind), only_chosen: bool = True) -> Iterator[Row]:
        """The newest first."""
        query = f"SELECT *, {_BELONGS} AS belongs FROM keepsakes WHERE kind IN (SELECT value FROM json_each(?))"
        with self._open() as database:
            ordered = f"{query} AND (belongs OR NOT ?) ORDER BY time DESC, number"
            yield from database.execute(ordered, (json.dumps(kinds), only_chosen))

    def choose_keepsakes(self, numbers: Sequence[int] | None, chosen: bool) -> None:
        """With no numbers, all of them."""
        query = "UPDATE keepsakes SET chosen = ? WHERE ? OR number IN (SELECT value FROM json_each(?))"
        with self._open() as database, database:
            changed = database.execute(query, (chosen, numbers is None, json.dumps(numbers or []))).rowcount
            if changed < len(set(numbers or ())):
                raise NotFound("There is no saved memory with that number, so nothing was changed.")

    def refused(self) -> list[str]:
        """The ids of the conversations and keepsakes that the Steward has left out."""
        query = "SELECT id FROM chats WHERE NOT chosen UNION SELECT digest FROM keepsakes WHERE NOT chosen"
        return [row[0] for row in self._all(query)]

    def refuse(self, ids: Sequence[str]) -> None:
        with self._open() as database, database:
            for table, column in (("chats", "id"), ("keepsakes", "digest")):
                database.execute(
                    f"UPDATE {table} SET chosen = 0 WHERE {column} IN (SELECT value FROM json_each(?))",
                    (json.dumps(ids),),
                )
            _hand_over_openings(database)

    def recent(self, most: int, tokens: int, chat_id: str = "") -> list[Row]:
        """The newest whole exchanges that fit, oldest first."""
        query = f"{_CHOSEN_MESSAGES} AND ? IN ('', chats.id) ORDER BY place DESC, chat DESC, messages.number DESC"
        kept: list[Row] = []
        whole = 0
        with self._open() as database:
            for row in database.execute(query, (chat_id,)):
                if len(kept) == most or (tokens := tokens - weight_of(row["text"], row["by_person"])) < 0:
                    break
                kept.append(row)
                whole = len(kept) if row["opens"] else whole
        return kept[: whole or len(kept)][::-1]

    def batches(self) -> Iterator[list[Row]]:
        """Every chosen message, oldest exchange first. No exchange is split between two batches."""
        batch: list[Row] = []
        with self._open() as database:
            for row in database.execute(f"{_CHOSEN_MESSAGES} ORDER BY place, chat, messages.number"):
                if len(batch) >= _BATCH and row["opens"]:
                    yield batch
                    batch = []
                batch.append(row)
        if batch:
            yield batch

    def sample(self, stretches: int, length: int) -> list[list[Row]]:
        """Short stretches of conversation, spread evenly from the first day to the last."""
        numbers = [row[0] for row in self._all(f"SELECT number FROM ({_CHOSEN_MESSAGES} AND opens ORDER BY place)")]
        count = min(stretches, len(numbers))
        starts = [numbers[-1 - back * (len(numbers) - 1) // max(1, count - 1)] for back in range(count)]
        query = "SELECT * FROM messages WHERE number >= ? ORDER BY number LIMIT ?"
        found = (groupby(self._all(query, start, length), lambda row: row["chat"]) for start in reversed(starts))
        return [list(next(stretch)[1]) for stretch in found]

    def picture_files(self) -> dict[str, str]:
        return {row["pointer"]: row["file"] for row in self._all("SELECT * FROM pictures")}

    def _all(self, query: str, *values: object) -> list[Row]:
        with self._open() as database:
            return database.execute(query, values).fetchall()

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        if not self._file.exists():
            raise NotFound("What was read of this export is gone. Begin again with the export.")
        with closing(sqlite3.connect(self._file, timeout=60, check_same_thread=False)) as database:
            database.row_factory = Row
            database.create_function("fold", 1, str.casefold, deterministic=True)
            yield database


def _hand_over_openings(database: sqlite3.Connection) -> None:
    """A message that a chat shares with its branches goes with the oldest of them that is chosen."""
    moves = """SELECT message, messages.chat, min(holders.chat) FROM holders
        JOIN chats ON chats.number = holders.chat JOIN messages ON messages.number = message
        WHERE chosen GROUP BY message HAVING messages.chat != min(holders.chat)"""
    for message, former, chat in database.execute(moves).fetchall():
        database.execute("UPDATE messages SET chat = ? WHERE number = ?", (chat, message))
        database.executemany("UPDATE chats SET messages = messages + ? WHERE number = ?", [(-1, former), (1, chat)])
