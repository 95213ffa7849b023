"""A few changes to Letta 0.16.8 as it is loaded. Each removes work, and none changes what a model is asked."""

import functools
import importlib
import json
from collections import OrderedDict
from typing import Any

import httpx
import letta.server.db as database
import letta.server.rest_api.utils as api_helpers
from letta.agents.letta_agent_v3 import LettaAgentV3
from letta.llm_api import openai_client
from letta.services.message_manager import MessageManager
from letta.services.provider_manager import ProviderManager
from letta.services.step_manager import StepManager
from sqlalchemy import event, text

_VIEWS_KEPT = 16
_SDK_MODULES = (
    "openai.resources.chat.completions.completions",
    "openai.resources.responses.responses",
    "anthropic.resources.beta.messages.messages",
)


def keep_prepared_statements() -> None:
    """Letta turns them off for the sake of connection poolers, and there is none here."""

    @event.listens_for(database.engine.sync_engine, "do_connect")
    def with_cache(dialect: object, record: object, arguments: object, options: dict[str, Any]) -> None:
        options["prepared_statement_cache_size"] = 200


def share_one_connection_pool() -> None:
    """Letta makes a client for every call, and each one loads the system's certificates."""
    shared = httpx.AsyncClient(verify=False, timeout=None, trust_env=False)  # it only ever calls the gateway
    openai_client.AsyncOpenAI = functools.partial(openai_client.AsyncOpenAI, http_client=shared, max_retries=0)
    anthropic: Any = importlib.import_module("anthropic")
    anthropic.AsyncAnthropic.__init__ = functools.partialmethod(anthropic.AsyncAnthropic.__init__, http_client=shared)


def skip_request_transforms() -> None:
    """The SDKs walk every message in search of Python objects to convert, and Letta passes plain data."""

    async def without_omitted(data: dict[str, Any], _: object) -> dict[str, Any]:
        return {key: value for key, value in data.items() if type(value).__name__ not in ("Omit", "NotGiven")}

    for name in _SDK_MODULES:
        module: Any = importlib.import_module(name)
        module.async_maybe_transform = without_omitted


def remember_views() -> None:
    """Letta reads the whole live window from Postgres for every step. The house never edits a message in place."""
    read_from_database = MessageManager.get_messages_by_ids_async
    views: OrderedDict[str, dict[str, Any]] = OrderedDict()

    async def read(self: object, message_ids: list[str], actor: object) -> list[Any]:
        if not message_ids:
            return []
        known = views.setdefault(message_ids[0], {})
        views.move_to_end(message_ids[0])
        if len(views) > _VIEWS_KEPT:
            views.popitem(last=False)
        if missing := [each for each in message_ids if each not in known]:
            known.update((message.id, message) for message in await read_from_database(self, missing, actor))
        return [known[each].model_copy() for each in message_ids if each in known]

    MessageManager.get_messages_by_ids_async = read


async def _nothing(*_: object, **__: object) -> None:
    return


def skip_model_listing() -> None:
    """Letta asks each new provider for its models, which the gateway does not tell."""
    ProviderManager._sync_default_models_for_provider = _nothing


def really_delete_providers() -> None:
    """Letta only marks them, and the house makes one for every agent that it builds."""

    async def delete(_: object, provider_id: str, actor: object) -> None:
        async with database.db_registry.async_session() as session:
            await session.execute(text("DELETE FROM providers WHERE id = :id"), {"id": provider_id})

    ProviderManager.delete_provider_by_id_async = delete


def skip_step_ledger() -> None:
    """The gateway meters every call, so Letta's rows for runs and steps would only pile up unread."""
    checkpoint = LettaAgentV3._checkpoint_messages

    async def checkpoint_without_step(self: object, run_id: object, step_id: object, **messages: object) -> None:
        await checkpoint(self, run_id, None, **messages)

    StepManager.log_step_async = _nothing
    LettaAgentV3._record_step_metrics = lambda *_, **__: None
    LettaAgentV3._checkpoint_messages = checkpoint_without_step
    LettaAgentV3._step = functools.partialmethod(LettaAgentV3._step, enforce_run_id_set=False)


def leave_time_out_of_tool_results() -> None:
    """It is in UTC, which contradicts the house's own time line, and a rebuild could not reproduce it."""

    def wrap(was_success: bool, response_string: object, timezone: object) -> str:
        wrapped = {"status": "OK" if was_success else "Failed", "message": response_string}
        return json.dumps(wrapped, indent=2, ensure_ascii=False)

    api_helpers.package_function_response = wrap


def adjust() -> None:
    keep_prepared_statements()
    share_one_connection_pool()
    skip_request_transforms()
    remember_views()
    skip_model_listing()
    really_delete_providers()
    skip_step_ledger()
    leave_time_out_of_tool_results()
