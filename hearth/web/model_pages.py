"""Adding and looking after models."""

from functools import partial

from fastapi import APIRouter, Request
from pydantic import BaseModel
from starlette.responses import Response

from hearth.models.built_in import PRESETS
from hearth.models.catalog import ModelRequest, Prices
from hearth.models.providers import PROVIDERS
from hearth.web.context import House, steward_name
from hearth.web.pages import pages

router = APIRouter()
_ADDING = "Adding a model"


class WhichModel(BaseModel):
    name: str


class NewKey(WhichModel):
    key: str


@router.get("/models")
async def models_page(hearth: House, request: Request) -> Response:
    return pages(request).inside(
        "models.html",
        models=hearth.models.all(),
        presets=PRESETS,
        providers=PROVIDERS,
        jobs=[job for job in hearth.jobs.running() if job.title == _ADDING],
    )


@router.post("/models")
async def add_model(hearth: House, form: ModelRequest) -> dict[str, str]:
    job = hearth.jobs.start(_ADDING, partial(hearth.models.add, form, steward_name(hearth)))
    return {"job": job.id, "go": "/models" if hearth.roster.all() else "/new-resident"}


@router.post("/models/offers")
async def list_offers(hearth: House, form: ModelRequest) -> dict[str, list[str]]:
    return {"offers": sorted(offer.id for offer in await hearth.models.offers(form))}


@router.post("/models/key")
async def replace_key(hearth: House, form: NewKey) -> dict[str, object]:
    await hearth.models.replace_key(hearth.models.named(form.name), form.key, steward_name(hearth))
    return {"said": "The new key works, and is saved.", "fields": {"key": ""}}


@router.post("/models/prices")
async def set_prices(hearth: House, name: str, prices: Prices) -> dict[str, str]:
    hearth.models.set_prices(hearth.models.named(name), prices, steward_name(hearth))
    return {"said": "Saved."}


@router.post("/models/remove")
async def remove_model(hearth: House, form: WhichModel) -> dict[str, str]:
    await hearth.models.remove(hearth.models.named(form.name), steward_name(hearth))
    return {"go": "/models"}
