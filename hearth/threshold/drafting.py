"""Having a model read some of the history, and draft the identity blocks from it."""

import asyncio
from datetime import datetime

from hearth.house.errors import Invalid
from hearth.house.files import read_text
from hearth.house.paths import shipped
from hearth.house.progress import Progress, Step
from hearth.house.text import clip_to_tokens
from hearth.models.failures import ModelFailed
from hearth.models.gateway import Gateway, Permit
from hearth.models.model import Tuning
from hearth.residents.footing import prompt_budget
from hearth.residents.furnishing import fill_in
from hearth.threshold.arrival import Arrival, Plan
from hearth.threshold.arrivals import Arrivals
from hearth.threshold.fitting import drafts
from hearth.turns.thinking import without_thoughts

_MOST_READ = 24_000
_STRETCH_MESSAGES, _MESSAGE_TOKENS = 4, 120


async def draft_by_model(
    arrivals: Arrivals, gateway: Gateway, arrival: Arrival, model_name: str, progress: Progress
) -> str:
    model, steward = arrivals.residents.catalog.named(model_name), arrivals.residents.settings.current.steward
    staged, name = arrivals.staged(arrival), arrival.plan.name or "the companion"
    tokens = min(_MOST_READ, prompt_budget(model, Tuning()) * 3 // 5)
    stretches = await asyncio.to_thread(
        staged.sample, max(1, tokens // (_STRETCH_MESSAGES * _MESSAGE_TOKENS)), _STRETCH_MESSAGES
    )
    if not stretches:
        raise Invalid("No conversation is chosen, so there is nothing for a model to read.")
    lines = []
    for stretch in stretches:
        lines.append(f"\n[{datetime.fromtimestamp(stretch[0]['time'], steward.zone):%B %Y}]")
        lines += (
            f"{steward.name if row['by_person'] else name}: {clip_to_tokens(row['text'], _MESSAGE_TOKENS)}"
            for row in stretch
        )
    history, blocks = "\n".join(lines), dict[str, str]()
    for label, known in drafts(arrival, staged).items():
        progress(Step(f"{model.name} is drafting the {label} block", len(blocks) / 2))
        instructions = fill_in(
            read_text(shipped("rooms") / "instructions" / f"drafting-{label}.md"), name, steward.name
        )
        question = f"<known>\n{clip_to_tokens(known, tokens // 4)}\n</known>\n\n<history>{history}\n</history>"
        answer = without_thoughts(await gateway.ask(Permit("draft", model), instructions, question))
        if not answer:
            raise ModelFailed(f"{model.as_subject} wrote an empty draft, so the notes are as they were.")
        blocks[label] = clip_to_tokens(answer, 1500)
    await arrivals.decide(arrival, Plan(persona=blocks["persona"], human=blocks["human"]))
    return f"{model.name} has drafted both notes from the history. Read them over."
