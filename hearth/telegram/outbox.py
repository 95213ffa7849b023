"""What is to go to Telegram: stored along with whatever called for it, and sent in order at a pace that it allows."""

import asyncio
import logging
import re
import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from hearth.house.confined import Confined
from hearth.house.errors import explain
from hearth.house.images import LARGEST_PICTURE, is_picture, read_picture, write_picture
from hearth.letters.delivery import Delivery
from hearth.letters.letter import STEWARD, Letter
from hearth.record.tables import Conversation, Message, Turn
from hearth.telegram.failures import TryLater, Unsendable
from hearth.telegram.tables import WAY_IN, Account, Outgoing
from hearth.turns.events import Reply
from hearth.voice.speaking import Speaking

if TYPE_CHECKING:
    from hearth.telegram.bot import Bot

log = logging.getLogger(__name__)

LONGEST_MESSAGE, SECONDS_APART = 4096, 1.0
# The converter drops what looks like an HTML tag, a spoiler's bars, a link's definition or the stars in 2*3*4,
# so it is not shown them.
_DROPPED = re.compile(r"<|\|\||(?<=\]):|(?<=\d)\*{1,2}(?=\d)")
_STAND_INS = {"<": "\ufdd0", "||": "\ufdd1\ufdd1", ":": "\ufdd2", "*": "\ufdd3", "**": "\ufdd3\ufdd3"}
_PUT_BACK = str.maketrans("\ufdd0\ufdd1\ufdd2\ufdd3", "<|:*")
_LONGEST_SPOKEN, _PICTURE_SIDE = 4000, 2048


def as_messages(markdown: str) -> list[dict[str, Any]]:
    """Formatting goes beside the text and not in it, so there is no markup for Telegram to stumble on."""
    from telegramify_markdown import convert, split_entities

    text, entities = convert(_DROPPED.sub(lambda found: _STAND_INS[found[0]], markdown), latex_escape=False)
    text = text.translate(_PUT_BACK)
    if not text.strip():  # it was all markup, so it goes as it was written
        text, entities = markdown, []
    parts = split_entities(text, entities, LONGEST_MESSAGE)
    return [{"text": part, "entities": [each.to_dict() for each in marks]} for part, marks in parts if part.strip()]


@dataclass
class Outbox:
    speaking: Speaking
    delivery: Delivery
    _news: asyncio.Event = field(default_factory=asyncio.Event)
    _last_sent: dict[int, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._database, self._roster = self.speaking.residents.database, self.speaking.residents.roster

    def put(self, session: Session, account_id: int, *contents: dict[str, Any]) -> None:
        if session.get(Account, account_id):
            session.add_all(Outgoing(account_id=account_id, content=each) for each in contents)
            self._news.set()

    def pass_on_letter(self, session: Session, letter: Letter) -> None:
        if letter.recipient_id != STEWARD:
            return
        for account_id in session.scalars(sa.select(Account.id).filter_by(letters=True)).all():
            others = "".join(
                f"\n\nEnclosed, in the house: {name}" for name in letter.attachments if not is_picture(name)
            )
            parts = as_messages(f"**A letter from {letter.sender}**\n\n{letter.subject}\n\n{letter.text}{others}")
            parts += [{"picture": f"{letter.parcel}/{name}"} for name in letter.attachments if is_picture(name)]
            self.put(session, account_id, *(each | {"letter": True} for each in parts))

    def pass_on_picture(self, session: Session, notice: Message) -> None:
        """If it was asked for in a turn that came from Telegram."""
        asked = sa.select(Turn.request_id).filter_by(
            conversation_id=notice.conversation_id, exchange=notice.exchange, way_in=WAY_IN
        )
        if request_id := session.scalar(asked.limit(1)):
            owner = session.get_one(Conversation, notice.conversation_id).resident_id
            content = (
                {"picture": notice.attachments[0], "resident": owner} if notice.attachments else {"text": notice.text}
            )
            self.put(session, int(request_id.split(":")[2]), content)

    async def send_all(self, bot: "Bot") -> None:
        while True:
            self._news.clear()
            with self._database.read() as session:
                outgoing = session.scalar(sa.select(Outgoing).order_by(Outgoing.id).limit(1))
            if not outgoing:
                await self._news.wait()
                continue
            await asyncio.sleep(self._last_sent.get(outgoing.account_id, 0) + SECONDS_APART - time.monotonic())
            sending = asyncio.create_task(self._send_and_strike(bot, outgoing))
            try:
                await asyncio.sleep(await asyncio.shield(sending))
            except asyncio.CancelledError:  # one that is on its way is seen through, or it would be sent again
                await asyncio.wait([sending], timeout=5)
                sending.cancel()
                raise

    async def _send_and_strike(self, bot: "Bot", outgoing: Outgoing) -> float:
        """Returns how long to wait before the next."""
        try:
            await self._send(bot, outgoing.account_id, outgoing.content)
        except TryLater as error:
            return error.seconds
        except Exception as error:  # noqa: BLE001 - one that cannot be sent must not hold up the rest
            log.warning("Something could not be sent to Telegram. %s", explain(error))
        finally:
            self._last_sent[outgoing.account_id] = time.monotonic()
        with self._database.write() as session:
            session.execute(sa.delete(Outgoing).filter_by(id=outgoing.id))
        return 0

    async def _send(self, bot: "Bot", chat: int, content: dict[str, Any]) -> None:
        quietly = "letter" in content and self.delivery.push.is_quiet()
        if "aloud" in content:
            voice = self._roster.get(content["resident"]).voice
            ogg, _ = await self.speaking.as_file(voice, Reply(content["aloud"][:_LONGEST_SPOKEN]), "opus")
            await bot.send_voice(chat, ogg)
        elif "picture" in content:
            if "resident" in content:
                files = self._roster.files(self._roster.get(content["resident"]))
            else:
                files = Confined(self.delivery.parcels)
            picture = await asyncio.to_thread(
                read_picture, files.read(content["picture"], LARGEST_PICTURE), _PICTURE_SIDE
            )
            await bot.send_picture(chat, await asyncio.to_thread(write_picture, picture, "jpg"), quietly)
        else:
            try:
                await bot.send_text(chat, content["text"], content.get("entities", []), quietly)
            except Unsendable:
                await bot.send_text(chat, content["text"], [], quietly)
