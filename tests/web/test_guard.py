import re
from unittest.mock import Mock

import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from hearth.web.site import FOR_KEYS, FOR_PHONES_TOO, FOR_THE_STEWARD, PUBLIC, build_site


def routes(routers, name):
    return [
        (method, re.sub(r"\{\w+(:path)?\}", name, route.path))
        for router in routers
        for route in router.routes
        for method in getattr(route, "methods", ())
    ]


def test_every_route_of_the_site_is_in_one_of_its_lists():
    """So the walks below miss nothing."""
    served = build_site(Mock()).app.openapi()["paths"]
    listed = routes((*PUBLIC, *FOR_KEYS, *FOR_PHONES_TOO, *FOR_THE_STEWARD), "x")
    assert {(method.upper(), re.sub(r"\{\w+\}", "x", path)) for path in served for method in served[path]} == set(
        listed
    )


def test_only_the_entrance_is_open_and_a_key_does_not_open_the_lounge(house, resident, steward):
    assert {path for _, path in routes(PUBLIC, resident)} == {
        "/healthz",
        "/welcome",
        "/sign-in",
        "/pair",
        "/certificate",
    }
    with house.visitor() as visitor:
        assert visitor.get("/healthz").text == "ok"
        for method, path in routes(FOR_KEYS, resident):
            assert steward.request(method, path, json={}).status_code == 401, path
        visitor.headers["Authorization"] = f"Bearer {house.new_key()}"
        for method, path in routes((*FOR_PHONES_TOO, *FOR_THE_STEWARD), resident):
            assert visitor.request(method, path, json={}).status_code == 401, path
        assert visitor.get(f"/lounge/{resident}", headers={"Accept": "text/html"}).headers["location"] == "/sign-in"
        assert [visitor.get(path).status_code for path in ("/docs", "/openapi.json", "/check")] == [404] * 3


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "elsewhere.example"},
    ],
)
def test_other_sites_and_other_names_are_refused_on_every_route(resident, steward, headers):
    for method, path in routes((*PUBLIC, *FOR_KEYS, *FOR_PHONES_TOO, *FOR_THE_STEWARD), resident):
        assert steward.request(method, path, json={}, headers=headers).status_code == 403, path


@pytest.mark.parametrize(
    "path",
    [
        route.path
        for router in (*FOR_PHONES_TOO, *FOR_THE_STEWARD)
        for route in router.routes
        if not hasattr(route, "methods")
    ],
)
def test_every_socket_needs_a_sign_in_and_the_houses_own_origin(house, model, resident, path):
    gathering = house.ask(
        "POST", "/gatherings", {"title": resident, "residents": [resident, house.add_resident(model)]}
    )
    address = f"ws://127.0.0.1:{house.port}{path.format(name=resident, gathering=gathering['id'])}?call=a"
    cookie = {"Cookie": "; ".join(map("=".join, house.cookies.items()))}
    for headers, origin in (({}, house.url), (cookie, "http://127.0.0.1:1")):
        with pytest.raises(InvalidStatus), connect(address, additional_headers=headers, origin=origin, proxy=None):
            pass
    with connect(address, additional_headers=cookie, origin=house.url, proxy=None) as socket:
        assert socket.recv().startswith("{")


def test_pages_are_not_cached_and_load_nothing_from_elsewhere(resident, steward):
    headers = steward.get(f"/lounge/{resident}").headers
    assert headers["cache-control"] == "no-store"
    assert headers["content-security-policy"].startswith("default-src 'none'; script-src 'self';")


def test_an_oversized_request_is_refused(resident, steward):
    assert steward.post(f"/lounge/{resident}/messages", content=b"x" * (33 * 2**20)).status_code == 413
