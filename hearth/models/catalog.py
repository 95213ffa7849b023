"""The models that the Steward has added. Each is tested before it is kept."""

import asyncio
import re
from pathlib import Path

import sqlalchemy as sa
from pydantic import BaseModel, ConfigDict, Field

from hearth.house.changes import ChangeLog, read_back
from hearth.house.checks import Finding
from hearth.house.database import Database
from hearth.house.errors import Conflict, Invalid, NotFound
from hearth.house.progress import Progress, Step
from hearth.house.settings import SecretsFile
from hearth.house.text import NAME_LIMIT, name_key, tidy_name
from hearth.house.validation import Money
from hearth.models.built_in import BuiltInModels, describe_built_in
from hearth.models.connections import Connections
from hearth.models.discovery import list_offers
from hearth.models.examination import examine, try_out
from hearth.models.failures import ModelFailed, ModelUnreachable
from hearth.models.gateway import Gateway
from hearth.models.model import SMALLEST_WINDOW, Model
from hearth.models.protocols.base import Offer
from hearth.models.providers import BUILT_IN, PROVIDERS, find_provider, is_local, require_safe_for_key
from hearth.models.spending import price_the_past

_KEY_PATTERN = r"^[!-~]*$"


class ModelRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)
    name: str = ""
    provider: str = "compatible"
    url: str | None = None
    model: str | None = None
    key: str | None = Field(None, repr=False, pattern=_KEY_PATTERN)
    context: int | None = Field(None, ge=SMALLEST_WINDOW, le=10**8)
    builtin: str | None = None


class Prices(BaseModel):
    """For a million tokens. None means unknown."""

    input: Money = None
    output: Money = None


def _suggest_name(request: ModelRequest) -> str:
    return (request.builtin or request.model or request.provider).rstrip("/").rsplit("/", 1)[-1][:NAME_LIMIT]


class Catalog:
    def __init__(
        self,
        database: Database,
        secrets: SecretsFile,
        connections: Connections,
        built_in: BuiltInModels,
        gateway: Gateway,
        changes: ChangeLog,
    ) -> None:
        self._database = database
        self._secrets = secrets
        self._connections = connections
        self._built_in = built_in
        self._gateway = gateway
        self._changes = changes

    def all(self) -> list[Model]:
        with self._database.read() as session:
            return list(session.scalars(sa.select(Model).order_by(Model.name)))

    def get(self, model_id: str) -> Model:
        with self._database.read() as session:
            return session.get_one(Model, model_id)

    def named(self, name: str) -> Model:
        models = self.all()
        for model in models:
            if name_key(model.name) == name_key(name):
                return model
        known = f"The models are {', '.join(m.name for m in models)}." if models else "Add one with `hearth model add`."
        raise NotFound(f"There is no model called {name!r}. {known}")

    async def offers(self, request: ModelRequest) -> list[Offer]:
        """What a server has, before anything is added."""
        model = self._describe(request, find_provider(request.provider).title)
        return await list_offers(await self._connections.to(model, self._key_for(model, request)))

    async def add(self, request: ModelRequest, by: str, progress: Progress) -> str:
        name = tidy_name(request.name or _suggest_name(request), "A model")
        self._require_unused(name)
        if request.builtin:
            model, key = describe_built_in(name, request.builtin, request.context), None
            await self._built_in.fetch(model, progress)
        else:
            model = self._describe(request, name)
            key = self._key_for(model, request)
        try:
            connection = await self._connections.to(model, key)
            progress(Step(f"Testing {name}"))
            notes = await examine(self._gateway, connection, request.context)
            self._keep(model, key)
        except BaseException:
            await self._built_in.unload(model.id)
            raise
        self._changes.note(by, f"Added the model {name}", after={"provider": model.provider, "model": model.served_as})
        place = "on your own hardware" if model.local else "at a hosted provider, which will see the conversation"
        return " ".join([f"{name} is ready. It runs {place}, with a window of {model.window:,} tokens.", *notes])

    async def replace_key(self, model: Model, key: str, by: str) -> None:
        if model.provider == BUILT_IN:
            raise Invalid("A built-in model needs no key.")
        if not (key := key.strip()):
            raise Invalid("Give the new key.")
        if not re.fullmatch(_KEY_PATTERN, key):
            raise Invalid("That is not a key: it has a space or an unusual character in it. Copy it again.")
        require_safe_for_key(model.url, key)
        await try_out(self._gateway, model, key)
        self._store_key(model, key)
        self._changes.note(by, f"Replaced the key of the model {model.name}")

    def note_thinking(self, model: Model, unmarked: bool) -> None:
        with self._database.write() as session:
            session.execute(sa.update(Model).filter_by(id=model.id).values(thinks_unmarked=unmarked))

    def set_prices(self, model: Model, prices: Prices, by: str) -> None:
        if (prices.input is None) != (prices.output is None):
            raise Invalid("Give both prices, or neither. A model that costs nothing has 0 for both.")
        before = {"input": model.input_price, "output": model.output_price}
        model.input_price, model.output_price = prices.input, prices.output
        with self._database.write() as session:
            price_the_past(session, session.merge(model))
        read_back("The prices", model, self.get(model.id))
        self._changes.note(by, f"Set the prices of the model {model.name}", None, before, prices.model_dump())

    async def remove(self, model: Model, by: str) -> None:
        try:
            with self._database.write() as session:
                session.execute(sa.delete(Model).filter_by(id=model.id))
        except sa.exc.IntegrityError:
            raise Conflict(f"A resident uses {model.name}. Give them another model first.") from None
        self._store_key(model, None)
        await self._built_in.unload(model.id)
        self._changes.note(by, f"Removed the model {model.name}")

    async def check(self) -> list[Finding]:
        return list(await asyncio.gather(*map(self._check, self.all())))

    async def _check(self, model: Model) -> Finding:
        part = f"model {model.name}"
        if model.provider == BUILT_IN:
            if model.url.startswith("/") and not Path(model.url).exists():
                return Finding(part, False, f"{model.url} is missing.", "Put the file back, or add another model.")
            return Finding(part, True, "Loaded." if self._built_in.is_loaded(model) else "Loads when it is first used.")
        try:
            await list_offers(await self._connections.to(model), timeout=3)
        except ModelUnreachable as error:
            return Finding(part, False, str(error), "Residents on it cannot reply until then; messages are kept.")
        except ModelFailed:
            return Finding(part, True, "Its server answers, but does not list its models.")
        return Finding(part, True, "Its server answers.")

    def _describe(self, request: ModelRequest, name: str) -> Model:
        provider, served_as = find_provider(request.provider), request.model or ""
        url = provider.base_url(request.url)
        return Model(
            name=name,
            provider=provider.name,
            dialect=provider.dialect_for(served_as),
            url=url,
            served_as=served_as,
            # Ollama passes models with this ending on to its makers' servers.
            local=is_local(url) and not provider.key_variable and not served_as.endswith((":cloud", "-cloud")),
            window=request.context or provider.usual_window,
        )

    def _key_for(self, model: Model, request: ModelRequest) -> str | None:
        """The key that was given, or else the one already stored for the very same address."""
        stored = self._secrets.current.model_keys
        key = request.key or next((stored[m.id] for m in self.all() if m.url == model.url and m.id in stored), None)
        provider = PROVIDERS[model.provider]
        if not key and provider.key_variable and model.url == provider.url:
            raise Invalid(f"{provider.title} needs an API key. On the command line, set {provider.key_variable}.")
        require_safe_for_key(model.url, key)
        return key

    def _keep(self, model: Model, key: str | None) -> None:
        self._require_unused(model.name)
        self._store_key(model, key)
        with self._database.write() as session:
            session.add(model)
        read_back(f"The model {model.name}", model, self.get(model.id))

    def _store_key(self, model: Model, key: str | None) -> None:
        self._secrets.change("model_keys", {model.id: key})
        read_back("The key", key, self._secrets.current.model_keys.get(model.id))

    def _require_unused(self, name: str) -> None:
        if any(name_key(model.name) == name_key(name) for model in self.all()):
            raise Conflict(f"There is already a model called {name}. Choose another name, or remove that one first.")
