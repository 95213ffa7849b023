"""The picture makers that the Steward has added, and who may use each."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import httpx
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from hearth.house.changes import read_back
from hearth.house.checks import Finding
from hearth.house.errors import Conflict, HearthError, Invalid, NotFound, Refused
from hearth.house.files import read_text, write_atomically
from hearth.house.progress import Progress
from hearth.house.settings import PictureMaker
from hearth.house.text import slug
from hearth.house.validation import Count
from hearth.models.providers import Provider, is_local, require_safe_for_key
from hearth.pictures import comfy
from hearth.pictures.hosted import HOSTED
from hearth.pictures.maker import Order, Shape, reaching
from hearth.pictures.workflow import Graph, read_workflow, takes_a_seed, usual_graph
from hearth.residents.operations import ResidentOperations
from hearth.residents.resident import Resident

KINDS = {"comfyui": "ComfyUI"} | {kind: each.title for kind, each in HOSTED.items()}
_USUAL_CAP_OWN, _USUAL_CAP_HOSTED = 200, 10


class NewMaker(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    name: str
    kind: Annotated[
        Literal["comfyui", "openai", "google", "mistral"], BeforeValidator(lambda kind: str(kind).lower())
    ] = "comfyui"
    url: str = ""
    model: str = ""
    """For ComfyUI, a checkpoint."""
    workflow: str = ""
    key: str | None = Field(None, repr=False, pattern=r"^[!-~]*$")
    daily_cap: Count = None
    patience: float = Field(600, gt=0, le=7200)


class MakerChange(BaseModel):
    model_config = ConfigDict(extra="forbid")

    daily_cap: Count = None
    allow: list[str] = Field(default_factory=list)
    forbid: list[str] = Field(default_factory=list)


def is_own(maker: PictureMaker) -> bool:
    return maker.kind == "comfyui" and is_local(maker.url)


@dataclass
class Makers:
    residents: ResidentOperations
    workflows: Path

    @property
    def all(self) -> dict[str, PictureMaker]:
        """Those on the Steward's own hardware first."""
        return dict(
            sorted(self.residents.settings.current.picture_makers.items(), key=lambda each: not is_own(each[1]))
        )

    def open_to(self, resident: Resident) -> list[str]:
        return [name for name, maker in self.all.items() if is_own(maker) or resident.id in maker.residents]

    def choose(self, typed: str, resident: Resident | None) -> str:
        """`resident` is whoever asks, unless it is the Steward. The Steward must name a hosted one to get it."""
        choices = self.open_to(resident) if resident else list(self.all)
        if not choices:
            raise NotFound("There is no picture maker. Add one under Pictures in the Well-Being Center.")
        name = slug(typed, "") or next((each for each in choices if resident or is_own(self.all[each])), "")
        if name not in choices:
            why = f"{typed!r} is not a maker that can be used" if typed else "A hosted maker is used only when named"
            raise Refused(f"{why}. Choose from {', '.join(choices)}.")
        return name

    async def make(self, name: str, prompt: str, shape: Shape, seed: int, progress: Progress) -> bytes:
        maker, key = self.all[name], self.residents.secrets.current.picture_keys.get(name, "")
        async with _order(name, maker, key, prompt, shape, seed, progress) as order:
            if maker.kind in HOSTED:
                return await HOSTED[maker.kind].make(order)
            return await comfy.make(order, self._graph(name))

    def takes_a_seed(self, name: str) -> bool:
        return self.all[name].kind not in HOSTED and takes_a_seed(self._graph(name))

    async def add(self, new: NewMaker, by: str) -> str:
        """ComfyUI is tested. A hosted maker is not, since that would cost a picture."""
        if not (name := slug(new.name, "")) or name in self.all:
            raise Conflict("Give the maker a name that no other has.")
        hosted, graph = HOSTED.get(new.kind), read_workflow(new.workflow) if new.workflow else None
        provider = Provider(new.kind, new.kind, hosted.url if hosted else comfy.USUAL_URL)
        url = provider.base_url(new.url).removesuffix("/v1")
        require_safe_for_key(url, new.key)
        if hosted and graph:
            raise Invalid("A workflow is only for ComfyUI.")
        if hosted and not new.key:
            raise Invalid(f"{hosted.title} needs an API key.")
        maker = PictureMaker(
            kind=new.kind,
            url=url,
            model=new.model or (hosted.model if hosted else ""),
            daily_cap=0,
            patience=new.patience,
        )
        usual_cap = _USUAL_CAP_OWN if is_own(maker) else _USUAL_CAP_HOSTED
        settled: dict[str, object] = {"daily_cap": usual_cap if new.daily_cap is None else new.daily_cap}
        if not hosted:
            async with _order(name, maker) as order:
                found = await comfy.checkpoints(order)
            settled["model"] = "" if graph else _checkpoint(new.model, found)
        self._workflow_file(name).unlink(missing_ok=True)
        if graph:
            self.workflows.mkdir(exist_ok=True)
            write_atomically(self._workflow_file(name), json.dumps(graph, indent=1))
        self.residents.secrets.change("picture_keys", {name: new.key if hosted else None})
        self._store(name, maker.model_copy(update=settled), by, f"Added the picture maker {name}")
        if is_own(maker):
            return f"{name} is ready, for you and for every resident."
        return f"{name} is added. Its provider sees each prompt, so no resident can use it until you allow them."

    def change(self, name: str, change: MakerChange, by: str) -> None:
        name = self._known(name)
        maker = self.all[name]
        allowed = {self.residents.roster.named(each).id for each in change.allow}
        forbidden = {self.residents.roster.named(each).id for each in change.forbid}
        if is_own(maker) and (allowed or forbidden):
            raise Invalid(f"{name} is open to every resident. To keep one from it, switch off their make_picture tool.")
        cap = maker.daily_cap if change.daily_cap is None else change.daily_cap
        changed = maker.model_copy(
            update={"daily_cap": cap, "residents": tuple(sorted({*maker.residents, *allowed} - forbidden))}
        )
        self._store(name, changed, by, f"Changed the picture maker {name}")

    def remove(self, name: str, by: str) -> None:
        name = self._known(name)
        self._store(name, None, by, f"Removed the picture maker {name}")
        self.residents.secrets.change("picture_keys", {name: None})
        self._workflow_file(name).unlink(missing_ok=True)

    async def check(self) -> list[Finding]:
        async def look(name: str, maker: PictureMaker) -> Finding:
            try:
                async with _order(name, maker) as order:
                    await comfy.checkpoints(order)
            except HearthError as error:  # it is often started only when it is wanted
                return Finding(
                    f"picture maker {name}", True, f"{error} No picture can be made with it until it is back."
                )
            return Finding(f"picture maker {name}", True, "It answers.")

        return list(await asyncio.gather(*(look(name, maker) for name, maker in self.all.items() if is_own(maker))))

    def _graph(self, name: str) -> Graph:
        own = self._workflow_file(name)
        return read_workflow(read_text(own)) if own.exists() else usual_graph(self.all[name].model)

    def _known(self, typed: str) -> str:
        if (name := slug(typed, "")) not in self.all:
            raise NotFound(f"There is no picture maker called {typed!r}. See `hearth picture-maker list`.")
        return name

    def _workflow_file(self, name: str) -> Path:
        return self.workflows / f"{slug(name, '')}.json"

    def _store(self, name: str, maker: PictureMaker | None, by: str, what: str) -> None:
        before, after = (each.model_dump(mode="json") if each else None for each in (self.all.get(name), maker))
        self.residents.settings.change("picture_makers", {name: after})
        read_back("The picture maker", maker, self.all.get(name))
        self.residents.changes.note(by, what, None, before, after)


@asynccontextmanager
async def _order(
    name: str,
    maker: PictureMaker,
    key: str = "",
    prompt: str = "",
    shape: Shape = "square",
    seed: int = 0,
    progress: Progress = lambda _: None,
) -> AsyncIterator[Order]:
    # A proxy named in the environment must never see what goes to the Steward's own hardware.
    client = httpx.AsyncClient(
        timeout=httpx.Timeout(None, connect=10), trust_env=not is_local(maker.url), verify=maker.url.startswith("https")
    )
    try:
        with reaching(maker):
            async with client, asyncio.timeout(maker.patience):
                yield Order(maker, client, key, prompt, shape, seed, progress)
    except HearthError as error:
        raise error.reworded(f"The picture maker {name} {error}") from None


def _checkpoint(typed: str, found: list[str]) -> str:
    matching = [each for each in found if typed.casefold() in ("", each.casefold(), each.casefold().rpartition(".")[0])]
    if not matching:
        has = f"It has {', '.join(found[:20])}." if found else "Give it one, or give a workflow of your own."
        called = f" called {typed!r}" if typed else ""
        raise Invalid(f"ComfyUI has no checkpoint{called}. {has}")
    return matching[0]
