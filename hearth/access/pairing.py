"""A code that works once, for a few minutes, and not after a few wrong guesses."""

import secrets
from dataclasses import dataclass
from datetime import datetime, timedelta

from hearth.house.clock import Clock
from hearth.house.errors import Refused

CODE_LASTS = timedelta(minutes=5)
_LETTERS, CODE_LENGTH, _GUESSES = "23456789ABCDEFGHJKMNPQRSTUVWXYZ", 8, 5


def as_code(typed: str) -> str:
    return "".join(filter(str.isalnum, typed.upper()))


@dataclass
class OneTimeCode:
    clock: Clock
    _code: str = ""
    _until: datetime | None = None
    _guesses: int = 0

    def issue(self) -> str:
        """It replaces any earlier one."""
        self._code = "".join(secrets.choice(_LETTERS) for _ in range(CODE_LENGTH))
        self._until, self._guesses = self.clock() + CODE_LASTS, 0
        return self._code

    def redeem(self, typed: str) -> None:
        if not self._until or self.clock() > self._until or self._guesses >= _GUESSES:
            raise Refused("That code has been used or has lapsed. Ask for a new one in the Well-Being Center.")
        if not secrets.compare_digest(as_code(typed).encode(errors="replace"), self._code.encode()):
            self._guesses += 1
            raise Refused("That is not the code.")
        self._until = None
