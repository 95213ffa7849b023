"""Letters left as files by a resident's Hands. Whatever a file says, it goes out as from that resident."""

import hashlib

from hearth.house.errors import HearthError, Invalid
from hearth.letters.delivery import LONGEST_CHAIN
from hearth.letters.permissions import Party
from hearth.letters.post import LETTERS_A_DAY, LONGEST_LETTER, Draft, Post
from hearth.memory.documents import decode, parse_strictly
from hearth.residents.resident import Resident
from hearth.rooms.rules import OUTGOING

RETURNED = "mailbox/returned"


async def collect(post: Post, resident: Resident, batch: str) -> list[str]:
    """Says what became of each. Collecting the same `batch` again, after a crash, sends nothing twice."""
    files, outcomes = post.permissions.residents.roster.files(resident), []
    for entry in list(files.walk(OUTGOING))[: 2 * LETTERS_A_DAY]:
        try:
            text = decode(files.read(entry.path, max(10**6, 4 * LONGEST_LETTER)), entry.path)
            key = hashlib.sha256(f"{batch}/{entry.path}".encode()).hexdigest()
            outcomes.append(await _send(post, Party.of(resident), text, entry.path, key))
            files.delete(entry.path)
        except HearthError as error:
            outcomes.append(f"{entry.name} was not sent, and is in {RETURNED}/. {error}")
            try:
                files.move(entry.path, f"{RETURNED}/{batch}/{entry.name}")
            except (HearthError, OSError):
                outcomes[-1] = f"{entry.path} was not sent. {error}"
    return outcomes


async def _send(post: Post, sender: Party, text: str, path: str, request_id: str) -> str:
    document = parse_strictly(text, path)
    fields = {
        name.replace("-", "_").replace(" ", "_"): value for name, value in document.fields.items() if value is not None
    }
    if not fields.get("to"):
        raise Invalid("It does not say whom it is for, on a `to:` line between two `---` lines.")
    attachments = fields.get("attachments", [])
    reply_to = str(fields.get("reply_to", ""))
    draft = Draft(
        text=document.text,
        subject=str(fields.get("subject", "")),
        reply_to=int(reply_to) if reply_to.isdecimal() else None,
        attachments=[*map(str, attachments)] if isinstance(attachments, list) else str(attachments).split(","),
        sealed_until=str(fields.get("sealed_until", "")),
        request_id=request_id,
    )
    recipient = post.addressee(sender, str(fields["to"]), draft.reply_to)
    # The end of a chain: it can start one turn, and what is written in that turn starts none.
    letter = await post.send(sender, recipient, draft, LONGEST_CHAIN - 1)
    return f"Letter {letter.id} went to {letter.recipient}."
