from playwright.sync_api import expect

from tests.support.house import PASSPHRASE


def test_an_edit_is_shown_as_a_diff_first_and_a_stale_one_is_refused(house, resident, visit):
    page = visit(house, f"/residents/{resident}")
    field = page.get_by_role("textbox", name="Who they are Only")
    field.fill("A keeper of <b>bees</b>.")
    page.get_by_role("button", name="Review changes : Who they are", exact=True).click()
    expect(page.locator("ins")).to_have_text("A keeper of <b>bees</b>.")
    assert "bees" not in house.ask("GET", "/resident", name=resident)["blocks"]["persona"]
    page.get_by_role("button", name="Save these changes").click()
    expect(page.get_by_text("Saved.")).to_be_visible()

    field.fill("Mine.")
    page.get_by_role("button", name="Review changes : Who they are", exact=True).click()
    expect(page.locator("ins")).to_have_text("Mine.")
    house.ask("PUT", "/resident/block", {"text": "Newer."}, name=resident, label="persona")
    page.get_by_role("button", name="Save these changes").click()
    expect(page.get_by_text("has changed since you opened it")).to_be_visible()
    expect(field).to_have_value("Mine.")

    page.goto(f"{house.url}/rooms/{resident}/memory")
    page.get_by_label("Write a new file here").fill("hives")
    page.get_by_role("button", name="Begin").click()
    page.get_by_role("textbox").fill("Three hives.")
    page.get_by_role("button", name="Review changes").click()
    page.get_by_role("button", name="Save these changes").click()
    expect(page.locator(".prose")).to_have_text("Three hives.")


def test_a_settings_form_sends_only_what_was_changed(house, resident, visit):
    page = visit(house, f"/residents/{resident}/model")
    house.ask("PATCH", "/resident", {"effort": "low"}, name=resident)
    page.get_by_label("Temperature").fill("0,4")
    page.get_by_role("button", name="Save settings").click()
    expect(page.get_by_text("Saved.")).to_be_visible()
    page.get_by_role("link", name="Tools").click()
    page.get_by_role("switch", name="save_note Keep").uncheck()
    expect(page.get_by_text("Saved.")).to_be_visible()
    settings = house.ask("GET", "/resident", name=resident)
    assert (settings["temperature"], settings["effort"], settings["tools"]) == (0.4, "low", {"save_note": False})


def test_a_model_is_tried_side_by_side_and_then_taken(house, model, resident, visit):
    other, _ = house.add_model(url=model.url, model="scripted")
    page = visit(house, f"/residents/{resident}/model")
    page.get_by_role("combobox", name="Model It can").select_option(other)
    page.get_by_text("Try it side by side first").click()
    page.get_by_label("Say something to both").fill("Tea?")
    page.keyboard.press("Enter")
    expect(page.get_by_text("You said: Tea?")).to_have_count(2)
    page.get_by_text(f"Change to {other}").click()
    expect(page.get_by_text(f"now thinks with {other}")).to_be_visible()
    assert house.history(resident) == []


def test_a_message_is_forgotten_from_the_lounge(house, resident, visit):
    house.say(resident, "An embarrassment")
    page = visit(house, f"/lounge/{resident}")
    page.get_by_text("Forget…").click()
    expect(page.get_by_text("These may still hold them")).to_be_visible()
    page.get_by_label(f"Type {resident} to confirm").fill(resident)
    page.get_by_role("button", name="Forget for good").click()
    page.get_by_text("Back to the Lounge").click()
    expect(page.locator("#exchanges")).to_contain_text("2 messages forgotten.")
    expect(page.locator("#exchanges")).not_to_contain_text("embarrassment")


def test_keys_and_devices_are_made_and_revoked(another_house, model, visit):
    house = another_house()
    mine, _ = house.add_resident(model), house.add_resident(model)
    page = visit(house, "/house/access")
    page.get_by_text("Make a key").click()
    page.get_by_label("What it is for").fill("desk")
    page.get_by_label(mine).check()
    page.get_by_role("button", name="Make it").click()
    key = page.get_by_label("Copy it now").input_value()
    with house.visitor() as program, house.visitor() as phone:
        program.headers["Authorization"] = f"Bearer {key}"
        phone.post("/sign-in", json={"passphrase": PASSPHRASE}, headers={"User-Agent": "iPhone Safari"})
        assert [each["id"] for each in program.get("/v1/models").json()["data"]] == [mine]
        assert key not in phone.get("/house/access").text
        page.get_by_text("Done").click()
        page.get_by_role("button", name="Revoke").click()
        expect(page.get_by_text("no longer works")).to_be_visible()
        page.get_by_role("listitem").filter(has_text="Safari on iPhone").get_by_role("button").click()
        expect(page.get_by_text("That device is signed out")).to_be_visible()
        assert (program.get("/v1/models").status_code, phone.get("/house").status_code) == (401, 401)


def test_a_page_does_nothing_to_whoever_has_since_taken_the_name(house, model, resident, visit):
    other, page = house.add_resident(model), visit(house, f"/residents/{resident}/remove")
    house.run("resident", "rename", resident, f"Former {resident}")
    house.run("resident", "rename", other, resident)
    page.locator("[name=confirm]").fill(resident)
    page.get_by_role("button", name="Remove for good").click()
    expect(page.get_by_text("is now the name of someone else")).to_be_visible()
    assert house.say(resident, "Still here?").state == "done"
