from playwright.sync_api import expect

from bench.common import fill_record
from tests.support.pdf import pdf_of


def test_a_document_is_put_in_found_read_and_its_arrival_undone(house, resident, visit):
    page = visit(house, f"/rooms/{resident}")
    name = '<img src=x> #1 "100%".pdf'
    file = {"name": name, "mimeType": "application/pdf", "buffer": pdf_of("Bleed the radiators every autumn.")}
    page.locator("input[type=file]").set_input_files(file)
    expect(page.get_by_role("link", name=name)).to_be_visible()
    page.get_by_role("link", name="Find").click()
    page.get_by_role("searchbox").fill("radiator")
    page.keyboard.press("Enter")
    page.get_by_text("Bleed the radiators").click()
    expect(page.locator(".prose")).to_have_text("Bleed the radiators every autumn.")
    page.get_by_role("link", name="Changes to this file").click()
    page.get_by_text("put in by the Steward").click()
    page.get_by_role("button", name="Undo this change").click()
    expect(page.get_by_text("Undone:")).to_be_visible()
    assert not list(house.memory(resident).glob("documents/*"))


def test_a_search_hit_and_a_date_open_in_their_place_and_the_page_reads_on_to_the_newest(house, resident, visit):
    texts = [f"line {number}" for number in range(400)]
    texts[200] = "The heron came back"
    fill_record(house, resident, texts)
    page = visit(house, f"/find/{resident}?q=heron")
    page.get_by_text("The heron came back").click()
    expect(page.locator(".sought .said")).to_have_text("The heron came back")
    expect(page.locator(".sought")).to_be_in_viewport()
    expect(page.get_by_role("button", name="Try again")).to_have_count(0)
    while page.locator("#later").is_visible():
        shown = page.locator(".exchange").count()
        page.evaluate("scrollTo(0, 1e9)")
        expect(page.locator(".exchange")).not_to_have_count(shown)
    said = page.locator(".said").all_text_contents()
    assert said == texts[-2 * len(said) :: 2]

    history = house.history(resident)
    day = history[150]["time"][:10]
    first = next(entry for entry in history if entry["time"].startswith(day))
    page.goto(f"{house.url}/find/{resident}")
    page.get_by_text("Go to a day").click()
    page.get_by_label("Day", exact=True).fill(day)
    page.get_by_role("button", name="Go", exact=True).click()
    expect(page.locator(".sought")).to_contain_text(first["text"])
    page.locator("#message[style]").fill("Back to today")
    page.keyboard.press("Enter")
    expect(page.locator(".reply", has_text="Back to today")).to_be_in_viewport()
    expect(page.locator("#message")).to_have_value("")


def test_a_side_conversation_is_begun_and_listed_and_a_restore_point_is_one_click(house, resident, visit):
    house.say(resident, "In the main one")
    page = visit(house, f"/find/{resident}")
    page.get_by_label("Begin a side conversation").fill("The trip")
    page.get_by_role("button", name="Begin").click()
    page.locator("#message[style]").fill("On the side")
    page.keyboard.press("Enter")
    expect(page.locator(".reply")).to_have_text(["You said: On the side"])
    page.get_by_role("link", name="Find").click()
    expect(page.locator(".listing > li > a")).to_contain_text(["Main conversation", "The trip"])
    page.get_by_role("link", name="Settings").click()
    page.get_by_role("link", name="Care").click()
    page.get_by_role("button", name="Take one now").click()
    page.get_by_text("Taken by Keeper").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    assert download.value.suggested_filename.endswith(".hearth")
