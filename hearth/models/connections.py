"""How each model is reached, and with which key. Nothing outside this package ever sees a key."""

from dataclasses import dataclass, field

import httpx

from hearth.house.settings import SecretsFile
from hearth.models.built_in import BuiltInModels
from hearth.models.model import Model
from hearth.models.protocols import PROTOCOLS
from hearth.models.providers import BUILT_IN, is_local

# A model on a processor can take many minutes to read a long conversation before it says anything.
_LOCAL_SILENCE, _HOSTED_SILENCE = 1800.0, 300.0


@dataclass(frozen=True)
class Connection:
    model: Model
    client: httpx.AsyncClient
    base_url: str
    key: str | None = field(repr=False)

    @property
    def headers(self) -> dict[str, str]:
        return PROTOCOLS[self.model.dialect].headers(self.key)

    @property
    def timeout(self) -> httpx.Timeout:
        return httpx.Timeout(_LOCAL_SILENCE if self.model.local else _HOSTED_SILENCE, connect=10)


class Connections:
    def __init__(self, secrets: SecretsFile, built_in: BuiltInModels) -> None:
        self._secrets = secrets
        self._built_in = built_in
        self._clients: dict[bool, httpx.AsyncClient] = {}

    async def to(self, model: Model, key: str | None = None) -> Connection:
        """`key` is for a model that is being tested and has none stored yet."""
        if model.provider == BUILT_IN:
            return Connection(model, await self._built_in.client(model), "/v1", None)
        local = is_local(model.url)
        if local not in self._clients:
            # A proxy named in the environment must never see what is said to a local model.
            self._clients[local] = httpx.AsyncClient(verify=httpx.create_ssl_context(), trust_env=not local)
        return Connection(model, self._clients[local], model.url, key or self._secrets.current.model_keys.get(model.id))

    async def close(self) -> None:
        for client in self._clients.values():
            await client.aclose()
