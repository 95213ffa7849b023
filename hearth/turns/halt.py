"""The one switch that stops everything that residents do by themselves."""

from collections.abc import Callable
from dataclasses import dataclass, field

from hearth.house.changes import ChangeLog, read_back
from hearth.house.errors import Conflict
from hearth.house.settings import SettingsFile
from hearth.models.gateway import Permit

HALTED = "You stopped everything that runs by itself."


@dataclass
class Halt:
    settings: SettingsFile
    changes: ChangeLog
    listeners: list[Callable[[], object]] = field(default_factory=list)

    @property
    def is_on(self) -> bool:
        return self.settings.current.house.halted

    def switch(self, on: bool, by: str) -> str:
        self.settings.change("house", {"halted": on or None})
        read_back("The switch", on, self.is_on)
        for listener in self.listeners * on:
            listener()
        self.changes.note(by, "Stopped everything that runs by itself" if on else "Allowed time alone and Hands again")
        return "Everything is stopped, and stays so until you allow it again." if on else "They may run again."

    def require_off(self) -> None:
        if self.is_on:
            raise Conflict(f"{HALTED} Allow it again under At a glance, or with `hearth halt --off`.")

    def guard(self, permit: Permit) -> None:
        if permit.autonomous:
            self.require_off()
