"""Residents and their restore points."""

from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Body

from hearth.house.versions import unified_diff, version_of
from hearth.residents.operations import Adjustment
from hearth.residents.resident import FEATURES, Resident, Standing
from hearth.root import Hearth
from hearth.turns.compaction import summarising_instructions
from hearth.web.commands.common import Json, by_command
from hearth.web.context import House, Named, Text

router = APIRouter()


def _describe(hearth: Hearth, resident: Resident) -> Json:
    return {
        **hearth.residents.settings_of(resident),
        "features": {feature: feature in resident.features for feature in FEATURES},
        "rooms": str(hearth.roster.rooms(resident)),
    }


@router.get("/residents")
async def list_residents(hearth: House, retired: bool = False) -> list[Json]:
    return [_describe(hearth, each) for each in hearth.roster.all(Standing.RETIRED if retired else Standing.LIVING)]


@router.get("/resident")
async def show_resident(hearth: House, resident: Named) -> Json:
    blocks = {block.label: block.text for block in hearth.roster.memory(resident).blocks()}
    summarising = summarising_instructions(hearth.roster.memory(resident))
    return {
        **_describe(hearth, resident),
        "blocks": blocks,
        "versions": {label: version_of(text) for label, text in blocks.items()},
        "summarising": summarising,
    }


@router.get("/resident/name")
async def proper_name(resident: Named) -> str:
    return resident.name


@router.post("/residents")
async def add_resident(hearth: House, name: Text, model: Text, blocks: Annotated[dict[str, str], Body()]) -> Json:
    return _describe(hearth, await hearth.residents.add(name, model, blocks, by_command(hearth)))


@router.patch("/resident")
async def adjust_resident(hearth: House, resident: Named, adjustment: Adjustment) -> Json:
    return _describe(hearth, await hearth.residents.adjust(resident, adjustment, by_command(hearth)))


@router.put("/resident/block")
async def write_block(
    hearth: House, resident: Named, label: str, text: Text, version: str | None = None, dry_run: bool = False
) -> str:
    memory = hearth.roster.memory(resident)
    diff = unified_diff(memory.block(label).text, memory.revised(label, text).text)
    if not dry_run:
        await hearth.residents.write_block(resident, label, text, by_command(hearth), version)
    return diff


@router.post("/resident/rebuild")
async def rebuild_resident(hearth: House, resident: Named) -> None:
    await hearth.repair.rebuild(resident, by_command(hearth))


@router.delete("/resident")
async def remove_resident(hearth: House, resident: Named, confirm: str) -> None:
    await hearth.residents.remove(resident, confirm, by_command(hearth))


@router.put("/resident/summarising")
async def set_summarising(hearth: House, resident: Named, text: Text) -> None:
    await hearth.rooms.set_summarising(resident, text, by_command(hearth))


@router.get("/restore-points")
async def list_points(hearth: House, resident: Named) -> list[Json]:
    zone = hearth.settings.current.steward.zone
    return [
        {
            "file": point.file,
            "taken": point.label.taken.astimezone(zone),
            "reason": point.label.reason,
            "bytes": point.size,
            "whole": point.is_whole,
        }
        for point in hearth.restore_points.of(resident)
    ]


@router.post("/restore-points")
async def take_point(hearth: House, resident: Named, out: Path | None = None) -> Path:
    return await hearth.restore_points.take(resident, by_command(hearth), out)


@router.post("/restore-points/save")
async def save_point(hearth: House, resident: Named, file: Path, out: Path) -> None:
    await hearth.restore_points.save(resident, file.name, out)


@router.post("/restore-points/return")
async def return_to_point(hearth: House, resident: Named, file: Path, confirm: str) -> str:
    return await hearth.returning.return_to(resident, file, confirm, by_command(hearth))


@router.delete("/restore-points")
async def delete_point(hearth: House, resident: Named, file: Path, confirm: str) -> None:
    await hearth.restore_points.delete(resident, file.name, confirm, by_command(hearth))
