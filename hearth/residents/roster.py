"""Finding residents, their rooms and their locks."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

import anyio
import sqlalchemy as sa

from hearth.house.confined import Confined
from hearth.house.database import Database
from hearth.house.errors import Conflict, NotFound
from hearth.house.paths import Home
from hearth.house.text import name_key
from hearth.memory.memory import Memory
from hearth.residents.resident import Resident, Standing

_PATIENCE, _GRACE = 10.0, 1.5


class Roster:
    def __init__(self, database: Database, home: Home) -> None:
        self._database = database
        self._home = home
        self._locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._memories: dict[str, Memory] = {}
        self._background: dict[str, tuple[anyio.CancelScope, float]] = {}

    def all(self, *standings: Standing) -> list[Resident]:
        """Those who live here, unless other standings are given."""
        query = sa.select(Resident).where(Resident.standing.in_(standings or [Standing.LIVING]))
        with self._database.read() as session:
            return list(session.scalars(query.order_by(Resident.arrived)))

    def find(self, resident_id: str | None) -> Resident | None:
        with self._database.read() as session:
            return session.get(Resident, resident_id) if resident_id else None

    def called(self, name: str) -> Resident | None:
        """Whoever has the name, at home or not."""
        everyone = self.all(Standing.LIVING, Standing.RETIRED, Standing.ARRIVING)
        return next((each for each in everyone if name_key(each.name) == name_key(name)), None)

    def get(self, resident_id: str) -> Resident:
        if resident := self.find(resident_id):
            return resident
        raise NotFound("That resident does not live here.")

    def named(self, name: str, among: list[Resident] | None = None) -> Resident:
        residents = self.all(Standing.LIVING, Standing.RETIRED, Standing.TEST_COPY) if among is None else among
        for resident in residents:
            if name_key(resident.handle) == name_key(name):
                return resident
        names = ", ".join(resident.name for resident in residents if resident.standing is Standing.LIVING)
        known = f"The residents are {names}." if names else "Add one with `hearth resident add`."
        raise NotFound(f"Nobody called {name!r} lives here. {known}")

    def rooms(self, resident: Resident) -> Path:
        return self._home.rooms / resident.folder

    def files(self, resident: Resident) -> Confined:
        return Confined(self.rooms(resident))

    def memory(self, resident: Resident) -> Memory:
        if resident.folder not in self._memories:
            self._memories[resident.folder] = Memory(self.rooms(resident) / "memory")
        return self._memories[resident.folder]

    def forget(self, resident: Resident) -> None:
        self._memories.pop(resident.folder, None)

    def lock(self, resident_id: str) -> asyncio.Lock:
        """The resident's one lock. A turn holds it throughout, and its tools act under it."""
        return self._locks[resident_id]

    @contextmanager
    def in_the_background(self, resident_id: str, grace: float = _GRACE) -> Iterator[anyio.CancelScope]:
        """Work under the lock that is broken off when someone else has waited a moment for it."""
        with anyio.CancelScope() as scope:
            self._background[resident_id] = (scope, grace)
            try:
                yield scope
            finally:
                del self._background[resident_id]

    def ask_to_yield(self, resident_id: str, grace: float = _GRACE) -> None:
        if resident_id in self._background:
            scope, its_grace = self._background[resident_id]
            scope.deadline = min(scope.deadline, anyio.current_time() + min(grace, its_grace))

    @asynccontextmanager
    async def changing(self, resident: Resident, interrupting: bool = True) -> AsyncIterator[Resident]:
        """Wait a little for a reply to end, then hold the lock. Yields the resident as they are by then.

        Background work is broken off, if `interrupting`.
        """
        lock = self.lock(resident.id)
        if interrupting:
            self.ask_to_yield(resident.id)
        try:
            async with asyncio.timeout(_PATIENCE):
                await lock.acquire()
        except TimeoutError:
            raise Conflict(f"{resident.name} is replying, so nothing was changed. Wait, or stop the reply.") from None
        try:
            yield self.get(resident.id)
        finally:
            lock.release()
