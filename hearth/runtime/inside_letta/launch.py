"""Serve Letta on a Unix socket: launch.py SOCKET"""

import ctypes
import gc
import importlib
import logging
import re
import sys
import traceback
import warnings
from pathlib import Path
from types import ModuleType
from typing import Any

import uvicorn
from fastapi import APIRouter

# The house gives Letta no files, no tools to run and nowhere to send telemetry.
_UNUSED_LIBRARIES = (
    *("markitdown", "mistralai", "nltk"),
    *(f"datamodel_code_generator{part}" for part in ("", ".model", ".parser.jsonschema")),
    *(f"fastmcp{part}" for part in ("", ".client.transports", ".client.auth.oauth")),
    *(f"opentelemetry.exporter.otlp.proto.grpc.{kind}_exporter" for kind in ("trace", "metric")),
)
_OF_AN_AGENT = "messages|messages/stream|core-memory/blocks|archival-memory|tools"
_USED_ROUTES = rf"(/v1)?/(health|providers|blocks|agents)/(import|\{{\w+\}}(/({_OF_AN_AGENT}))?)?"


class WithoutContent(logging.Formatter):
    """Letta's log messages quote whole prompts, so only where and what kind of failure is kept."""

    def format(self, record: logging.LogRecord) -> str:
        line = f"{self.formatTime(record)} {record.levelname} {record.name}:{record.lineno}"
        if error := sys.exception():
            line += f" {type(error).__name__}\n" + "".join(traceback.format_tb(error.__traceback__)[-2:])
        return line.rstrip()


def keep_content_out_of_logs() -> None:
    import letta.log  # noqa: F401 - it installs handlers when imported, so that must happen first

    handler = logging.StreamHandler()
    handler.setFormatter(WithoutContent())
    logging.basicConfig(handlers=[handler], force=True)
    logging.disable(logging.WARNING)


def leave_out_unused_libraries() -> None:
    """They take much memory, and nltk would download data at every start."""

    class Absent(ModuleType):
        def __getattr__(self, name: str) -> type:
            if name.startswith("__"):
                raise AttributeError(name)
            return type(name, (), {"__init__": lambda *_, **__: None})

    sys.modules.update({name: Absent(name) for name in _UNUSED_LIBRARIES})


def leave_out_unused_routes() -> None:
    """Building and describing Letta's hundreds of routes takes half of its start and a quarter of its memory."""
    add = APIRouter.add_api_route

    def add_if_used(router: APIRouter, path: str, *arguments: Any, **options: Any) -> None:
        if re.fullmatch(_USED_ROUTES, router.prefix + path):
            add(router, path, *arguments, **options)

    APIRouter.add_api_route = add_if_used  # type: ignore[method-assign, assignment]
    sys.argv.append("--no-generation")


def main(socket: str) -> None:
    gc.disable()
    leave_out_unused_libraries()
    leave_out_unused_routes()
    keep_content_out_of_logs()
    from letta.server.rest_api.app import app

    importlib.import_module("schema").create_tables()
    importlib.import_module("adjustments").adjust()
    warnings.simplefilter("ignore")
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    gc.freeze()
    gc.enable()
    Path(socket).unlink(missing_ok=True)
    uvicorn.run(app, uds=socket, loop="uvloop", http="httptools", log_config=None, timeout_keep_alive=3600)


if __name__ == "__main__":
    main(sys.argv[1])
