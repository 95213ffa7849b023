import json
import signal

import pytest

from hearth.house.errors import HearthError, Invalid
from hearth.pictures.workflow import filled_in, read_workflow
from tests.support.house import unique, until
from tests.support.pictures import Comfy, HostedMakers

OWN_WORKFLOW = {
    "6": {"class_type": "CLIPTextEncode", "inputs": {"text": "what was there before"}},
    "7": {"class_type": "CLIPTextEncode", "inputs": {"text": "blurry"}},
    "8": {"class_type": "FluxGuidance", "inputs": {"conditioning": ["6", 0]}},
    "5": {"class_type": "EmptySD3LatentImage", "inputs": {"width": 1024, "height": 1024, "batch_size": 4}},
    "3": {"class_type": "KSampler", "inputs": {"positive": ["8", 0], "negative": ["7", 0], "seed": 1}},
}


@pytest.fixture
def add_maker(house):
    yield lambda **new: house.ask("POST", "/picture-makers", {"name": (name := unique("maker")), **new}) and name
    for maker in house.ask("GET", "/picture-makers"):
        house.ask("DELETE", "/picture-makers", maker=maker["name"])


@pytest.fixture
def comfy(add_maker):
    with Comfy() as server:
        server.name = add_maker(url=server.url, patience=30)
        yield server


def make(house, name, prompt="A heron", **wish):
    return house.client.wait(lambda _: None, "POST", "/pictures", {"prompt": prompt, **wish}, name=name)


def test_a_residents_picture_does_not_hold_up_talk_and_lands_with_its_prompt_maker_and_seed(
    house, model, resident, comfy, steward
):
    comfy.go.clear()
    assert house.use_tool(model, resident, "make_picture", prompt="A heron at dusk", shape="wide")[0]
    until(lambda: 'value="0.5"' in steward.get(f"/lounge/{resident}").text)
    assert house.say(resident, "Meanwhile").state == "done"
    comfy.go.set()
    (picture,) = until(lambda: house.ask("GET", "/pictures", name=resident, limit=5))
    inputs = {node["class_type"]: node["inputs"] for node in comfy.graphs[0].values()}
    assert (picture["prompt"], picture["seed"], picture["author"]) == (
        "A heron at dusk",
        str(inputs["KSampler"]["seed"]),
        resident,
    )
    assert picture["maker"] == f"{comfy.name} (dream-xl.safetensors)"
    assert inputs["EmptyLatentImage"]["width"] > inputs["EmptyLatentImage"]["height"]
    until(lambda: picture["path"] in steward.get(f"/lounge/{resident}").text)
    house.say(resident, "Well?")
    assert f"is ready, and has been shown: {picture['path']}" in model.requests[-1].messages[-1][1]
    steward.post(f"/residents/{resident}/portrait-from", json={"path": picture["path"]}).raise_for_status()
    assert house.ask("GET", "/resident", name=resident)["portrait"]


@pytest.mark.parametrize(
    ("ending", "words"),
    [
        ("invalid", "Value not in list"),
        ("error", "Out of memory"),
        ("lost", "lost the job"),
        ("junk", "not a picture"),
        ("down", "cannot be reached"),
    ],
)
def test_a_failure_is_told_to_both_and_no_hosted_maker_stands_in(
    house, model, resident, comfy, add_maker, ending, words
):
    with HostedMakers() as hosted:
        house.ask(
            "PATCH",
            "/picture-makers",
            {"allow": [resident]},
            maker=add_maker(kind="openai", url=hosted.url, key=hosted.KEY),
        )
        comfy.ending = ending
        if ending == "down":
            comfy.close()
        with pytest.raises(HearthError, match=words):
            make(house, resident)
        assert hosted.bodies == []
    assert words in house.record(resident)[-1][1]
    house.say(resident, "Hello")
    assert words in model.requests[-1].messages[-1][1]


def test_a_workflow_that_was_damaged_on_the_disk_is_not_blamed_on_its_maker(house, resident, comfy, add_maker):
    name = add_maker(url=comfy.url, workflow=json.dumps(OWN_WORKFLOW))
    next(house.home.glob(f"*/{name}.json")).write_text("{")
    with pytest.raises(HearthError, match="workflow is not JSON"):
        make(house, resident, maker=name)
    assert comfy.graphs == []


def test_cancelling_or_running_out_of_patience_stops_that_job_in_comfy(house, resident, comfy, add_maker, meanwhile):
    comfy.go.clear()
    making = meanwhile(make, house, resident)
    until(lambda: comfy.graphs)
    assert house.run("picture", "cancel", resident).returncode == 0
    assert "cancelled" in str(making.exception())
    with pytest.raises(HearthError, match=r"within 0\.4 seconds"):
        make(house, resident, maker=add_maker(url=comfy.url, patience=0.4))
    assert len(comfy.cancelled) == 2


@pytest.mark.parametrize(
    ("kind", "refusal"), [("openai", "safety system"), ("google", "IMAGE_SAFETY"), ("mistral", "rather not")]
)
def test_a_hosted_maker_is_off_for_residents_declines_plainly_and_keeps_its_cap(
    house, model, resident, add_maker, kind, refusal
):
    with HostedMakers() as hosted:
        maker = add_maker(kind=kind, url=hosted.url, key=hosted.KEY, daily_cap=2)
        assert "no tool" in house.use_tool(model, resident, "make_picture", prompt="A heron", maker=maker)[1]
        with pytest.raises(HearthError, match="only when named"):
            make(house, resident)
        assert make(house, resident, maker=maker).endswith(".png")
        with pytest.raises(HearthError, match=refusal):
            make(house, resident, "Something forbidden", maker=maker)
        with pytest.raises(HearthError, match="cap of 2"):
            make(house, resident, maker=maker)
        with pytest.raises(HearthError, match=r"refused the key\.$"):
            make(house, resident, maker=add_maker(kind=kind, url=hosted.url, key="wrong"))
        assert len(hosted.bodies) == 2


def test_a_picture_that_a_kill_cut_short_is_owned_up_to(another_house, model):
    with Comfy() as comfy:
        house = another_house()
        house.ask("POST", "/picture-makers", {"name": "own", "url": comfy.url, "workflow": json.dumps(OWN_WORKFLOW)})
        comfy.go.clear()
        house.use_tool(model, name := house.add_resident(model), "make_picture", prompt="A heron")
        assert until(lambda: comfy.graphs)[0]["6"]["inputs"]["text"] == "A heron"
        house.stop(signal.SIGKILL)
    assert "The house stopped" in house.start().record(name)[-1][1]


def test_the_stewards_workflow_gets_the_prompt_the_seed_and_the_shape():
    graph = filled_in(read_workflow(json.dumps(OWN_WORKFLOW)), 'A "heron" {prompt}', 7, "tall")
    assert [graph[node]["inputs"]["text"] for node in "67"] == ['A "heron" {prompt}', "blurry"]
    assert (graph["3"]["inputs"]["seed"], graph["5"]["inputs"]) == (7, {"width": 832, "height": 1280, "batch_size": 1})


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("<html>", "not JSON"),
        ('{"nodes": [], "links": []}', r"Export \(API\)"),
        ('{"1": {"inputs": {"positive": ["1", 0]}}}', "where the prompt goes"),
    ],
)
def test_a_workflow_that_cannot_be_used_says_why(text, words):
    with pytest.raises(Invalid, match=words):
        read_workflow(text)
