"""Testing a model as it is added, and learning from its server what it can do."""

from contextlib import suppress

from hearth.house.errors import Invalid
from hearth.house.text import first_few
from hearth.mind.types import Dialect, ToolSpec
from hearth.models.built_in import PRESETS
from hearth.models.connections import Connection
from hearth.models.discovery import list_offers, loaded_window
from hearth.models.failures import ModelFailed
from hearth.models.gateway import Gateway, Permit
from hearth.models.model import SMALLEST_WINDOW, Model, Tuning
from hearth.models.protocols.base import Offer

_PARAMETERS = {"type": "object", "properties": {"at": {"type": "string"}}, "required": ["at"]}
_TEST_TOOL = ToolSpec("wave", "Wave at someone.", _PARAMETERS)
_TEST_TOKENS = 32
_NAMES_SHOWN = 20


async def examine(gateway: Gateway, connection: Connection, given_window: int | None) -> list[str]:
    """Fills in the connection's model, and returns what the Steward should know about it."""
    model = connection.model
    offers: list[Offer] = []
    if model.served_as:
        with suppress(ModelFailed):  # a server need not list its models; if it is down, the test will say so
            offers = await list_offers(connection)
    elif len(offers := await list_offers(connection)) == 1:
        model.served_as = offers[0].id
    else:
        raise Invalid(f"Say which model to use. {_listing(offers)}")
    offer = next((each for each in offers if each.id == model.served_as.removeprefix("models/")), None)
    if offer:
        model.longest_reply, model.adaptive_thinking = offer.longest_reply, offer.adaptive_thinking
    try:
        await try_out(gateway, model, connection.key)
    except ModelFailed as error:
        hint = f"{_listing(offers)} " if offers and not offer else ""
        raise error.adding(f"{hint}The model was not added.") from None
    told = offer.window if offer else None
    if model.dialect is Dialect.CHAT and model.provider not in ("openai", "openrouter"):
        told = await loaded_window(connection) or told
    unlisted = [f"It answers, but is not in its server’s list. {_listing(offers)}"] if offers and not offer else []
    return _settle_window(model, given_window, told) + _caveats(model) + unlisted


async def try_out(gateway: Gateway, model: Model, key: str | None) -> None:
    """One short call. A model that works only without tools is marked so."""
    permit = Permit("test", model, Tuning(reply_tokens=_TEST_TOKENS), key=key, most_calls=2)
    question = ("This is a connection test.", "Say hello.")
    try:
        await gateway.ask(permit, *question, _TEST_TOOL if model.uses_tools else None)
    except ModelFailed as error:
        if not model.uses_tools or "tool" not in str(error).replace(f"“{model.name}”", "").casefold():
            raise
        await gateway.ask(permit, *question)
        model.uses_tools = False
    # A greeting that ends by itself, with no closing tag, shows that the model's words are its reply.
    if model.dialect is not Dialect.CHAT or not (permit.reading.cut_short or "</" in "".join(permit.reading.pieces)):
        model.thinks_unmarked = False


def _listing(offers: list[Offer]) -> str:
    return f"The server has: {first_few([offer.id for offer in offers], _NAMES_SHOWN) or 'none'}."


def _settle_window(model: Model, given: int | None, told: int | None) -> list[str]:
    if told and told < SMALLEST_WINDOW:
        raise Invalid(f"The server gives this model a window of {told:,} tokens; a resident needs {SMALLEST_WINDOW:,}.")
    model.window = min(filter(None, (given, told)), default=model.window)
    if told and given and given > told:
        return [f"That is all that the server allows, so the {given:,} that you gave was not used."]
    if not told and not given:
        return ["The server does not tell its window, so that is a guess. If it is wrong, add it again with the size."]
    if model.provider == "ollama" and model.window < 16384:
        return ["For a longer one, start Ollama with OLLAMA_CONTEXT_LENGTH=32768 and add the model again."]
    return []


def _caveats(model: Model) -> list[str]:
    if model.url == PRESETS["trial"].source:
        return [PRESETS["trial"].description]
    return [] if model.uses_tools else ["It cannot use tools, so a resident on it cannot update their own memory."]
