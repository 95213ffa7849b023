"""Connecting a bot, pairing accounts, and listening by long polling, so that nothing is opened to the internet."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from importlib import import_module
from typing import TYPE_CHECKING

import sqlalchemy as sa
from pydantic import BaseModel, ConfigDict, Field

from hearth.access.pairing import CODE_LENGTH, OneTimeCode, as_code
from hearth.house.changes import read_back
from hearth.house.checks import Finding
from hearth.house.errors import HearthError, Invalid, NotFound, Refused, Unavailable, explain
from hearth.house.settings import TELEGRAM_URL
from hearth.house.tasks import Tasks
from hearth.house.text import brief, name_key
from hearth.models.providers import require_safe_for_key
from hearth.residents.resident import Resident
from hearth.telegram.answering import Answering
from hearth.telegram.failures import TryLater
from hearth.telegram.tables import Account, Received

if TYPE_CHECKING:
    from hearth.telegram.bot import Bot, Heard


_REMEMBERED_FOR = timedelta(days=3)


class NewBot(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    token: str = Field(repr=False)
    url: str = TELEGRAM_URL
    """Another, for a Bot API server of one's own."""


class AccountChange(BaseModel):
    model_config = ConfigDict(extra="forbid")

    account: str
    resident: str | None = None
    letters: bool | None = None


@dataclass
class TelegramLine:
    answering: Answering
    _tasks: Tasks = field(default_factory=Tasks)
    _bot: "Bot | None" = None
    _invited_for: str | None = None
    _trouble: HearthError | None = None

    def __post_init__(self) -> None:
        self._residents = self.answering.gallery.residents
        self._database, self._code = self._residents.database, OneTimeCode(self._residents.clock)

    @property
    def username(self) -> str | None:
        return self._residents.settings.current.telegram.bot

    def accounts(self) -> list[Account]:
        with self._database.read() as session:
            return list(session.scalars(sa.select(Account).order_by(Account.paired)))

    def open(self) -> None:
        if self.username and self._residents.secrets.current.telegram.token:
            self._tasks.start("listening", self._listen())

    async def close(self) -> None:
        await self._tasks.close()
        if self._bot:
            await self._bot.close()
        self._tasks, self._bot, self._trouble = Tasks(), None, None

    async def connect(self, new: NewBot, by: str) -> str:
        if not re.fullmatch(r"\d+:[\w-]+", new.token):
            raise Invalid("That is not a bot’s token. @BotFather gives one: a number, a colon, and a run of letters.")
        url = new.url.rstrip("/")
        require_safe_for_key(url, new.token)
        bot = await _make_bot(new.token, url)
        try:
            username = await bot.username()
        finally:
            await bot.close()
        await self._set_bot(new.token, username, url)
        self._residents.changes.note(by, f"Connected the Telegram bot @{username}")
        self.open()
        return f"@{username} is connected. It hears nobody until you pair an account."

    async def disconnect(self, by: str) -> None:
        await self._set_bot(None, None, TELEGRAM_URL)
        self._residents.changes.note(by, "Switched Telegram off")

    def invite(self, resident: Resident) -> tuple[str, str]:
        """A code, and the link that sends it."""
        if not self.username:
            raise Invalid("Connect a bot first, with `hearth telegram connect`.")
        code, self._invited_for = self._code.issue(), resident.id
        return code, f"https://t.me/{self.username}?start={code}"

    def change(self, change: AccountChange, by: str) -> None:
        account, roster = self._account(change.account), self._residents.roster
        if change.resident:
            account.resident_id = roster.named(change.resident, roster.all()).id
        if change.letters is not None:
            account.letters = change.letters
        with self._database.write() as session:
            session.merge(account)
        read_back("The account", account, self._account(change.account))
        self._residents.changes.note(
            by, f"Changed the Telegram account of {account.name}", after=change.model_dump(exclude_none=True)
        )

    def unpair(self, typed: str, by: str) -> None:
        account = self._account(typed)
        self._tasks.cancel(account.id)
        with self._database.write() as session:
            session.execute(sa.delete(Account).filter_by(id=account.id))
        self._residents.changes.note(by, f"Unpaired the Telegram account of {account.name}")

    async def check(self) -> list[Finding]:
        if not self.username:
            return []
        if self._trouble:
            return [Finding("Telegram", False, str(self._trouble), "The house keeps trying.")]
        return [Finding("Telegram", True, f"@{self.username} is listening.")]

    async def _set_bot(self, token: str | None, username: str | None, url: str) -> None:
        """Accounts were paired with one bot, and another must not inherit them."""
        await self.close()
        if username != self.username:
            with self._database.write() as session:
                session.execute(sa.delete(Account))
        self._residents.secrets.change("telegram", {"token": token})
        self._residents.settings.change("telegram", {"bot": username, "url": None if url == TELEGRAM_URL else url})

    def _account(self, typed: str) -> Account:
        found = [each for each in self.accounts() if name_key(typed) in (str(each.id), name_key(each.name))]
        if len(found) != 1:
            raise NotFound(f"No one paired account is called {typed!r}. Give a number from `hearth telegram list`.")
        return found[0]

    async def _listen(self) -> None:
        offset = None
        while True:
            try:
                if not self._bot:
                    self._bot = await _make_bot(
                        self._residents.secrets.current.telegram.token, self._residents.settings.current.telegram.url
                    )
                self._tasks.start("sending", self.answering.outbox.send_all(self._bot))
                for account in self.accounts():
                    self._tasks.start(account.id, self.answering.answer_all(self._bot, account.id))
                heard, after = await self._bot.poll(offset)
                self._store(heard)
                offset, self._trouble = after, None
            except Exception as error:  # noqa: BLE001 - the edge of a job; `hearth check` reports it
                self._trouble = explain(error)
                await asyncio.sleep(error.seconds if isinstance(error, TryLater) else 10)

    def _store(self, messages: Sequence["Heard"]) -> None:
        """A stranger gets no answer, and nothing of theirs is kept."""
        now = self._residents.clock()
        for heard in messages:
            content = heard.content
            known = any(each.id == heard.account_id for each in self.accounts())
            if (not known or content["text"].startswith("/start ")) and self._pair(heard):
                content = {"text": "/start"}
            elif not known:
                continue
            with self._database.write() as session:
                session.execute(
                    sa.delete(Received).where(Received.content.is_(None), Received.time < now - _REMEMBERED_FOR)
                )
                if not session.get(Received, (heard.account_id, heard.message_id)):
                    session.add(
                        Received(account_id=heard.account_id, message_id=heard.message_id, time=now, content=content)
                    )

    def _pair(self, heard: "Heard") -> bool:
        if len(code := as_code(heard.content["text"].removeprefix("/start"))) != CODE_LENGTH:
            return False
        try:
            self._code.redeem(code)
        except Refused:
            return False
        resident, name = self._residents.roster.find(self._invited_for), brief(heard.name, 60)
        with self._database.write() as session:
            new = Account(id=heard.account_id, name=name, paired=self._residents.clock(), resident_id=None)
            account = session.get(Account, heard.account_id) or session.merge(new)
            account.resident_id = resident.id if resident else None
        self._residents.changes.note("The Steward", f"Paired the Telegram account of {name}")
        return True


async def _make_bot(token: str, url: str) -> "Bot":
    """aiogram takes seconds and much memory to load, so only a house that uses it does."""
    try:
        module = await asyncio.to_thread(import_module, "hearth.telegram.bot")
    except ModuleNotFoundError:
        raise Unavailable("Telegram needs aiogram, which does not run on Python 3.15 yet. Use 3.11 to 3.14.") from None
    bot: Bot = module.Bot(token, url)
    return bot
