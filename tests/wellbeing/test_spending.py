import json

import pytest

from hearth.house.errors import HearthError
from tests.support.model_server import Answer


def model_of(house, name):
    return house.ask("GET", "/resident", name=name)["model"]


def test_cost_is_unknown_until_there_is_a_price_and_a_new_price_leaves_the_past_alone(house, model, resident, steward):
    def total():
        return house.ask("GET", "/usage", name=resident)["total"][0]

    model.rule = lambda _: Answer("Yes.", input_tokens=1000)
    house.say(resident, "One")
    assert (total()["cost"], total()["in_words"]) == (None, "unknown")
    assert "$0.00" not in steward.get(f"/residents/{resident}/spending").text
    house.run("model", "price", model_of(house, resident), "--input", "$2000", "--output", "0")
    house.run("model", "price", model_of(house, resident), "--input", "500,5", "--output", "0")
    steward.post(f"/lounge/{resident}/messages", json={"text": "Two", "request_id": "a"})
    house.say(resident, "Three")
    used = json.loads(house.run("usage", resident, "--days", "7", "--json").stdout)
    assert (used["total"][0]["cost"], len(used["day"]), used["day"][-1]["calls"]) == (pytest.approx(3.001), 7, 3)
    assert [(each["key"], each["calls"]) for each in used["way_in"]] == [("command line", 2), ("lounge", 1)]
    assert (
        "two ways" in house.run("model", "price", model_of(house, resident), "--input", "1,250", "--output", "0").stderr
    )


def test_a_cap_stops_calls_says_so_and_keeps_the_message(house, model, resident):
    house.run("cap", resident, "--daily-tokens", "1,500")
    model.rule = lambda _: Answer(tools=[("list_files", {})], input_tokens=1000)
    assert "daily cap of 1,500 tokens is reached" in house.say(resident, "Go round for ever").problem
    assert "cap" in house.say(resident, "And now?").problem
    assert (len(model.requests), house.record(resident)[-2]) == (2, ("person", "And now?"))
    (glance,) = [each for each in house.ask("GET", "/status") if each["name"] == resident]
    assert (glance["state"], "cap" in glance["needs"][0]) == ("needs attention", True)
    house.run("cap", resident, "--daily-tokens", "none")
    model.will("Back again.")
    assert house.say(resident, "Now").text == "Back again."


def test_the_houses_cap_survives_a_restart_and_an_unpriced_hosted_model_cannot_slip_under_it(another_house, model):
    house = another_house()
    name = house.add_resident(model)
    house.query("UPDATE models SET local = 0")
    house.ask("PATCH", "/caps", {"monthly_cost": "0.01"})
    assert "has no price" in house.say(name, "One").problem
    house.ask("PUT", "/models/prices", {"input": 1000, "output": 1000}, name=model_of(house, name))
    house.stop()
    house.start()
    assert "The house’s monthly cap of $0.01 is reached" in house.say(name, "Two").problem
    assert model.requests == []
    with pytest.raises(HearthError, match="daily_cost"):
        house.ask("PATCH", "/caps", {"daily_cost": "-1"})
