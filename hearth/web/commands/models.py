"""Language and embedding models."""

from functools import partial

from fastapi import APIRouter
from starlette.responses import Response

from hearth.models.catalog import ModelRequest, Prices
from hearth.web.commands.common import Json, by_command, followed
from hearth.web.context import House, Text
from hearth.web.embedding_choice import EmbeddingChoice, choose_embeddings

router = APIRouter()


@router.get("/models")
async def list_models(hearth: House) -> list[Json]:
    shown = ("name", "provider", "url", "window", "local", "uses_tools", "input_price", "output_price")
    return [{**{key: getattr(each, key) for key in shown}, "model": each.served_as} for each in hearth.models.all()]


@router.post("/models")
async def add_model(hearth: House, request: ModelRequest) -> Response:
    work = partial(hearth.models.add, request, by_command(hearth))
    return followed(hearth.jobs.start("Adding a model", work))


@router.post("/models/offers")
async def list_offers(hearth: House, request: ModelRequest) -> list[Json]:
    return [{"model": offer.id, "window": offer.window} for offer in await hearth.models.offers(request)]


@router.put("/models/key")
async def replace_key(hearth: House, name: str, key: Text) -> None:
    await hearth.models.replace_key(hearth.models.named(name), key, by_command(hearth))


@router.put("/models/prices")
async def set_prices(hearth: House, name: str, prices: Prices) -> None:
    hearth.models.set_prices(hearth.models.named(name), prices, by_command(hearth))


@router.delete("/models")
async def remove_model(hearth: House, name: str) -> None:
    await hearth.models.remove(hearth.models.named(name), by_command(hearth))


@router.get("/embeddings")
async def show_embeddings(hearth: House) -> Json:
    progress = {resident.name: await hearth.recall.progress(resident) for resident in hearth.roster.all()}
    return {
        "model": hearth.recall.embeddings.embedder.identity,
        "servers": hearth.settings.current.embeddings.servers,
        "residents": [{"name": name, "embedded": done, "passages": total} for name, (done, total) in progress.items()],
    }


@router.put("/embeddings")
async def set_embeddings(hearth: House, choice: EmbeddingChoice) -> Response:
    return followed(choose_embeddings(hearth, choice, by_command(hearth)))
