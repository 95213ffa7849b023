"""What the command line talks to. It is served only on the private socket, and reaching that is the sign-in."""

from fastapi import FastAPI

from hearth.root import Hearth
from hearth.web.commands import (
    alone,
    backups,
    gatherings,
    hands,
    house,
    letters,
    memory,
    models,
    passport,
    pictures,
    residents,
    talk,
    threshold,
    voice,
    ways_in,
    wellbeing,
)
from hearth.web.failures import as_json, new_app


def build_command_app(hearth: Hearth, address: str) -> FastAPI:
    app = new_app(hearth, as_json)
    app.state.address = address
    for topic in (
        talk,
        house,
        memory,
        models,
        residents,
        threshold,
        wellbeing,
        voice,
        passport,
        backups,
        letters,
        pictures,
        gatherings,
        hands,
        ways_in,
        alone,
    ):
        app.include_router(topic.router)
    return app
