"""Every page, holding hostile words, at two widths and in both colour schemes."""

import zipfile

import pytest
from axe_playwright_python.sync_playwright import Axe

from tests.support.house import PASSPHRASE
from tests.support.model_server import ModelServer
from tests.support.tour import furnish

HOSTILE = (
    "\"'><x-evil onclick=alert(1)> {{7*7}} </textarea></title><script>alert(1)</script> [here](javascript:alert(1)) "
    "![far](https://example.invalid/a.png) <img src=x onerror=alert(1)>"
)
FILE_NAME = '"><x-evil>.md'
MODEL_KEY = "sk-canary-on-every-page"
ESCAPED = "x-evil, [onclick], [onerror], script:not([src]):not([type]), [href^='javascript:'], [src*='example.invalid']"
VIOLATIONS = """axe.run({resultTypes: ["violations"]})
    .then(found => found.violations.map(each => `${each.id}: ${each.nodes[0].html.slice(0, 150)}`))"""


@pytest.fixture(scope="module")
def tour(house):
    model = ModelServer()
    name = house.add_resident(model, key=MODEL_KEY)
    key = house.new_key(name)
    with house.steward() as steward:
        addresses = furnish(house, model, name, HOSTILE, FILE_NAME)
        answers = {each: steward.get(each, follow_redirects=True) for each in addresses}
    yield answers, (MODEL_KEY, PASSPHRASE, key, *house.cookies.values())
    model.close()


def test_every_address_answers_under_a_strict_policy_and_shows_no_secret(tour, tmp_path):
    answers, secrets = tour
    assert [address for address, answer in answers.items() if answer.is_error] == ["/house/backups/sheet"]
    for address, answer in answers.items():
        policy, content = answer.headers["content-security-policy"], answer.content
        assert "default-src 'none'" in policy or "default-src 'self'" in policy, address
        assert "unsafe" not in policy, address
        if "/restore-points/" in address:
            (tmp_path / "point").write_bytes(content)
            with zipfile.ZipFile(tmp_path / "point") as point:
                content = b"".join(map(point.read, point.namelist()))
        assert [each for each in secrets if each.encode() in content] == [], address


@pytest.mark.timeout(600)
def test_hostile_words_stay_text_and_every_page_fits_and_passes_axe(house, tour, visit):
    page, wrong = visit(house, "/house"), []
    page.add_init_script(Axe().axe_script)
    page.on("dialog", lambda dialog: (wrong.append(("a script ran", page.url)), dialog.dismiss()))
    pages = [
        address
        for address, answer in tour[0].items()
        if answer.is_success and "text/html" in answer.headers["content-type"]
    ]
    for address in pages:
        page.goto(house.url + address)
        wrong += [(address, "markup got through")] * page.locator(ESCAPED).count()
        for width, scheme in ((1280, "light"), (360, "dark")):
            page.set_viewport_size({"width": width, "height": 800})
            page.emulate_media(color_scheme=scheme, reduced_motion="reduce")
            wrong += [(address, "too wide")] * page.evaluate("document.documentElement.scrollWidth > innerWidth")
            wrong += [(address, scheme, each) for each in page.evaluate(VIOLATIONS)]
    assert len(pages) > 50
    assert wrong == []
