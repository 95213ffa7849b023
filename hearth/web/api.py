"""The house's own routes for API keys."""

from typing import Any

from fastapi import APIRouter

from hearth.house.errors import Refused
from hearth.web.context import House
from hearth.web.finding import Searching, found_as_json
from hearth.web.openai import Key, reachable

router = APIRouter(prefix="/api")


@router.get("/residents/{name}/recall")
async def recall(hearth: House, key: Key, name: str, search: Searching) -> list[dict[str, Any]]:
    if key.visitor and "recall" not in key.grants:
        raise Refused("This visitor’s key has not been granted recall.")
    search.for_a_visitor = bool(key.visitor)
    return await found_as_json(hearth, hearth.roster.named(name, among=reachable(hearth, key)), search)
