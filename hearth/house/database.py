"""The home's SQLite database. Each package declares its own tables on `Table`."""

import json
import sqlite3
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.script import ScriptDirectory
from alembic.util import CommandError
from sqlalchemy.orm import DeclarativeBase, Mapped, MappedAsDataclass, Session, mapped_column

from hearth.house.errors import Invalid
from hearth.house.text import name_key, strings_in

_PRAGMAS = ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON", "busy_timeout=30000")


class Moment(sa.TypeDecorator[datetime]):
    """An aware time, stored in UTC."""

    impl = sa.DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class Table(MappedAsDataclass, DeclarativeBase, kw_only=True):
    type_annotation_map = {  # noqa: RUF012 - SQLAlchemy reads this from the class
        datetime: Moment,
        dict[str, Any]: sa.JSON(none_as_null=True),
        list[str]: sa.JSON(none_as_null=True),
        StrEnum: sa.Enum(StrEnum, length=32, values_callable=lambda members: [each.value for each in members]),
    }


class Identity(Table, kw_only=True):
    """One row, which tells this home's agents from another's in a shared Letta."""

    __tablename__ = "identity"
    id: Mapped[str] = mapped_column(primary_key=True)


def new_id() -> str:
    return uuid.uuid4().hex


def among(column: Any, values: Iterable[int] | Iterable[str]) -> sa.ColumnElement[bool]:
    """Like `in_`, with no limit on how many."""
    listed = sa.func.json_each(json.dumps(list(values))).table_valued("value")
    return sa.and_(column.in_(sa.select(listed.c.value)))


class Database:
    def __init__(self, path: Path) -> None:
        # Parameters are hidden so that an error never copies a conversation into the log.
        self.engine = sa.create_engine(sa.URL.create("sqlite", database=str(path)), hide_parameters=True)
        sa.event.listen(self.engine, "connect", _prepare)
        try:
            self._migrate(path)
        except Invalid:
            self.close()
            raise
        with self.write() as session:
            identity = session.scalar(sa.select(Identity)) or Identity(id=new_id())
            session.add(identity)
        self.house_id = identity.id

    def read(self) -> Session:
        return Session(self.engine, expire_on_commit=False)

    def rows(self, query: sa.Executable) -> Sequence[sa.Row[*tuple[Any, ...]]]:
        """Without a session's cost, for reading in bulk."""
        with self.engine.connect() as connection:
            return connection.execute(query).all()

    @contextmanager
    def write(self) -> Iterator[Session]:
        """One transaction, on the disk when the block ends. Never await inside it: it holds the write lock."""
        with self.read() as session, session.begin():
            session.connection().exec_driver_sql("BEGIN IMMEDIATE")
            yield session

    def scrub(self) -> None:
        """Empty the write-ahead log, which still holds copies of deleted rows."""
        with self.engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        self.engine.dispose()

    def _migrate(self, path: Path) -> None:
        config = _migrations()
        try:
            with self.write() as session:
                config.attributes["connection"] = session.connection()
                command.upgrade(config, "head")
        except CommandError:
            raise Invalid(f"{path} was written by a newer Hearth. Upgrade this one; nothing was changed.") from None
        except sa.exc.DatabaseError as error:
            if getattr(error.orig, "sqlite_errorcode", None) in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT):
                raise Invalid(f"{path} is damaged ({error.orig}). Put back a copy; nothing was changed.") from None
            raise


def revisions() -> list[str]:
    """The shapes of the database that this version knows, the newest first."""
    return [script.revision for script in ScriptDirectory.from_config(_migrations()).walk_revisions()]


def needs_migrating(path: Path) -> bool:
    # One that is new, or cannot be read, has nothing to migrate.
    with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(f"{path.as_uri()}?mode=rw", uri=True)) as database:
        return any(each in revisions()[1:] for (each,) in database.execute("SELECT version_num FROM alembic_version"))
    return False


def _migrations() -> Config:
    config = Config()
    config.set_main_option("script_location", "hearth.house:migrations")
    return config


def _prepare(connection: sqlite3.Connection, _: object) -> None:
    connection.isolation_level = None  # `write` begins transactions itself
    for function in (name_key, strings_in):
        connection.create_function(function.__name__, 1, function, deterministic=True)
    for pragma in _PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
