"""Health, keys and the passphrase."""

from dataclasses import asdict

from fastapi import APIRouter, Request

from hearth.access.keys import NewKey
from hearth.access.steward import Preferences, preferences_of, set_preferences
from hearth.web.commands.common import Json, by_command, by_their_clock
from hearth.web.context import House

router = APIRouter()


@router.get("/check")
async def check(hearth: House, thoroughly: bool = False) -> Json:
    findings = await hearth.health.look(thoroughly)
    return {"ok": all(finding.ok for finding in findings), "parts": [asdict(finding) for finding in findings]}


@router.get("/keys")
async def list_keys(hearth: House) -> list[Json]:
    residents = hearth.roster.all()
    return [
        {
            "label": key.label,
            "residents": key.resident_ids and [each.name for each in residents if key.reaches(each)],
            "made": by_their_clock(hearth, key.made),
            "visitor": key.visitor,
            "grants": key.grants,
        }
        for key in hearth.keys.all()
    ]


@router.post("/keys")
async def add_key(hearth: House, new: NewKey) -> str:
    return hearth.keys.add(new, by_command(hearth))


@router.delete("/keys")
async def remove_key(hearth: House, label: str) -> None:
    hearth.keys.remove(label, by_command(hearth))


@router.post("/passphrase/reset")
async def reset_passphrase(hearth: House, request: Request) -> str:
    return f"{request.app.state.address}/welcome?token={hearth.door.reset(by_command(hearth))}"


@router.get("/devices")
async def list_devices(hearth: House) -> list[Json]:
    return [
        {"id": each.id, "name": each.name, "phone": each.phone, "signed_in": by_their_clock(hearth, each.signed_in)}
        for each in hearth.door.devices()
    ]


@router.delete("/devices")
async def revoke_device(hearth: House, device: str) -> None:
    hearth.door.revoke(device, by_command(hearth))


@router.patch("/settings")
async def change_settings(hearth: House, given: Preferences) -> Json:
    set_preferences(hearth.settings, hearth.keys, hearth.changes, given, by_command(hearth))
    return preferences_of(hearth.settings)
