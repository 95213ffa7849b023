import asyncio
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

import hearth.root  # noqa: F401 - declares every table
from hearth.access.door import Door
from hearth.house.changes import ChangeLog
from hearth.house.database import Database
from hearth.house.errors import NotSignedIn, TooOften
from hearth.house.paths import Home
from hearth.house.settings import open_secrets
from tests.support.house import PASSPHRASE


def test_guesses_are_limited_and_sign_ins_lapse(tmp_path):
    now = [datetime(2027, 1, 1, tzinfo=UTC)]

    async def scenario(door):
        await door.accept_invitation(door.invitation, "cafe\u0301 au lait", "")
        outcomes = await asyncio.gather(*(door.sign_in("wrong", "") for _ in range(8)), return_exceptions=True)
        assert [type(outcome) for outcome in outcomes] == [NotSignedIn] * 5 + [TooOften] * 3
        with pytest.raises(TooOften):
            await door.sign_in("café au lait", "")
        now[0] += timedelta(seconds=16)
        token = await door.sign_in("café au lait", "")
        assert bool(door.device(token))
        now[0] += timedelta(days=91)
        assert not bool(door.device(token))

    with closing(Database(tmp_path / "db")) as database:
        changes = ChangeLog(database, lambda: now[0])
        asyncio.run(scenario(Door(database, open_secrets(Home(tmp_path)), changes, lambda: now[0])))
    assert "$argon2id$" in Home(tmp_path).secrets.read_text()


def test_the_link_works_once_and_a_reset_signs_everyone_out(another_house):
    home = another_house()
    form = {"passphrase": "a new passphrase", "again": "a new passphrase", "name": "Keeper", "time_zone": "UTC"}
    with home.visitor() as visitor:
        token = home.link.split("=")[1]
        assert visitor.post("/welcome", json={**form, "token": "guess"}).status_code == 403
        for mistake in ({"again": "other"}, {"passphrase": "short", "again": "short"}, {"time_zone": "Mars"}):
            assert visitor.post("/welcome", json={**form, **mistake, "token": token}).status_code == 400
        with home.steward() as steward:
            assert steward.get("/house").status_code == 200
            assert visitor.post("/welcome", json={**form, "token": token}).status_code == 403
            token = home.run("passphrase", "reset").stdout.split("=")[1].strip()
            assert steward.get("/house").status_code == 401
        assert visitor.post("/sign-in", json={"passphrase": PASSPHRASE}).status_code == 401
        assert "HttpOnly" in visitor.post("/welcome", json={**form, "token": token}).headers["set-cookie"]
        cookies = dict(visitor.cookies)
        visitor.post("/sign-out").raise_for_status()
        visitor.cookies = cookies
        assert visitor.get("/house").status_code == 401
        assert visitor.post("/sign-in", json={"passphrase": "a new passphrase"}).status_code == 200
