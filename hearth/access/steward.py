"""The settings that the Steward changes from the console: who they are, and where the house answers."""

import re
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from hearth.access.keys import Keys
from hearth.house.changes import ChangeLog, read_back
from hearth.house.errors import Conflict, Invalid
from hearth.house.settings import SettingsFile, known_zone
from hearth.house.text import tidy_name

_HOST = re.compile(r"(?:https?://)?([a-z0-9.-]+|\[?[0-9a-f:]+\]?)(?::\d+)?/?")
_TABLES = {"steward": ("name", "time_zone", "currency"), "house": ("port", "hosts")}


class Preferences(BaseModel):
    """Only the fields that are given change."""

    model_config = ConfigDict(extra="forbid")
    name: str | None = None
    time_zone: str | None = None
    currency: str | None = Field(None, max_length=8)
    port: int | None = Field(None, ge=1, le=65535)
    hosts: str | None = None
    """Separated by spaces or commas."""

    def checked(self) -> dict[str, Any]:
        values = self.model_dump(exclude_none=True)
        if self.name is not None:
            values["name"] = tidy_name(self.name, "The Steward")
        if self.hosts is not None:
            values["hosts"] = tuple(map(_host, self.hosts.lower().replace(",", " ").split()))
        try:
            return values | ({} if self.time_zone is None else {"time_zone": known_zone(self.time_zone)})
        except ValueError as error:
            raise Invalid(f"{error}.") from None


def preferences_of(settings: SettingsFile) -> dict[str, Any]:
    return {name: getattr(getattr(settings.current, table), name) for table, names in _TABLES.items() for name in names}


def set_preferences(settings: SettingsFile, keys: Keys, changes: ChangeLog, given: Preferences, by: str) -> None:
    before, values = preferences_of(settings), given.checked()
    if "name" in values and keys.is_a_visitor(values["name"]):
        raise Conflict(f"A visitor is called {values['name']}, and could be taken for you. Choose another name.")
    for table, names in _TABLES.items():
        settings.change(table, {name: value for name, value in values.items() if name in names})
    read_back("The settings", before | values, preferences_of(settings))
    if before != before | values:
        changes.note(by, "Changed the house’s settings", None, before, before | values)


def _host(typed: str) -> str:
    if not (found := _HOST.fullmatch(typed)):
        raise Invalid(f"{typed!r} is not a host name. Give one such as hearth.example.net.")
    return found[1].strip("[]")
