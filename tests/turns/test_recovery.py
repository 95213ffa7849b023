"""Whatever dies, the message is kept, the failure is said aloud, and the resident answers again."""

import signal

import pytest

from tests.support.house import until
from tests.support.model_server import Answer, ModelServer


def start_reply(house, model, name, gate):
    model.will(["The first half", 1.1, ",", gate, " and the second."])
    events = house.client.follow("POST", "/say", {"text": "Tell me"}, name=name)
    next(event for event in events if event.get("reply") == ",")
    events.close()


def agents_of(house, home, name):
    (resident_id,) = home.query("select id from residents where name = ?", name)[0]
    with house.letta() as letta:
        return [agent["id"] for agent in letta.get("/v1/agents/", params={"name": resident_id}).json()]


def test_with_the_model_down_the_message_is_kept_and_seen_when_it_is_back(house):
    first = ModelServer()
    name = house.add_resident(first)
    first.close()
    assert "cannot be reached" in house.say(name, "Anyone home?").problem
    second = ModelServer(first.server_port)
    try:
        assert house.say(name, "Hello again").state == "done"
        assert "Anyone home?" in second.requests[-1].dialogue[0]
    finally:
        second.close()


def test_an_agent_that_is_missing_from_letta_is_rebuilt_unasked(house, model, resident):
    house.say(resident, "Remember the heron")
    (agent,) = agents_of(house, house, resident)
    with house.letta() as letta:
        letta.delete(f"/v1/agents/{agent}").raise_for_status()
    assert house.say(resident, "What bird?").state == "done"
    assert model.requests[-1].dialogue == ["Remember the heron", "You said: Remember the heron", "What bird?"]


def test_old_agents_leave_no_rows_in_letta(house, resident):
    house.ask("POST", "/resident/rebuild", name=resident)
    assert house.postgres("SELECT count(*) FROM providers WHERE is_deleted") == ["0"]


def test_an_exchange_that_letta_failed_to_store_is_not_missing_from_the_next_prompt(house, model, resident):
    house.say(resident, "Hello")
    house.postgres("ALTER TABLE messages ADD CONSTRAINT no_room CHECK (content::text NOT LIKE '%egret%') NOT VALID")
    try:
        assert house.say(resident, "Remember the egret").state == "done"
    finally:
        house.postgres("ALTER TABLE messages DROP CONSTRAINT no_room")
    assert house.say(resident, "What bird?").state == "done"
    assert (len(model.requests), model.requests[-1].dialogue[2]) == (3, "Remember the egret")


def test_letta_killed_in_the_middle_of_a_reply(house, model, resident, gate):
    start_reply(house, model, resident, gate)
    house.child("launch.py").kill()
    until(lambda: house.record(resident)[-1][0] == "notice")
    assert house.record(resident)[1:] == [
        ("resident", "The first half,"),
        ("notice", "Letta, which runs the residents' minds, stopped answering. Your message is kept."),
    ]
    assert model.requests[0].hung_up.wait(10)
    with house.visitor() as visitor:
        assert visitor.get("/healthz").status_code == 503
    assert house.say(resident, "Go on").state == "done"
    assert model.requests[-1].dialogue == ["Tell me", "The first half,", "Go on"]


def test_postgres_killed_between_turns_costs_nothing(house, model, resident):
    house.say(resident, "one")
    killed = house.child("bin/postgres")
    killed.kill()
    assert house.say(resident, "two").state == "done"
    assert model.requests[-1].dialogue == ["one", "You said: one", "two"]
    assert house.child("bin/postgres").pid != killed.pid


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_the_house_stopped_in_the_middle_of_a_reply(house, another_house, model, gate, meanwhile, how):
    home = another_house()
    name = home.add_resident(model)
    start_reply(home, model, name, gate)
    waiting = meanwhile(home.say, name, "I am waiting")
    until(lambda: ("person", "I am waiting") in home.record(name))
    home.stop(how)
    assert "kept" in waiting.result().problem
    home.start()
    until(lambda: ("resident", "You said: I am waiting") in home.record(name))
    assert ("notice", f"The house stopped while {name} was replying. Your message is kept.") in home.record(name)
    assert model.requests[-1].dialogue == ["Tell me", "The first half,", "I am waiting"]
    assert until(lambda: len(agents_of(house, home, name)) == 1)
    assert until(lambda: len(house.postgres(f"select id from block where value like 'I am {name}.%'")) == 1)


@pytest.mark.parametrize("victim", ["house", "letta"])
def test_killed_in_the_middle_of_a_tool(house, another_house, model, meanwhile, slow_git, victim):
    hold, environment = slow_git("ls-files")
    home = another_house(environment=environment)
    name = home.add_resident(model)
    call = Answer(tools=[("rewrite_block", {"block": "state", "text": "Changed."})])
    hold.touch()
    model.will(call)
    turn = meanwhile(home.say, name, "Note it")
    until(lambda: "tool" in dict(home.record(name)))
    if victim == "house":
        home.stop(signal.SIGKILL)
        (home.home / "rooms" / name.lower() / "memory/.git/index.lock").touch()
        hold.unlink()
        home.start()
    else:
        house.child("launch.py").kill()
        hold.unlink()
    assert "kept" in turn.result().problem
    with home.visitor() as visitor:
        until(lambda: visitor.get("/healthz").is_success)
    model.will(call, "Now it is done.")
    assert home.say(name, "Try once more").text == "Now it is done."
    roles = [role for role, _ in model.requests[1].messages]
    assert roles == ["system", "user", "assistant", "tool", "assistant", "user"]
    assert (b"may or may not have taken effect" in model.requests[1].raw) == (victim == "house")
    assert home.ask("GET", "/resident", name=name)["blocks"]["state"] == "Changed."
