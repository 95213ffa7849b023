"""Pages that are used before their modules have come."""

import pytest
from playwright.sync_api import expect


@pytest.fixture
def visit_early(visit):
    """Gives the page, and a call that lets its modules through."""

    def open_page(house, path, page=None):
        page, held = page or visit(house, "/healthz"), []
        page.route("**/ask.js", lambda route: held.append(route))
        with page.expect_request("**/ask.js"):
            page.goto(house.url + path, wait_until="commit")
        return page, lambda: held.pop().continue_()

    return open_page


@pytest.mark.parametrize("way", ["Enter", "button"])
def test_a_message_is_sent_once_and_as_it_was_typed(house, resident, visit_early, way):
    page, let_through = visit_early(house, f"/lounge/{resident}")
    page.locator("#message").fill("Hello")
    page.keyboard.press("Enter") if way == "Enter" else page.locator("#send").dblclick()
    let_through()
    expect(page.locator(".reply")).to_have_text("You said: Hello")
    assert house.record(resident) == [("person", "Hello"), ("resident", "You said: Hello")]


def test_nothing_half_typed_or_unseen_is_sent(house, resident, visit_early):
    page, let_through = visit_early(house, f"/lounge/{resident}")
    page.locator("#message").press_sequentially("One\nT")
    page.locator("#send").click()
    page.locator("#message").press("w")
    let_through()
    page.wait_for_load_state()
    page.keyboard.type("o, ")
    page, let_through = visit_early(house, f"/lounge/{resident}", page)
    page.locator("#message").press_sequentially("three\n")
    let_through()
    page.wait_for_load_state()
    page.keyboard.type(".\n")
    expect(page.locator(".reply")).to_be_visible()
    assert house.record(resident)[0] == ("person", "One\nTwo, three.")


def test_a_switch_and_a_form_take_effect(house, resident, visit_early):
    page, let_through = visit_early(house, f"/residents/{resident}/tools")
    page.get_by_role("switch", name="save_note Keep").uncheck()
    let_through()
    expect(page.locator(".outcome.done")).to_be_attached()
    page, let_through = visit_early(house, f"/residents/{resident}/model")
    page.get_by_label("Temperature").fill("0.4")
    page.keyboard.press("Enter")
    let_through()
    expect(page.get_by_text("Saved.")).to_be_visible()
    assert house.ask("GET", "/resident", name=resident)["temperature"] == 0.4
    page.get_by_role("link", name="Tools").click()
    expect(page.get_by_role("switch", name="save_note Keep")).not_to_be_checked()


def test_a_form_whose_script_never_comes_is_explained(house, resident, context, visit):
    context.route("**/forms.js", lambda route: route.abort())
    page = visit(house, "/house/settings")
    page.locator("[name=name]").press("Enter")
    expect(page.locator(".lead")).to_contain_text("scripts are blocked")
