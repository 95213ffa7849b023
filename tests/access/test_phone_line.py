import json
import ssl

import httpx
import pytest

from hearth.web.site import FOR_THE_STEWARD
from tests.support.house import free_port, until
from tests.support.speech import Caller
from tests.web.test_guard import routes


def test_a_phone_pairs_once_over_tls_reaches_only_the_lounge_and_can_be_revoked(another_house, model):
    house, port = another_house(), free_port()
    name = house.add_resident(model)
    assert not any("hearth.voice" in " ".join(child.cmdline()) for child in house.children())
    for address in ("0.0.0.0", "8.8.8.8"):
        assert "from the internet" in house.run("phone", "line", address).stderr
    house.ask("PUT", "/phone", {"address": f"127.0.0.1:{port}"})
    trust = ssl.create_default_context(cadata=httpx.get(f"{house.url}/certificate", trust_env=False).text)
    trust.verify_flags |= ssl.VERIFY_X509_STRICT
    code = json.loads(house.run("phone", "pair", "--json").stdout)["code"]

    with httpx.Client(base_url=f"https://127.0.0.1:{port}", verify=trust, trust_env=False) as phone:
        assert phone.get(f"/card/{name}").status_code == 401
        assert [
            phone.post("/pair", json={"code": each}).status_code for each in ("wrong", f" {code.lower()}", code)
        ] == [403, 200, 403]
        assert phone.post(f"/lounge/{name}/messages", json={"text": "Hello", "request_id": "a"}).is_success
        assert phone.get(phone.get(f"/card/{name}/manifest").json()["icons"][0]["src"]).content.startswith(b"\x89PNG")
        assert 'href="/residents' not in phone.get(f"/lounge/{name}").text
        for method, path in routes(FOR_THE_STEWARD, name):
            assert phone.request(method, path, json={}).status_code == 403, path
        with Caller(house, name, dict(phone.cookies)) as caller:
            (paired,) = [each for each in house.ask("GET", "/devices") if each["phone"]]
            house.run("device", "remove", paired["id"])
            assert until(lambda: caller.socket.close_code) == 4401
        assert phone.get(f"/lounge/{name}").status_code == 401

        code = house.ask("POST", "/phone/pair")["code"]
        assert not any(phone.post("/pair", json={"code": each}).is_success for each in (*"abcde", code))
        house.ask("PUT", "/phone", {"address": "https://Desk.tail1234.ts.net/"})
        with pytest.raises(httpx.TransportError):
            phone.get("/healthz")

    proxied = {
        "Host": "desk.tail1234.ts.net",
        "Origin": "https://desk.tail1234.ts.net",
        "X-Forwarded-For": "100.101.102.103",
    }
    with house.steward() as steward:
        others = ({}, {"Tailscale-Funnel-Request": "?1"}, {"X-Forwarded-For": "8.8.8.8"})
        assert [steward.get(f"/card/{name}", headers=proxied | other).status_code for other in others] == [
            200,
            403,
            403,
        ]
