from playwright.sync_api import expect

from tests.support.house import unique
from tests.support.pictures import photograph

HOSTILE = '<img src=x onerror="alert(1)"><script>alert(1)</script>'


def test_a_picture_is_shown_in_the_lounge_and_then_enclosed_in_a_letter(house, model, resident, visit):
    page = visit(house, f"/lounge/{resident}")
    page.locator("#chooser").set_input_files({"name": "notes.txt", "mimeType": "text/plain", "buffer": b"words"})
    page.get_by_role("button", name="Send").click()
    expect(page.get_by_role("alert")).to_contain_text("notes.txt: That is not a picture")
    page.get_by_role("button", name="Remove notes.txt").click()
    page.locator("#chooser").set_input_files({"name": "a.heic", "mimeType": "image/heic", "buffer": photograph("HEIF")})
    page.get_by_role("button", name="Send").click()
    page.locator(".person").get_by_role("img", name="A picture").click()
    page.get_by_role("link", name="Enclose in a letter").click()
    page.get_by_label("Your letter").fill("From the garden.")
    page.reload()
    page.get_by_role("button", name="Send").click()
    expect(page.locator(".letter")).to_contain_text("From the garden.")
    expect(page.locator(".letter img")).to_have_js_property("naturalHeight", 300)


def test_an_unread_letter_is_marked_until_it_is_opened_and_stays_text(house, model, resident, visit):
    house.use_tool(model, resident, "send_letter", to="Steward", subject=HOSTILE, text=HOSTILE)
    page = visit(house, f"/letters/{resident}")
    expect(page.get_by_role("img", name="Unread")).to_be_visible()
    page.locator(".unread a").click()
    expect(page.locator(".letter .prose")).to_have_text(HOSTILE)
    expect(page.get_by_role("img", name="Unread")).to_have_count(0)


def test_a_gathering_is_begun_heard_live_and_stopped(house, model, resident, visit, gate):
    other, page = house.add_resident(model), visit(house, "/gatherings")
    page.get_by_label("What to call it").fill(unique("Evening"))
    for name in (resident, other):
        page.get_by_label(name, exact=True).check()
    page.get_by_role("button", name="Begin").click()
    page.wait_for_url("**/gatherings/*")
    model.will("Good evening.", ["I was about", gate])
    page.get_by_label("Message to everyone").fill("Hello, both")
    page.keyboard.press("Enter")
    expect(page.locator(".voice .prose")).to_have_text(["Good evening.", "I was about"])
    page.get_by_role("button", name="Stop").click()
    expect(page.locator(".exchange")).to_have_attribute("data-state", "done")
    assert model.requests[-1].hung_up.wait(10)
