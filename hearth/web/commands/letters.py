"""Letters."""

from fastapi import APIRouter

from hearth.letters.letter import STEWARD, Letter
from hearth.letters.permissions import Leave, Party
from hearth.letters.post import Draft
from hearth.letters.push import QuietHours
from hearth.root import Hearth
from hearth.web.commands.common import Json, Limit, by_command
from hearth.web.context import House, Named

router = APIRouter(prefix="/letters")


def _described(hearth: Hearth, letter: Letter) -> Json:
    zone, legible = hearth.settings.current.steward.zone, letter.is_legible_to(STEWARD)
    return {
        "number": letter.id,
        "thread": letter.thread,
        "from": letter.sender,
        "to": letter.recipient,
        "time": letter.written.astimezone(zone),
        "sealed_until": letter.opens.astimezone(zone).date() if letter.was_sealed else None,
        "delivered": bool(letter.delivered),
        "read": letter.read,
        **{name: getattr(letter, name) if legible else None for name in ("subject", "text", "attachments")},
    }


@router.get("")
async def list_letters(hearth: House, resident: Named, limit: Limit = 50) -> list[Json]:
    return [_described(hearth, each) for each in reversed(hearth.post.desk.of(resident.id, limit, with_awaited=True))]


@router.post("")
async def send(hearth: House, resident: Named, draft: Draft) -> Json:
    return _described(hearth, await hearth.post.send(hearth.post.permissions.steward, Party.of(resident), draft))


@router.post("/read")
async def read(hearth: House, resident: Named, number: int) -> Json:
    hearth.post.desk.mark_read(STEWARD, [hearth.post.desk.get(resident.id, number)])
    return _described(hearth, hearth.post.desk.get(resident.id, number))


@router.delete("")
async def burn(hearth: House, resident: Named, number: int, confirm: str) -> None:
    await hearth.post.burn(resident, number, confirm, by_command(hearth))


@router.get("/rules")
async def list_rules(hearth: House) -> list[Json]:
    permissions = hearth.post.permissions
    everyone = permissions.everyone()
    pairs = (
        (one, other, permissions.between(one.id, other.id))
        for one in everyone
        for other in everyone
        if one.resident or other.resident
    )
    return [
        {"from": one.name, "to": other.name, "wakes": leave.wakes, "to_hosted": leave.to_hosted}
        for one, other, leave in pairs
        if leave.allowed
    ]


@router.put("/rules")
async def change_rule(hearth: House, leave: Leave) -> str:
    permissions = hearth.post.permissions
    rule = permissions.change(leave, by_command(hearth))
    sender, recipient = permissions.parties_of(leave)
    if not rule.allowed:
        return f"{sender.name} may not write to {recipient.name}."
    if objection := permissions.objection(sender, recipient):
        return f"Saved, but no letter will go yet. {objection} To agree, add --hosted."
    said = f"{sender.name} may write to {recipient.name}."
    return f"{said} Each letter starts a turn." if rule.wakes else said


@router.put("/quiet")
async def set_quiet_hours(hearth: House, hours: QuietHours) -> str:
    return hearth.push.set_quiet_hours(hours, by_command(hearth))
