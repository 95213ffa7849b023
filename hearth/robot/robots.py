"""The robots that have knocked, and whose each one is. One that is nobody's is not heard."""

import hashlib
import hmac
import re
from dataclasses import dataclass, field
from datetime import datetime

import anyio
import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column

from hearth.house.changes import read_back
from hearth.house.database import Table
from hearth.house.errors import Invalid, NotFound, Refused
from hearth.residents.operations import ResidentOperations
from hearth.residents.resident import Resident, Standing
from hearth.robot.body import Body

_MOST_WAITING = 8


class Robot(Table, kw_only=True):
    __tablename__ = "robots"

    id: Mapped[str] = mapped_column(primary_key=True)
    """Its network card's address."""
    client: Mapped[str]
    """A number that it made up for itself, and which a copy of its address would not have."""
    knocked: Mapped[datetime]
    resident_id: Mapped[str | None] = mapped_column(sa.ForeignKey("residents.id", ondelete="SET NULL"), default=None)


@dataclass
class Awake:
    resident_id: str
    scope: anyio.CancelScope = field(default_factory=anyio.CancelScope)
    body: Body | None = None


@dataclass
class Robots:
    residents: ResidentOperations
    awake: dict[str, Awake] = field(default_factory=dict)
    _embodied: set[str | None] | None = None

    def all(self) -> list[Robot]:
        with self.residents.database.read() as session:
            return list(session.scalars(sa.select(Robot).order_by(Robot.knocked)))

    def has_one(self, resident: Resident) -> bool:
        """Asked before every turn."""
        if self._embodied is None:
            self._embodied = {each.resident_id for each in self.all()}
        return resident.id in self._embodied

    def knock(self, device: str, client: str) -> str:
        """Returns its token, which is of no use until the Steward assigns it."""
        if len(key := _key(device)) != 12 or not 0 < len(client) <= 100:
            raise Invalid("A robot says who it is in the headers Device-Id and Client-Id.")
        robots, robot_id = self.all(), ":".join(re.findall("..", key))
        known = next((each for each in robots if each.id == robot_id), None)
        if known and known.client != client and known.resident_id:
            raise Refused("That is not the robot that the Steward approved. If it has been reset, revoke it first.")
        if not known or known.client != client:
            others_waiting = [each for each in robots if not each.resident_id and each is not known]
            with self.residents.database.write() as session:
                for oldest in others_waiting[: -(_MOST_WAITING - 1)]:
                    session.execute(sa.delete(Robot).filter_by(id=oldest.id))
                session.merge(Robot(id=robot_id, client=client, knocked=self.residents.clock()))
        return self._token(robot_id, client)

    def admit(self, token: str) -> tuple[Robot, Resident]:
        for robot in self.all():
            is_its = hmac.compare_digest(token.encode(errors="replace"), self._token(robot.id, robot.client).encode())
            resident = self.residents.roster.find(robot.resident_id) if is_its else None
            if resident and resident.standing is Standing.LIVING:
                return robot, resident
        raise Refused("This robot has not been assigned to anyone.")

    def assign(self, device: str, resident: Resident, by: str) -> None:
        robot = self._named(device)
        with self.residents.database.write() as session:
            session.execute(sa.update(Robot).filter_by(id=robot.id).values(resident_id=resident.id))
        read_back("The robot", resident.id, self._named(device).resident_id)
        self._changed(robot, by, f"Gave the robot {robot.id} to {resident.name}")

    def revoke(self, device: str, by: str) -> None:
        robot = self._named(device)
        with self.residents.database.write() as session:
            session.execute(sa.delete(Robot).filter_by(id=robot.id))
        self._changed(robot, by, f"Revoked the robot {robot.id}")

    def follow_change(self, resident: Resident) -> None:
        found = self.residents.roster.find(resident.id)
        for awake in self.awake.values():
            if awake.resident_id == resident.id and (not found or found.standing is not Standing.LIVING):
                awake.scope.cancel()

    async def forget(self, resident: Resident) -> None:
        self.follow_change(resident)

    def _changed(self, robot: Robot, by: str, what: str) -> None:
        self._embodied = None
        if awake := self.awake.get(robot.id):
            awake.scope.cancel()
        self.residents.changes.note(by, what)

    def _named(self, device: str) -> Robot:
        if robot := next((each for each in self.all() if _key(each.id) == _key(device)), None):
            return robot
        raise NotFound(f"No robot called {device!r} has knocked. See `hearth robot list`.")

    def _token(self, robot_id: str, client: str) -> str:
        secret = self.residents.secrets.current.robot.secret.encode()
        return hmac.new(secret, f"{robot_id} {client}".encode(errors="replace"), hashlib.sha256).hexdigest()


def _key(device: str) -> str:
    return re.sub("[^0-9a-f]", "", device.lower())
