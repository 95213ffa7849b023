"""When backups and drills happen. What is due is worked out from the ledger, so sleep or a restart loses no run."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Literal
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict, Field

from hearth.backup.backups import Backups
from hearth.backup.ledger import Attempts, Copy
from hearth.house.jobs import Jobs

_RETRY, _DRILL_EVERY = timedelta(hours=1), timedelta(days=6, hours=20)
Work = Literal["backup", "off-site", "drill"]


class Timing(BaseModel):
    model_config = ConfigDict(extra="forbid")
    nightly: bool | None = None
    hour: int | None = Field(None, ge=0, le=23)


def what_is_due(copies: Mapping[str, Copy], now: datetime, hour: int, zone: ZoneInfo) -> Work | None:
    local, off_site = copies["local"], copies.get("off-site")
    night = now.astimezone(zone).replace(hour=hour, minute=0, second=0, microsecond=0, fold=0)
    last_night = night if night.timestamp() <= now.timestamp() else night - timedelta(days=1)

    def rested(attempts: Attempts, pause: timedelta = _RETRY) -> bool:
        return not attempts.tried or not timedelta() <= now - attempts.tried < pause  # or the clock was put back

    if local.backup.trouble:
        return "backup" if rested(local.backup) else None
    if not last_night <= (local.backup.succeeded or local.since) <= now:
        return "backup"
    if off_site and off_site.snapshot != local.snapshot and (not off_site.backup.trouble or rested(off_site.backup)):
        return "off-site"
    for copy in copies.values():
        # The first drill waits for a night, so as not to follow at once a backup that was made by hand.
        waited = copy.since < last_night
        if copy.snapshot and waited and rested(copy.drill, timedelta(hours=20) if copy.drill.trouble else _DRILL_EVERY):
            return "drill"
    return None


class Schedule:
    def __init__(self, backups: Backups, jobs: Jobs) -> None:
        self._backups, self._jobs = backups, jobs

    def change(self, timing: Timing, by: str) -> str:
        settings, wanted = self._backups.local.settings, timing.model_dump(exclude_none=True)
        if before := settings.current.backups.model_dump(include=set(wanted)):
            settings.change("backups", wanted)
            self._backups.off_site.changes.note(by, "Changed when backups are made", None, before, wanted)
        now = settings.current.backups
        return (
            f"Backups are made every day at {now.hour:02}:00." if now.nightly else "Backups are made only when you ask."
        )

    async def look(self) -> None:
        backups, settings = self._backups, self._backups.local.settings.current
        if backups.busy or not settings.backups.nightly:
            return
        match what_is_due(backups.copies, backups.local.clock(), settings.backups.hour, settings.steward.zone):
            case "backup":
                self._jobs.start("Backing up", backups.run)
            case "off-site":
                self._jobs.start("Copying the backup off-site", backups.catch_up_off_site)
            case "drill":
                self._jobs.start("Proving the backups", backups.drill)
