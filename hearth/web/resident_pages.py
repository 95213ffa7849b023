"""Making a resident, and the console's pages about who they are and how they answer."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import BaseModel

from hearth.house.errors import HearthError, NotFound
from hearth.house.progress import Progress, Step
from hearth.house.versions import require_version, version_of
from hearth.memory.blocks import CORE_BLOCKS
from hearth.models.model import Effort
from hearth.residents.operations import Adjustment
from hearth.residents.resident import COLOURS
from hearth.turns.compaction import summarising_instructions
from hearth.voice.speaking import PIPER_VOICES
from hearth.web.context import Answer, House, Named, Talk, steward_name
from hearth.web.diffs import review_of
from hearth.web.downloads import as_download
from hearth.web.forms import Edit, Naming
from hearth.web.pages import address_of, pages
from hearth.wellbeing.doctor import advise
from hearth.wellbeing.prompt import next_prompt
from hearth.wellbeing.tool_list import tools_of

router = APIRouter()
_MESSAGES_SHOWN = 100


class Newcomer(BaseModel):
    name: str
    model: str
    persona: str = ""
    human: str = ""
    colour: str | None = None


class Remote(BaseModel):
    remote: str


@router.get("/new-resident")
async def new_resident_page(hearth: House, request: Request) -> Response:
    if not (models := hearth.models.all()):
        return RedirectResponse("/models", 303)
    return pages(request).inside("new_resident.html", models=models, colours=COLOURS)


@router.post("/new-resident")
async def add_resident(hearth: House, form: Newcomer) -> Answer:
    blocks = {"persona": form.persona, "human": form.human}
    resident = await hearth.residents.add(form.name, form.model, blocks, steward_name(hearth), form.colour)
    return {"go": address_of(resident)}


@router.get("/residents/{name}")
async def memory_page(hearth: House, request: Request, resident: Named) -> Response:
    blocks, problem = [], None
    try:
        blocks = [
            (CORE_BLOCKS[each.label], each, version_of(each.text)) for each in hearth.roster.memory(resident).blocks()
        ]
    except HearthError as error:  # the other pages, where it can be mended, must stay within reach
        problem = error
    return pages(request).inside("resident/memory.html", resident=resident, blocks=blocks, problem=problem)


@router.post("/residents/{name}/blocks/{label}")
async def write_block(
    hearth: House, request: Request, resident: Named, label: str, edit: Edit, review: bool = False
) -> Answer:
    memory = hearth.roster.memory(resident)
    if review:
        require_version(f"The {label} block", memory.block(label).text, edit.version)
        return {**review_of(request, memory.block(label).text, memory.revised(label, edit.text).text)}
    await hearth.residents.write_block(resident, label, edit.text, steward_name(hearth), edit.version)
    return {"said": "Saved.", "fields": {"version": version_of(memory.block(label).text)}}


@router.post("/residents/{name}/remote")
async def set_remote(hearth: House, resident: Named, form: Remote) -> Answer:
    await hearth.rooms.set_remote(resident, form.remote, steward_name(hearth))
    return {"said": "Pushed. Every change will be, from now on." if form.remote.strip() else "Memory is not pushed."}


@router.get("/residents/{name}/model")
async def model_page(hearth: House, request: Request, resident: Named) -> Response:
    summarising = summarising_instructions(hearth.roster.memory(resident))
    values = {
        "models": hearth.models.all(),
        "efforts": list(Effort),
        "summarising": summarising,
        "confiders": hearth.residents.confiders(resident),
    }
    return pages(request).inside("resident/model.html", resident=resident, version=version_of(summarising), **values)


@router.post("/residents/{name}/settings")
async def adjust(hearth: House, resident: Named, adjustment: Adjustment) -> Answer:
    async def change(progress: Progress) -> str:
        progress(Step("Testing the model, and fitting the window to it"))
        changed = await hearth.residents.adjust(resident, adjustment, steward_name(hearth))
        return f"{resident.name} now thinks with {hearth.models.get(changed.model_id).name}."

    async def switch_on(progress: Progress) -> str:
        await hearth.residents.adjust(resident, adjustment, steward_name(hearth), progress)
        return "Saved."

    if adjustment.on:
        return {"job": hearth.jobs.start("Switching on", switch_on).id}
    if adjustment.model:
        return {
            "job": hearth.jobs.start("Changing a model", change).id,
            "go": f"{address_of(resident, 'residents')}/model",
        }
    await hearth.residents.adjust(resident, adjustment, steward_name(hearth))
    return {"said": "Saved."}


@router.post("/residents/{name}/summarising")
async def set_summarising(hearth: House, request: Request, resident: Named, edit: Edit, review: bool = False) -> Answer:
    memory = hearth.roster.memory(resident)
    if review:
        require_version("How summaries are written", before := summarising_instructions(memory), edit.version)
        return {**review_of(request, before, edit.text.strip())}
    await hearth.rooms.set_summarising(resident, edit.text, steward_name(hearth), edit.version)
    return {
        "said": "Saved.",
        "fields": {"text": (text := summarising_instructions(memory)), "version": version_of(text)},
    }


@router.get("/residents/{name}/tools")
async def tools_page(hearth: House, request: Request, resident: Named) -> Response:
    tools = tools_of(resident, hearth.models.get(resident.model_id), hearth.footings.toolbox)
    return pages(request).inside("resident/tools.html", resident=resident, tools=tools)


@router.get("/residents/{name}/look")
async def look_page(hearth: House, request: Request, resident: Named) -> Response:
    voices = PIPER_VOICES | {
        f"{name}/": f"Add a voice of {server.url}" for name, server in hearth.speaking.servers.items()
    }
    return pages(request).inside("resident/look.html", resident=resident, colours=COLOURS, voices=voices)


@router.post("/residents/{name}/name")
async def rename(hearth: House, resident: Named, form: Naming) -> Answer:
    resident = await hearth.care.rename(resident, form.name, steward_name(hearth))
    return {"go": f"{address_of(resident, 'residents')}/look", "said": f"They are now called {resident.name}."}


@router.put("/residents/{name}/portrait")
@router.post("/residents/{name}/portrait")
async def set_portrait(hearth: House, request: Request, resident: Named) -> Answer:
    """A form, which has no picture, takes it away."""
    await hearth.care.set_portrait(
        resident, await request.body() if request.method == "PUT" else None, steward_name(hearth)
    )
    return {"go": f"{address_of(resident, 'residents')}/look"}


@router.get("/residents/{name}/prompt")
async def prompt_page(hearth: House, request: Request, resident: Named, conversation: Talk, page: int = 0) -> Response:
    footing, page = hearth.footings.of(resident, within=conversation), max(page, 0)
    parts = await next_prompt(footing, conversation.id, hearth.record, hearth.seats)
    standing = [part for part in parts if part.kind in ("instructions", "block", "overview", "tool")]
    messages = parts[len(standing) :]
    values = {
        "footing": footing,
        "conversation": conversation,
        "parts": standing,
        "in_view": (len(messages), sum(part.tokens for part in messages)),
        "messages": messages[::-1][page * _MESSAGES_SHOWN :][:_MESSAGES_SHOWN][::-1],
        "page": page,
        "more": len(messages) > (page + 1) * _MESSAGES_SHOWN,
        "advice": advise(footing, parts),
        "has_last": resident.id in hearth.gateway.last_prompts,
    }
    return pages(request).inside("resident/prompt.html", resident=resident, **values)


async def last_prompt(hearth: House, resident: Named) -> Response:
    if not (prompt := hearth.gateway.last_prompts.get(resident.id)):
        raise NotFound(f"Nothing has been sent to {resident.name}’s model since the house started.")
    return Response(prompt, headers=as_download("last-request.json"))


router.get("/residents/{name}/last-prompt")(last_prompt)
