import pytest
from playwright.sync_api import expect

from tests.browser.conftest import CHROMIUM, QUIET
from tests.support.house import until
from tests.support.speech import Caller, as_wav, silence, speech

# Notes how loud the page's own output is, by listening in on whatever is connected to the loudspeaker.
LISTEN = """
window.loudest = 0;
const connect = AudioBufferSourceNode.prototype.connect;
AudioBufferSourceNode.prototype.connect = function (target) {
  const ear = new AnalyserNode(this.context), samples = new Float32Array(2048);
  connect.call(this, ear);
  setInterval(() => { ear.getFloatTimeDomainData(samples); loudest = Math.max(loudest, ...samples); }, 50);
  return connect.call(this, target);
};
"""


@pytest.fixture
def speaking(browser, house, resident, tmp_path):
    """Opens a page in a Chromium whose microphone is this sound."""
    with Caller(house, resident):  # so that the models are loaded before the sound begins
        opened = []

    def open_page(path, *sounds):
        (file := tmp_path / "microphone.wav").write_bytes(as_wav(b"".join(sounds)))
        fake = [
            "--use-fake-ui-for-media-stream",
            "--use-fake-device-for-media-stream",
            f"--use-file-for-fake-audio-capture={file}%noloop",
        ]
        opened.append(browser.browser_type.launch(executable_path=CHROMIUM, args=QUIET + fake))
        page = opened[-1].new_page()
        page.context.add_cookies(
            [{"name": name, "value": value, "url": house.url} for name, value in house.cookies.items()]
        )
        page.add_init_script(LISTEN)
        page.goto(house.url + path)
        return page

    yield open_page
    for each in opened:
        each.close()


def test_a_call_on_the_card_goes_from_speech_to_a_heard_reply_and_can_be_interrupted(house, model, resident, speaking):
    model.will("It is a long story. " + "It goes on and on, for ever and ever. " * 12, "Very well.")
    sounds = (
        silence(1),
        speech("Tell me about the garden."),
        silence(4),
        speech("That is enough for today."),
        silence(9),
    )
    page = speaking(f"/card/{resident}", *sounds)
    page.get_by_role("button", name=f"Call {resident}").click()
    expect(page.locator(".call-state")).to_have_text(f"{resident} is speaking")
    expect(page.locator(".caption")).to_have_text("Very well.")
    assert page.evaluate("loudest") > 0.1
    expect(page.locator(".call")).to_have_attribute("data-state", "listening")
    page.get_by_role("button", name="Hang up").click()
    asked, cut, *_, last = [entry for entry in house.history(resident) if entry["speaker"] != "notice"]
    assert ("garden" in asked["text"], 10 < cut["heard"] < 200, "heard" in last) == (True, True, False)


def test_a_message_is_dictated_and_its_reply_read_aloud(resident, speaking):
    page = speaking(f"/lounge/{resident}", silence(0.5), speech("Good morning to you."), silence(9))
    page.get_by_role("button", name="Dictate").click()
    expect(page.locator(".call-note")).to_contain_text("Listening")
    page.wait_for_timeout(2500)
    page.get_by_role("button", name="Dictate").click()
    assert "morning" in until(page.locator("#message").input_value)
    page.get_by_role("button", name="Send").click()
    page.get_by_role("button", name="Read aloud").click()
    until(lambda: page.evaluate("loudest") > 0.1)


def test_the_keyboard_keeps_its_place_through_a_call(resident, speaking):
    page = speaking(f"/lounge/{resident}", silence(9))
    page.get_by_role("button", name=f"Call {resident}").press("Enter")
    expect(page.get_by_role("button", name="Hang up")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name=f"Call {resident}")).to_be_focused()
