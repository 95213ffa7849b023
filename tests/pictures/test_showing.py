import io

import pytest
from PIL import Image

from hearth.house.errors import HearthError
from hearth.house.images import read_picture, write_picture
from tests.support.house import until
from tests.support.model_server import Answer
from tests.support.pictures import painted, photograph

JPEG_IN_BASE64 = b"/9j/"


def show(house, name, text="Look"):
    path = house.ask("PUT", "/pictures", photograph("JPEG"), name=name)
    return path, list(house.client.follow("POST", "/say", {"text": text, "pictures": [path]}, name=name))


@pytest.mark.parametrize("form", ["JPEG", "HEIF", "PNG", "WEBP"])
def test_a_photograph_is_turned_upright_scaled_and_stripped(form):
    written = write_picture(read_picture(photograph(form), 150), "jpg")
    picture = Image.open(io.BytesIO(written))
    assert (picture.size, dict(picture.getexif()), b"Telltale" in written) == ((100, 150), {}, False)
    assert picture.getpixel((50, 10))[0] > 200 > picture.getpixel((50, 140))[0]


def test_what_is_not_a_picture_or_is_too_large_is_refused():
    Image.new("1", (10_000, 9000)).save(vast := io.BytesIO(), "PNG")
    for content, words in (
        (b"<svg/>", "not a picture"),
        (b"", "not a picture"),
        (painted((900, 900))[:200], "not a picture"),
        (bytes(31 * 10**6), "30 MB"),
        (vast.getvalue(), "million pixels"),
    ):
        with pytest.raises(HearthError, match=words):
            read_picture(content, 100)


@pytest.mark.parametrize(
    ("options", "part"),
    [
        ({}, b'"image_url"'),
        ({"provider": "anthropic"}, b'"media_type": "image/jpeg"'),
        ({"provider": "google"}, b'"inlineData"'),
        ({"provider": "openai", "model": "gpt-5"}, b'"input_image"'),
    ],
)
def test_each_kind_of_model_is_sent_the_picture_in_its_own_way(house, model, options, part):
    show(house, house.add_resident(model, key="sk-test", **options), "")
    assert (part in model.requests[0].raw, model.requests[0].raw.count(JPEG_IN_BASE64)) == (True, 1)


def test_an_old_picture_leaves_the_prompt_until_it_is_looked_at_and_goes_when_forgotten(house, model, resident):
    path, events = show(house, resident)
    for text in ("One", "Two", "Three"):
        house.say(resident, text)
    assert house.use_tool(model, resident, "look_at_picture", path=path)[0]
    assert [JPEG_IN_BASE64 in each.raw for each in model.requests] == [True, True, True, False, False, True]
    thumbnails = (
        house.home / "index/thumbnails" / house.query("SELECT id FROM residents WHERE name = ?", resident)[0][0]
    )
    assert len(list(thumbnails.iterdir())) == 1
    house.ask("POST", "/forget", {"messages": [events[0]["exchange"]], "confirm": resident}, name=resident)
    assert house.ask("GET", "/pictures", name=resident, limit=5) == []
    until(lambda: not list(thumbnails.iterdir()))


def test_for_a_model_that_cannot_see_the_steward_is_told_and_the_reply_still_comes(house, model, resident):
    refusal = Answer(status=500, error={"error": {"message": "image input is not supported"}})
    model.rule = lambda request: refusal if JPEG_IN_BASE64 in request.raw else Answer("I cannot see it.")
    _, events = show(house, resident)
    assert "does not take pictures" in next(each["notice"] for each in events if "notice" in each)
    assert (events[-1]["ended"]["text"], "cannot see pictures" in model.requests[-1].messages[-1][1]) == (
        "I cannot see it.",
        True,
    )
    house.say(resident, "Never mind")
    assert len(model.requests) == 3
