"""Telegram's Bot API, through aiogram. No error leaves here as it came, since the token is part of every address."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import aiogram
from aiogram import exceptions, types
from aiogram.client.session.aiohttp import AiohttpSession
from aiogram.client.telegram import TelegramAPIServer
from aiogram.utils.token import TokenValidationError

from hearth.house.errors import Invalid, TooLarge
from hearth.house.text import brief, storable
from hearth.telegram.failures import TryLater, Unsendable

_POLL_SECONDS = 50
_LONGEST_QUOTE = 300
_LARGEST_DOWNLOAD = 20 * 2**20


@dataclass(frozen=True)
class Heard:
    """A message from a person, in a private chat."""

    account_id: int
    name: str
    message_id: int
    content: dict[str, Any]


class Bot:
    def __init__(self, token: str, url: str) -> None:
        try:
            self._bot = aiogram.Bot(token, AiohttpSession(api=TelegramAPIServer.from_base(url)))
        except TokenValidationError:
            raise Invalid("That is not a bot’s token. @BotFather gives one that looks like 123456:ABC-def.") from None

    @property
    def id(self) -> int:
        return self._bot.id

    async def username(self) -> str:
        with self._asking():
            return (await self._bot.get_me(request_timeout=15)).username or ""

    async def poll(self, offset: int | None) -> tuple[list[Heard], int | None]:
        """Asking with an offset tells Telegram that everything before it is stored. Also returns the next one."""
        with self._asking():
            updates = await self._bot.get_updates(
                offset, timeout=_POLL_SECONDS, allowed_updates=["message"], request_timeout=_POLL_SECONDS + 15
            )
        messages = (each.message for each in updates if each.message and each.message.chat.type == "private")
        heard = [
            Heard(each.from_user.id, storable(each.from_user.full_name), each.message_id, _content(each))
            for each in messages
            if each.from_user
        ]
        # After a quiet week Telegram begins again from any number, which an old offset might pass over.
        return heard, updates[-1].update_id + 1 if updates else None

    async def download(self, file: dict[str, Any]) -> bytes:
        if (file["size"] or 0) > _LARGEST_DOWNLOAD:
            raise TooLarge("Telegram lets a bot fetch at most 20 MB.")
        with self._asking():
            content = await self._bot.download(file["id"], timeout=120)
        return content.read() if content else b""

    async def show_typing(self, chat: int) -> None:
        with self._asking():
            await self._bot.send_chat_action(chat, "typing", request_timeout=5)

    async def send_text(self, chat: int, text: str, entities: list[dict[str, Any]], quietly: bool) -> None:
        """A preview would have Telegram visit whatever address a model wrote."""
        with self._asking():
            marks = [types.MessageEntity(**each) for each in entities] or None
            await self._bot.send_message(
                chat,
                text,
                entities=marks,
                parse_mode=None,
                disable_notification=quietly,
                link_preview_options=types.LinkPreviewOptions(is_disabled=True),
            )

    async def send_picture(self, chat: int, jpeg: bytes, quietly: bool) -> None:
        with self._asking():
            await self._bot.send_photo(chat, types.BufferedInputFile(jpeg, "picture.jpg"), disable_notification=quietly)

    async def send_voice(self, chat: int, ogg: bytes) -> None:
        with self._asking():
            await self._bot.send_voice(chat, types.BufferedInputFile(ogg, "voice.ogg"))

    async def close(self) -> None:
        await self._bot.session.close()

    @contextmanager
    def _asking(self) -> Iterator[None]:
        try:
            yield
        except exceptions.TelegramRetryAfter as error:
            raise TryLater("Telegram asks the house to slow down.", error.retry_after) from None
        except (exceptions.TelegramUnauthorizedError, exceptions.TelegramNotFound):
            raise TryLater("Telegram refuses the bot’s token.", 300) from None
        except exceptions.TelegramConflictError:
            raise TryLater(
                "Another program is using this bot, or it has a webhook. Give the house a bot of its own.", 15
            ) from None
        except (
            exceptions.TelegramBadRequest,
            exceptions.TelegramForbiddenError,
            exceptions.TelegramEntityTooLarge,
        ) as error:
            raise Unsendable(
                f"Telegram refused: {brief(error.message.replace(self._bot.token, '[token]'), 200)}."
            ) from None
        except Exception:  # noqa: BLE001 - any of them may hold the address
            raise TryLater("Telegram cannot be reached.", 2) from None


def _content(message: types.Message) -> dict[str, Any]:
    document = (
        message.document if message.document and (message.document.mime_type or "").startswith("image/") else None
    )
    files = {"picture": message.photo[-1] if message.photo else document, "voice": message.voice or message.audio}
    content: dict[str, Any] = {
        kind: {"id": each.file_id, "size": each.file_size} for kind, each in files.items() if each
    }
    words = message.text or (message.sticker and message.sticker.emoji) or (message.caption if content else "")
    answered = message.reply_to_message
    quoted = message.quote.text if message.quote else answered and (answered.text or answered.caption)
    return content | {
        "text": storable(words or ""),
        "quoted": brief(storable(quoted or ""), _LONGEST_QUOTE),
        "forwarded": bool(message.forward_origin),
        "album": message.media_group_id,
    }
