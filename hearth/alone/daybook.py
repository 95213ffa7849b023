"""The daybook: a file in Memory for each day."""

from dataclasses import dataclass
from datetime import date, datetime, time

from hearth.alone.run import Kind, Run
from hearth.house.clock import day_in_words
from hearth.house.errors import Invalid
from hearth.memory.documents import LARGEST_FILE, Document, decode, parse
from hearth.memory.memory import DAYBOOK
from hearth.residents.operations import ResidentOperations
from hearth.residents.resident import Resident
from hearth.rooms.rooms import Rooms

DAY_KEY = "day:"


@dataclass
class Daybook:
    residents: ResidentOperations
    rooms: Rooms

    def path(self, run: Run) -> str:
        return f"memory/{DAYBOOK}/{self._day(run)}.md"

    async def write(self, resident: Resident, run: Run, text: str) -> None:
        """The caller holds their lock."""
        if not text.strip():
            raise Invalid("The entry is empty.")
        files, path = self.rooms.roster.files(resident), self.path(run)
        now = self.residents.clock().astimezone(self.residents.settings.current.steward.zone)
        title = f"Daybook, {day_in_words(datetime.combine(self._day(run), time()))}"
        blank = Document({"description": title, "date": now.isoformat(timespec="seconds")}, "").as_file()
        page = decode(files.read(path, LARGEST_FILE), path) if files.find(path) else blank
        page = f"{page.rstrip()}\n\n### {now:%H:%M}\n\n{text.strip()}\n"
        await self.rooms.write(resident, path, page.encode(errors="replace"), resident.name)

    async def close(self, run: Run) -> None:
        """A day on which they wrote nothing gets their last words."""
        async with self.rooms.roster.lock(run.resident_id):
            resident = self.rooms.roster.get(run.resident_id)
            if not self.rooms.roster.files(resident).find(self.path(run)):
                await self.write(resident, run, run.account)

    def pages(self, resident: Resident, limit: int, skip: int) -> list[tuple[str, Document]]:
        """The newest first."""
        files, folder = self.rooms.roster.files(resident), f"memory/{DAYBOOK}"
        if not files.find(folder):
            return []
        names = [name for name, is_folder in files.names(folder) if name.endswith(".md") and not is_folder]
        paths = [f"{folder}/{name}" for name in names[::-1][skip:][:limit]]
        return [(path, parse(decode(files.read(path, LARGEST_FILE), path, dropping_nul=True))) for path in paths]

    def _day(self, run: Run) -> date:
        if run.kind is Kind.DAY and run.key:
            return date.fromisoformat(run.key.removeprefix(DAY_KEY))
        return self.residents.clock().astimezone(self.residents.settings.current.steward.zone).date()
