"""Answering what a paired account has sent, one message after another."""

import asyncio
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from hearth.house.errors import HearthError, Invalid, NotFound, explain
from hearth.pictures.gallery import Gallery
from hearth.record.tables import Speaker, Turn
from hearth.residents.resident import Resident, Standing
from hearth.telegram.failures import TryLater
from hearth.telegram.outbox import Outbox, as_messages
from hearth.telegram.tables import WAY_IN, Account, Received
from hearth.turns.sights import MOST_SHOWN
from hearth.turns.turns import Incoming, Turns
from hearth.voice.hearing import Hearing

if TYPE_CHECKING:
    from hearth.telegram.bot import Bot

_TYPING_LASTS, _DOWNLOAD_TRIES, _AN_ALBUM_ARRIVES = 4.5, 5, 1.5
_COMMAND = re.compile(r"/([a-z]+)(?:@\w+)?(?:\s+(.*))?", re.IGNORECASE | re.DOTALL)
_COMMANDS = ("start", "help", "talk", "again")
_HELP = "Send text, a photo or a voice note.\n/talk NAME chooses whom you talk with.\n/again asks for another reply."
Contents = list[dict[str, Any]]


@dataclass
class Answering:
    turns: Turns
    hearing: Hearing
    gallery: Gallery
    outbox: Outbox

    def __post_init__(self) -> None:
        self._residents = self.gallery.residents

    async def answer_all(self, bot: "Bot", account_id: int) -> None:
        waiting = (
            sa.select(Received)
            .filter_by(account_id=account_id)
            .where(Received.content.is_not(None))
            .order_by(Received.message_id)
        )
        while True:
            with self._residents.database.read() as session:
                received, account = session.scalar(waiting.limit(1)), session.get(Account, account_id)
            if not received or not account:
                return
            typing = asyncio.create_task(_keep_typing(bot, account_id))
            together = [received]
            try:
                together = await self._with_its_album(received)
                contents = await self._answer(bot, account, together)
            except Exception as error:  # noqa: BLE001 - the edge of a turn
                contents = [{"text": str(explain(error))}]
            finally:
                typing.cancel()
            with self._residents.database.write() as session:
                session.execute(
                    sa.update(Received)
                    .filter_by(account_id=account_id)
                    .where(Received.message_id.in_([each.message_id for each in together]))
                    .values(content=None)
                )
                self.outbox.put(session, account_id, *contents)

    async def _with_its_album(self, first: Received) -> list[Received]:
        """Telegram sends each photo of an album as a message of its own."""
        if not (album := (first.content or {}).get("album")):
            return [first]
        await asyncio.sleep(_AN_ALBUM_ARRIVES)
        query = (
            sa.select(Received)
            .filter_by(account_id=first.account_id)
            .where(Received.content["album"].as_string() == album)
        )
        with self._residents.database.read() as session:
            return list(session.scalars(query.order_by(Received.message_id).limit(MOST_SHOWN)))

    async def _answer(self, bot: "Bot", account: Account, together: list[Received]) -> Contents:
        parts = [each.content or {} for each in together]
        typed = _COMMAND.fullmatch(parts[0]["text"].strip())
        command, rest = (typed[1].casefold(), typed[2]) if typed else (None, None)
        if rest and command not in _COMMANDS:  # such as "/me waves"
            command = None
        if command == "talk" and rest:
            account.resident_id = self.turns.roster.named(rest, self.turns.roster.all()).id
            with self._residents.database.write() as session:
                session.execute(sa.update(Account).filter_by(id=account.id).values(resident_id=account.resident_id))
        if command not in (None, "again"):
            return [{"text": f"You are talking with {self._resident(account).name}.\n\n{_HELP}"}]
        resident = self._resident(account)
        request_id = f"{WAY_IN}:{bot.id}:{account.id}:{together[0].message_id}"
        # It may have gone to whomever the account was talking with before.
        taken = (self.turns.queue.by_request(each.id, request_id) for each in self.turns.roster.all(*Standing))
        turn = next(filter(None, taken), None) or await self._take(bot, resident, parts, request_id, bool(command))
        return await self._outcome(turn, aloud="voice" in parts[0])

    async def _outcome(self, turn: Turn, aloud: bool) -> Contents:
        ended = await self.turns.outcome(turn)
        contents = as_messages(ended.reply)
        exchange = self.turns.record.exchange(turn.conversation_id, turn.exchange)
        said = exchange.messages if exchange else []
        notices = " ".join(each.text for each in said if each.speaker is Speaker.NOTICE and each.turn_id == turn.id)
        if ended.problem:
            contents.append({"text": f"{notices or ended.problem} /again"})
        elif notices:
            contents.append({"text": notices})
        if aloud and ended.reply:
            contents.append({"aloud": ended.reply, "resident": turn.resident_id})
        return contents

    async def _take(self, bot: "Bot", resident: Resident, parts: Contents, request_id: str, again: bool) -> Turn:
        main = self.turns.record.conversations.main(resident.id).id
        author = self._residents.settings.current.steward.name
        if again:
            if not (last := self.turns.record.last_said(main)):
                raise Invalid("Nothing has been said yet.")
            return self.turns.take(resident, main, Incoming(None, author, WAY_IN, request_id), last.exchange)
        text = "\n".join(filter(None, (part["text"] for part in parts)))
        pictures = [
            await self.gallery.keep(resident, await _fetch(bot, part["picture"])) for part in parts if "picture" in part
        ]
        for content in (part for part in parts if "voice" in part):
            if not (words := (await self.hearing.transcribe(await _fetch(bot, content["voice"])))["text"].strip()):
                raise Invalid("No words could be heard in that, so it was not passed on.")
            text = f"{text}\n{words}".strip()
        if not text and not pictures:
            raise Invalid("Only text, photos and voice notes can be passed on.")
        if parts[0]["forwarded"]:
            text = f"(Forwarded from someone else.)\n{text}"
        if parts[0]["quoted"]:
            text = f"> {parts[0]['quoted']}\n\n{text}"
        return self.turns.take(resident, main, Incoming(text, author, WAY_IN, request_id, attachments=pictures))

    def _resident(self, account: Account) -> Resident:
        if not (resident := self.turns.roster.find(account.resident_id)) or resident.standing is not Standing.LIVING:
            choices = ", ".join(f"/talk {each.name}" for each in self.turns.roster.all())
            raise NotFound(f"Choose whom to talk with: {choices or 'nobody lives here'}.")
        return resident


async def _fetch(bot: "Bot", file: dict[str, Any]) -> bytes:
    for _ in range(_DOWNLOAD_TRIES - 1):
        try:
            return await bot.download(file)
        except TryLater as error:
            await asyncio.sleep(min(error.seconds, 30))
    return await bot.download(file)


async def _keep_typing(bot: "Bot", chat: int) -> None:
    await asyncio.sleep(0.3)
    with suppress(HearthError):
        while True:
            await bot.show_typing(chat)
            await asyncio.sleep(_TYPING_LASTS)
