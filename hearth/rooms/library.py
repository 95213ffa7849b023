"""The record as dated files in Memory, which the resident can read. It is derived: delete it, and it comes back."""

import json
import shutil
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

from hearth.house.changes import digest_of, read_back
from hearth.house.clock import day_in_words, midnight
from hearth.house.settings import SettingsFile
from hearth.memory.memory import LIBRARY
from hearth.record.archive import Row
from hearth.record.record import Record
from hearth.record.tables import DIALOGUE, ConversationKind, Speaker
from hearth.residents.resident import Resident
from hearth.residents.roster import Roster
from hearth.rooms.entries import markdown_entry

_MESSAGES_A_STEP = 1000
_SHELVED = (*DIALOGUE, Speaker.SUMMARY)


class Library:
    def __init__(self, roster: Roster, record: Record, settings: SettingsFile) -> None:
        self._roster, self._record, self._settings = roster, record, settings

    def catch_up(self, resident: Resident) -> bool:
        """Rewrites the days on which the next messages fall. Returns whether there are more."""
        zone, folder = self._settings.current.steward.zone, self._roster.memory(resident).folder / LIBRARY
        bookmark, written = folder / ".bookmark", 0
        with suppress(OSError, ValueError, LookupError, TypeError):
            written = int(json.loads(bookmark.read_text())[str(zone)])
        rows, cursor = self._record.archive.settled_after(resident.id, written, _MESSAGES_A_STEP)
        if cursor == written:
            return False
        if not written:  # for the first time, or the days have shifted with the time zone
            shutil.rmtree(folder, ignore_errors=True)
        touched = list(rows)
        for thread, exchange in {(row.conversation_id, row.exchange) for row in rows if row.exchange <= written}:
            touched += self._record.archive.of_exchange(thread, exchange)
        more, last = len(rows) == _MESSAGES_A_STEP, _days(rows[-1:], zone)
        for conversation_id, day in sorted(_days(touched, zone)):
            # A long day is written once, when its last message comes up.
            if not (
                more
                and (conversation_id, day) in last
                and self._record.archive.goes_on(conversation_id, *_span(day, zone), cursor)
            ):
                self.write_day(resident, conversation_id, day)
        folder.mkdir(exist_ok=True)
        bookmark.write_text(json.dumps({str(zone): cursor}))
        return more

    def write_day(self, resident: Resident, conversation_id: str, day: date) -> None:
        (path, content, _), files = self._day(conversation_id, day), self._roster.memory(resident).files
        if content:
            files.write(path, content.encode(), durable=False)
        elif files.find(path):
            files.delete(path)

    def read_back(self, resident: Resident, after: int) -> tuple[int, str]:
        """Compare the files with the record, for every day that has a message later than `after`.

        Returns how many such messages they hold, and the hash of the files.
        """
        zone, files = self._settings.current.steward.zone, self._roster.memory(resident).files
        days = {day for rows in self._record.archive.everything(resident.id, after) for day in _days(rows, zone)}
        count, digests = 0, []
        for path, content, shelved in (self._day(*day) for day in sorted(days)):
            found = (
                files.read(path, 2 * len(content.encode()) + 10**6).decode(errors="replace") if files.find(path) else ""
            )
            digests.append(digest_of([found]))
            read_back(f"{path} in Memory", digest_of([content]), digests[-1])
            count += sum(row.id > after and row.speaker in DIALOGUE for row in shelved)
        return count, digest_of(digests)

    def _day(self, conversation_id: str, day: date) -> tuple[str, str, list[Row]]:
        zone, conversation = self._settings.current.steward.zone, self._record.conversations.get(conversation_id)
        start, end = _span(day, zone)
        rows = self._record.archive.between(conversation.id, start, end)
        shelved = [row for row in rows if row.speaker in _SHELVED and not row.replaced and not row.forgotten]
        ending = "" if conversation.kind is ConversationKind.MAIN else f"-{conversation.kind}-{conversation.id[:8]}"
        entries = "".join(markdown_entry(row, zone) for row in shelved)
        content = entries and f"# {day_in_words(start)}: {conversation.title}\n\n{entries}"
        return f"{LIBRARY}/{day:%Y/%m}/{day}{ending}.md", content, shelved


def _days(rows: Iterable[Row], zone: ZoneInfo) -> set[tuple[str, date]]:
    return {(row.conversation_id, row.time.astimezone(zone).date()) for row in rows}


def _span(day: date, zone: ZoneInfo) -> tuple[datetime, datetime]:
    return midnight(day, zone), midnight(day + timedelta(days=1), zone)
