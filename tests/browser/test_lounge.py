import signal

import pytest
from playwright.sync_api import expect

from bench.common import fill_record
from tests.support.house import until
from tests.support.model_server import Answer, echo


@pytest.fixture
def lounge(house, resident, visit):
    return visit(house, f"/lounge/{resident}")


def send(page, text):
    page.locator("#message").fill(text)
    page.keyboard.press("Enter")


def test_from_the_printed_link_to_a_conversation_that_outlasts_a_restart(another_house, model, context):
    home, page = another_house(), context.new_page()
    page.goto(home.link)
    expect(page.get_by_label("Your time zone")).to_have_value("Europe/Lisbon")
    page.get_by_label("Your name").fill("Keeper")
    page.get_by_label("A passphrase").fill("kettle on the hob")
    page.get_by_label("The passphrase again").fill("kettle on the hob")
    page.get_by_role("button", name="Continue").click()
    page.get_by_text("Use a server").click()
    form = page.locator("details[open] > form")
    form.get_by_label("Address").fill(model.url)
    form.get_by_role("button", name="List models").click()
    expect(form.locator("[name=model]")).to_have_value("scripted")
    model.will(Answer(status=401))
    form.get_by_role("button", name="Test and add").click()
    expect(form.locator(".outcome")).to_contain_text("refused the key")
    form.get_by_role("button", name="Test and add").click()
    page.get_by_label("Their name").fill("First")
    page.get_by_label("Who they are").first.fill("A patient gardener.")
    page.get_by_role("button", name="Move in").click()
    send(page, "Good evening")
    expect(page.locator(".reply")).to_have_text("You said: Good evening")
    assert "A patient gardener." in model.requests[-1].messages[0][1]
    home.stop()
    expect(page.locator("#connection")).to_be_visible()
    send(page, "Still there?")
    expect(page.locator("#trouble")).to_contain_text("cannot be reached")
    home.start()
    expect(page.locator("#connection")).to_be_hidden()
    page.get_by_role("button", name="Send", exact=True).click()
    expect(page.locator(".reply")).to_have_text(["You said: Good evening", "You said: Still there?"])
    assert model.requests[-1].dialogue[0] == "Good evening"


def test_a_reply_streams_with_thoughts_and_tools_folded_away(model, lounge, gate):
    call = ("rewrite_block", {"block": "state", "text": "<i>Glad</i>"})
    model.will(Answer(thought="A hidden thought", tools=[call]), ["<think>Another</think>**Warm** ", gate, "welcome"])
    send(lounge, "hello")
    expect(lounge.locator(".reply strong")).to_have_text("Warm")
    expect(lounge.get_by_text("A hidden thought")).to_be_hidden()
    lounge.get_by_text("Thought, and used a tool").click()
    gate.set()
    expect(lounge.locator(".reply")).to_have_text("Warm welcome")
    expect(lounge.locator(".model")).to_have_text("scripted-0102")
    expect(lounge.get_by_text("<i>Glad</i>")).to_be_visible()
    expect(lounge.locator("#announcer")).to_have_text("Warm welcome")


def test_hostile_text_stays_text(model, lounge):
    hostile = '<img src=x onerror="document.title=1"> ![a](http://127.0.0.1:1/a.png) <script>document.title=1</script>'
    model.will(Answer(hostile, thought=hostile))
    send(lounge, hostile)
    expect(lounge.locator(".reply")).to_contain_text("<script>")
    expect(lounge.locator(".said")).to_have_text(hostile)
    expect(lounge.locator("#exchanges :is(img, script)")).to_have_count(0)


def test_stop_try_again_and_edit(model, lounge, gate):
    model.will(["Once upon", gate], "A second telling")
    send(lounge, "A story")
    expect(lounge.locator(".reply")).to_have_text("Once upon")
    lounge.get_by_role("button", name="Stop").click()
    expect(lounge.locator(".notice")).to_have_text("Stopped.")
    lounge.get_by_role("button", name="Try again").click()
    expect(lounge.locator(".reply")).to_have_text("A second telling")
    lounge.locator("#message").fill("An unrelated draft")
    lounge.get_by_role("button", name="Edit").click()
    expect(lounge.locator("#message")).to_have_value("A story")
    send(lounge, "A poem")
    expect(lounge.locator(".reply")).to_have_text("You said: A poem")
    expect(lounge.locator("#message")).to_have_value("An unrelated draft")
    lounge.get_by_text("Earlier versions").click()
    expect(lounge.locator(".aside .prose")).to_have_text(["A story", "Once upon", "A second telling"])


def test_a_failure_is_shown_with_a_way_to_retry(model, lounge):
    model.rule = lambda _: Answer(status=500)
    send(lounge, "hello")
    expect(lounge.locator(".notice")).to_contain_text("Your message is kept.")
    model.rule = echo
    lounge.get_by_role("button", name="Try again").click()
    expect(lounge.locator(".reply")).to_have_text("You said: hello")
    expect(lounge.locator(".notice")).to_have_count(0)


def test_after_the_house_is_killed_the_open_page_says_so_and_offers_to_retry(another_house, model, visit, gate):
    home = another_house()
    page = visit(home, f"/lounge/{home.add_resident(model)}")
    model.will(["Half", gate])
    send(page, "hello")
    expect(page.locator(".reply")).to_have_text("Half")
    home.stop(signal.SIGKILL)
    home.start()
    expect(page.locator(".notice")).to_contain_text("The house stopped while")
    page.get_by_role("button", name="Try again").click()
    expect(page.locator(".reply")).to_have_text("You said: hello")


def test_a_reply_outlives_its_tab_and_appears_in_every_other(house, model, resident, lounge, visit, gate):
    others = [visit(house, f"/lounge/{resident}") for _ in range(7)]
    model.will(["Begun", gate, " and finished"])
    send(lounge, "hello")
    expect(lounge.locator(".reply")).to_have_text("Begun")
    lounge.close()
    others.append(visit(house, f"/lounge/{resident}"))
    expect(others[-1].locator(".reply")).to_have_text("Begun")
    gate.set()
    for page in others:
        expect(page.locator(".reply")).to_have_text("Begun and finished")


def test_a_draft_survives_a_reload_and_a_refusal(lounge):
    lounge.locator("#message").fill("Half a thought")
    lounge.reload()
    expect(lounge.locator("#message")).to_have_value("Half a thought")
    send(lounge, "long " * 30_000)
    expect(lounge.locator("#trouble")).to_contain_text("send it in parts")
    assert len(lounge.locator("#message").input_value()) == 150_000


def test_history_scrolls_back_to_the_first_message_without_losing_the_place(house, resident, visit):
    fill_record(house, resident, [f"line {number}" for number in range(240)])
    page = visit(house, f"/lounge/{resident}")
    expect(page.get_by_text("line 239", exact=True)).to_be_in_viewport()
    while (shown := page.locator(".exchange").count()) < 120:
        oldest = page.locator(".said").first.text_content()
        page.evaluate("scrollTo(0, 0)")
        expect(page.locator(".exchange")).not_to_have_count(shown)
        expect(page.get_by_text(oldest, exact=True)).to_be_in_viewport()
    expect(page.locator(".said")).to_have_text([f"line {number}" for number in range(0, 240, 2)])
    expect(page.locator("#earlier")).to_be_hidden()


def test_the_keyboard_goes_from_the_message_box_to_the_menu_past_every_exchange(house, resident, visit):
    fill_record(house, resident, [f"line {number}" for number in range(10)])
    page = visit(house, f"/lounge/{resident}")
    for key in ("Shift+Tab", "Enter", "Tab"):
        page.keyboard.press(key)
    expect(page.get_by_role("link", name="The Hearth")).to_be_focused()


def test_each_tab_keeps_its_own_draft(house, resident, lounge, visit):
    other = visit(house, f"/lounge/{resident}")
    lounge.locator("#message").fill("Half a thought")
    send(other, "hello")
    expect(other.locator("#message")).to_have_value("")
    lounge.reload()
    expect(lounge.locator("#message")).to_have_value("Half a thought")


def test_the_newest_stays_in_sight_above_a_long_draft(house, resident, visit):
    fill_record(house, resident, [f"line {number}" for number in range(40)])
    page = visit(house, f"/lounge/{resident}")
    page.locator("#message").fill("A long thought\n" * 8)
    house.say(resident, "Meanwhile")
    reply = page.get_by_text("You said: Meanwhile").first
    until(lambda: reply.bounding_box()["y"] < page.locator(".hearthside").bounding_box()["y"], 10)
