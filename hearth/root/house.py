"""The whole house: what every part must hear of, and the order of opening and closing."""

import asyncio
from contextlib import suppress
from datetime import datetime
from functools import partial
from pathlib import Path

from hearth.house.checks import Check, check_disk
from hearth.house.clock import Clock
from hearth.house.errors import DiskFull, Unavailable, explain
from hearth.house.paths import Home
from hearth.house.progress import Progress, Step
from hearth.house.pulse import Pulse, give_memory_back
from hearth.house.settings import SettingsFile
from hearth.residents.resident import Resident, Standing
from hearth.root.capabilities import Capabilities
from hearth.runtime.programs import RESTIC, ensure_installed
from hearth.turns.chores import Chore
from hearth.wellbeing.glance import Glances
from hearth.wellbeing.health import Health


class Hearth(Capabilities):
    def __init__(
        self, home: Home, settings: SettingsFile, cache: Path, sockets: Path, gateway_url: str, port: int, clock: Clock
    ) -> None:
        super().__init__(home, settings, cache, sockets, gateway_url, port, clock)
        self._sweeps = [
            Chore(step, self.roster, self.attention.is_wanted) for step in (self.gallery.prune, self.inbox.clear_away)
        ]
        self._chores = (*self.recall.chores, *self.upkeep.chores, *self._sweeps)
        self.glances = Glances(self.turns, self.seats, self.caps, self._last_backup, self._at_work)
        self.halt.listeners += [self.runs.stop_all, self.turns.stop_background, self.hands.stop_all]
        self.residents.after_change += [
            self._after_change,
            self.hands.follow_change,
            self.runs.follow_change,
            self.robots.follow_change,
        ]
        self.turns.after_turn.append(lambda turn: self._after_words(turn.resident_id))
        self.residents.after_removal += [
            self.runs.forget,
            self.robots.forget,
            self.hands.forget,
            self.studio.cancel,
            self._forget,
            self.post.forget,
            self.gallery.forget,
            self.gatherings.forget_empty,
        ]
        checks: list[Check] = [
            self.mind.check,
            self.models.check,
            self.repair.check,
            self.recall.check,
            self.upkeep.check,
            self.threshold.check,
            self.speaking.check,
            self.phone_line.check,
            self.backups.check,
            self.post.delivery.check,
            self.telegram.check,
            self.robot_line.check,
            self.hands.check,
            self.studio.makers.check,
            partial(check_disk, home.root),
        ]
        self.health = Health(self.residents, self.repair, checks, self.post.file_again)

    async def open(self, progress: Progress, pulse: Pulse) -> None:
        # These take their residents' locks before any turn can.
        returns = [asyncio.create_task(self.returning.finish(each)) for each in self.returning.unfinished()]
        self.turns.open()
        self.studio.open()
        for outcome in await asyncio.gather(*returns, return_exceptions=True):
            if isinstance(outcome, Exception):
                progress(Step(f"A return to a restore point could not be finished. {explain(outcome)}"))
        await self.hands.open()
        await self.phone_line.open()
        await self.copies.discard_all()
        for resident in self.roster.all(Standing.LIVING, Standing.RETIRED):
            await self._eraser.follow_through(resident)
        with suppress(Unavailable, DiskFull):  # so that no backup needs the network; failing that, the first does it
            await ensure_installed(RESTIC, self.backups.local.cache, progress)
        with suppress(Unavailable, DiskFull):  # search then goes by keywords, and `hearth check` says why
            await self.recall.embeddings.download(progress)
        for chore in self._chores:
            chore.start()
        self.threshold.take_up_crossings()
        try:
            await self.mind.open(progress)
        except (Unavailable, DiskFull) as error:
            if not self.roster.all():  # there is nobody to look after, and the terminal is the place to say why
                raise
            progress(Step(f"{error} The console is open, and the house keeps trying"))
        self.telegram.open()
        await self.robot_line.open()
        pulse.start(
            [
                self.turns.look,
                self.backup_schedule.look,
                self.post.delivery.look,
                self.calendar.look,
                self.sleeptime.look,
                self.robot_line.look,
                give_memory_back,
            ]
        )
        self.jobs.start("Checking the house", self._check_after_start)

    async def _check_after_start(self, _: Progress) -> str:
        await self.mind.keep_trying()
        await self.health.look(thoroughly=True)
        return "Checked."

    def _at_work(self) -> set[str]:
        return {*self.hands.running, *(each.resident_id for each in self.runs.at_work())}

    def _last_backup(self, resident: Resident) -> datetime | None:
        made = self.backups.copies["local"].backup.succeeded
        return made if made and made > resident.arrived else None

    async def stop_work(self) -> None:
        await asyncio.gather(self.telegram.close(), self.robot_line.close())
        await asyncio.gather(
            self.runs.tasks.close(),
            self.hands.close(),
            self.rounds.tasks.close(),
            self.studio.tasks.close(),
            self.push.tasks.close(),
        )
        await self.turns.close()
        await self.calls.close()
        await self.jobs.close()
        await asyncio.gather(*(chore.stop() for chore in self._chores))

    async def close(self) -> None:
        await self.seats.close()
        await self.tool_servers.close()
        await self._built_in.close()
        await self._connections.close()
        await self.mind.close()
        await self.recall.embeddings.embedder.aclose()
        self.recall.shelves.close()
        self.database.close()

    def _after_words(self, resident_id: str) -> None:
        self.recall.nudge(resident_id)
        self.upkeep.library.nudge(resident_id)

    def _after_change(self, resident: Resident) -> None:
        self.turns.wake(resident)
        self._after_words(resident.id)
        self.recall.nudge(resident.id, files=True)
        self.upkeep.pushing.nudge(resident.id)
        for sweep in self._sweeps:
            sweep.nudge(resident.id)

    async def _forget(self, resident: Resident) -> None:
        self.gateway.last_prompts.pop(resident.id, None)
        await self.copies.discard_those_of(resident)
        await self.tool_servers.forget(resident)
        await self.seats.vacate_all(resident.id)
        await self.upkeep.library.settle()
        await self.recall.forget(resident)
        await self.restore_points.remove_all(resident)
