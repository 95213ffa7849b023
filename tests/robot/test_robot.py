import itertools

import httpx
import pytest
from websockets.exceptions import InvalidStatus

from hearth.house.errors import HearthError
from tests.support.house import free_port, until
from tests.support.model_server import Answer
from tests.support.robot import Robot
from tests.support.speech import as_wav

_devices = (f"AA:BB:CC:00:00:{number:02X}" for number in itertools.count())


@pytest.fixture(scope="module")
def link(house):
    yield house.ask("PUT", "/robots/line", {"address": f"127.0.0.1:{free_port()}"})
    house.ask("PUT", "/robots/line", {"address": ""})


@pytest.fixture
def robot(house, link, resident):
    made = Robot(link, next(_devices))
    house.ask("PUT", "/robots", robot=made.device, name=resident)
    with made:
        yield made


def test_its_line_serves_nothing_else_and_hears_only_a_robot_that_is_approved(house, link, resident):
    root, device = link.rsplit("/", 2)[0], next(_devices)
    with httpx.Client(trust_env=False, cookies=house.cookies) as client:
        assert {
            client.get(root + path).status_code for path in ("/", "/healthz", "/house", "/v1/models", "/wrong/")
        } == {404}
    robot = Robot(link, device)
    assert robot.configured.json().keys() == {"websocket", "server_time"}
    with pytest.raises(InvalidStatus), robot:
        pass
    assert house.run("robot", "assign", device.lower().replace(":", "-"), resident).returncode == 0
    assert Robot(link, device, "an impostor").configured.status_code == 403
    with robot:
        assert (robot.hello["transport"], robot.hello["audio_params"]["sample_rate"]) == ("websocket", 24000)
        house.ask("DELETE", "/robots", robot=device)
        assert robot.closed.wait(3)
    with pytest.raises(InvalidStatus), robot:
        pass
    with pytest.raises(HearthError, match="from the internet"):
        house.ask("PUT", "/robots/line", {"address": "0.0.0.0"})


def test_a_turn_is_heard_answered_in_real_time_with_a_face_and_a_nod(house, model, resident, robot):
    model.will(
        Answer(tools=[("move_head", {"pitch": 20}), ("set_lights", {"red": 168, "green": 80, "blue": 0})]),
        "I am glad to hear it. The garden needs the rain.",
    )
    robot.says("Hi, Stack Chan.")
    robot.send(type="listen", state="start", mode="auto")
    robot.says("It is raining in the garden.")
    robot.waits_for(type="tts", state="stop")

    assert next((each["text"], each["way_in"]) for each in house.history(resident)) == (
        robot.waits_for(type="stt")["text"],
        "robot",
    )
    assert "raining in the garden" in house.record(resident)[0][1].lower()
    assert robot.calls == [
        ("self.robot.set_head_angles", {"yaw": 0, "pitch": 20, "speed": 150}),
        ("self.robot.set_led_color", {"red": 168, "green": 80, "blue": 0}),
    ]
    assert robot.waits_for(type="llm")["emotion"] == "happy"
    first = robot.packets[0][0]
    assert (
        robot.dropped,
        max(place - (arrived - first) / 0.06 for place, (arrived, _) in enumerate(robot.packets)) < 20,
    ) == (0, True)
    with house.steward() as steward:
        assert "needs the rain" in steward.put("/voice/dictation", content=as_wav(robot.heard())).json()["text"].lower()
    assert "heard" not in house.history(resident)[-1]


def test_a_tap_interrupts_it_and_reassigning_it_takes_effect_at_once(house, model, resident, robot):
    model.will("Once upon a time there was a heron. " * 6)
    robot.send(type="listen", state="start", mode="manual")
    robot.says("Tell me a story.", 0.2)
    robot.send(type="listen", state="stop")
    until(lambda: len(robot.packets) > 15, 120)
    robot.send(type="abort")
    robot.waits_for(type="tts", state="stop")
    assert (until(lambda: house.history(resident)[1].get("heard")) < 100, len(robot.packets) < 100) == (True, True)

    house.ask("PUT", "/robots", robot=robot.device, name=house.add_resident(model))
    assert robot.closed.wait(3)
    house.say(resident, "Hello")
    assert "move_head" not in model.requests[-1].tools
