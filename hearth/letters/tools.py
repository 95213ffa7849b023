"""The tools with which a resident writes and reads letters."""

from typing import Annotated

from pydantic import Field

from hearth.house.errors import Refused
from hearth.house.text import clip_to_tokens
from hearth.letters.letter import Letter
from hearth.letters.permissions import Party
from hearth.letters.post import Draft, Post
from hearth.residents.tools import Caller, Tool

_LISTED = 20


def letter_tools(post: Post) -> list[Tool]:
    settings = post.permissions.residents.settings

    async def send_letter(
        caller: Caller,
        to: Annotated[str, Field(description='A name, or "myself".')],
        subject: str,
        text: str,
        reply_to: Annotated[int, Field(description="A letter's number.")] = 0,
        attachments: Annotated[tuple[str, ...], Field(description="Paths in your rooms.")] = (),
        sealed_until: Annotated[str, Field(description="YYYY-MM-DD")] = "",
    ) -> str:
        """Send a letter to the Steward, another resident or your future self."""
        sender = Party.of(caller.resident)
        draft = Draft(
            text=text, subject=subject, reply_to=reply_to, attachments=list(attachments), sealed_until=sealed_until
        )
        letter = await post.send(sender, post.addressee(sender, to, reply_to), draft, post.delivery.depth_of(sender.id))
        return f"Letter {letter.id} is {'delivered' if letter.delivered else 'on its way'} to {letter.recipient}."

    async def list_letters(caller: Caller, skip: Annotated[int, Field(ge=0, le=10**9)] = 0) -> str:
        """List your letters: unread ones, then the newest."""
        own = caller.resident.id
        unread = [] if skip else post.desk.unread(own, _LISTED)
        letters = {each.id: each for each in (*unread, *post.desk.of(own, _LISTED, skip))}
        return "\n".join(line(each, own) for each in letters.values()) or "There are none."

    def line(letter: Letter, own: str) -> str:
        zone = settings.current.steward.zone
        about = f"{letter.id}. {letter.written.astimezone(zone):%Y-%m-%d}, from {letter.sender} to {letter.recipient}"
        if letter.delivered and letter.recipient_id == own and not letter.read:
            about += " (unread)"
        if letter.was_sealed and not letter.delivered:
            about += f" (sealed until {letter.opens.astimezone(zone):%Y-%m-%d})"
        return f"{about}: “{letter.subject}”" if letter.is_legible_to(own) else about

    async def read_letter(caller: Caller, number: int, start: Annotated[int, Field(ge=0)] = 0) -> str:
        """Read a letter."""
        own = caller.resident.id
        if not (letter := post.desk.get(own, number)).is_legible_to(own):
            raise Refused(f"Letter {number} has not been delivered yet.")
        post.desk.mark_read(own, [letter])
        fits = len(clip_to_tokens(letter.text[start:], max(50, caller.room - 200 - 60 * len(letter.attachments))))
        more = f"\n[For more, use start={start + fits}.]" if start + fits < len(letter.text) else ""
        return letter.as_read_by(own, settings.current.steward.zone, start, fits) + more

    return [Tool(send_letter), Tool(list_letters), Tool(read_letter)]
