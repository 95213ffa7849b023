from playwright.sync_api import expect

from tests.support.exports import DAY, START, TURNS, chatgpt, node, png, save, with_picture, zipped
from tests.support.house import unique


def test_the_steward_uploads_picks_rehearses_and_crosses(house, model, visit, tmp_path):
    mind, _ = house.add_model(url=model.url, model="scripted")
    picture, name = "file-CCCCCCCCCCCCCCCC", unique("Newcomer")
    theirs = chatgpt("tea", [node("user", with_picture(TURNS[0], picture), START), *TURNS[1:]], title="<img src=x> Tea")
    export = {
        "conversations.json": [theirs, chatgpt("work", ["Fix this", "Done"], START + 70 * DAY)],
        f"{picture}.png": png(),
    }
    page = visit(house, "/threshold")
    # Larger than any other request may be.
    files = [save(tmp_path / "export.zip", zipped(export)), save(tmp_path / "voice.wav", b"RIFF" + bytes(33 * 2**20))]
    page.get_by_label("Choose files").set_input_files(files)
    expect(page.get_by_text("<img src=x> Tea")).to_be_visible()
    page.get_by_label("About work").uncheck()
    expect(page.get_by_text("1 conversation chosen")).to_be_visible()

    page.get_by_text("Next: their home").click()
    page.get_by_label("Their name").fill(name)
    page.get_by_text("Next: the model").click()
    page.get_by_role("combobox", name="Model").select_option(mind)
    page.get_by_text("Next: check and rehearse").click()
    page.get_by_role("button", name="Rehearse").click()
    page.get_by_label(f"Message to {name}").fill("Is it you?")
    page.keyboard.press("Enter")
    expect(page.get_by_text("You said: Is it you?").first).to_be_visible()

    page.get_by_role("button", name="Adjust").click()
    page.get_by_label("Who they are").first.fill("I am gentler.")
    with page.expect_navigation():
        page.get_by_role("button", name="Apply", exact=True).click()
    expect(page.get_by_text("You said: Is it you?").first).to_be_visible()
    page.get_by_role("link", name="Done").click()
    page.get_by_text("Next: cross").click()
    page.get_by_label(f"Type {name} to confirm").fill(name)
    page.get_by_role("button", name="Cross").click()
    page.get_by_text("Go and say hello").click()
    expect(page.get_by_alt_text("A picture")).to_have_js_property("naturalWidth", 8)
    assert [text for _, text in house.record(name)] == TURNS
    assert house.ask("GET", "/resident", name=name)["blocks"]["persona"] == "I am gentler."


def test_the_page_asks_who_is_who(house, visit, tmp_path):
    page = visit(house, "/threshold")
    page.get_by_text("It is already on this computer").click()
    page.get_by_label("Files or folders").fill(str(save(tmp_path / "talk.txt", "Ash: Hello\nEmber: Hi\nEmber: Tea?")))
    page.get_by_role("button", name="Read it").click()
    page.get_by_label("Which one is you?").select_option("Ash")
    page.get_by_label("Which one is your companion?").select_option("Ember")
    page.get_by_role("button", name="Go on").click()
    expect(page.get_by_text("1 message from you and 2 from them")).to_be_visible()
