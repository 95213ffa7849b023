"""Paired accounts, and what has come and is to go. Both ends are stored, so a restart loses and repeats nothing."""

from datetime import datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column

from hearth.house.database import Table

WAY_IN = "telegram"


def _of_an_account() -> sa.ForeignKey:
    return sa.ForeignKey("telegram_accounts.id", ondelete="CASCADE")


class Account(Table, kw_only=True):
    __tablename__ = "telegram_accounts"

    id: Mapped[int] = mapped_column(sa.BigInteger, primary_key=True, autoincrement=False)
    """Telegram's number for the person, which is also that of their private chat."""
    name: Mapped[str]
    paired: Mapped[datetime]
    resident_id: Mapped[str | None] = mapped_column(sa.ForeignKey("residents.id", ondelete="SET NULL"))
    letters: Mapped[bool] = mapped_column(default=False)


class Received(Table, kw_only=True):
    __tablename__ = "telegram_received"

    account_id: Mapped[int] = mapped_column(_of_an_account(), primary_key=True)
    message_id: Mapped[int] = mapped_column(primary_key=True)
    time: Mapped[datetime]
    content: Mapped[dict[str, Any] | None]
    """None once it is answered. The row stays for as long as Telegram might send it again."""


class Outgoing(Table, kw_only=True):
    __tablename__ = "telegram_outgoing"
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: Mapped[int] = mapped_column(primary_key=True, init=False)
    account_id: Mapped[int] = mapped_column(_of_an_account())
    content: Mapped[dict[str, Any]]
    """`text` with its `entities`, or a `picture`, or words to say `aloud`."""
