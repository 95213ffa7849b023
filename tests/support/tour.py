"""A resident who has one of everything, and the address of every page that the Steward can open."""

from pathlib import Path
from urllib.parse import quote, urlencode

from hearth.web.site import FOR_PHONES_TOO, FOR_THE_STEWARD
from tests.support.alone import calling, follow, suggesting, switch_on
from tests.support.exports import chatgpt, save
from tests.support.hands import bash, run_hands
from tests.support.house import unique, until
from tests.support.pictures import photograph

# These are not pages: two are speech, and one is a job under way.
_PASSED_OVER = ("/voice/{name}/aloud", "/residents/{name}/voice", "/jobs/{job_id}")


def furnish(house, model, name, words, file_name):
    """`words` go wherever a person, a model or an export can put some. Returns each address, and its route."""
    switch_on(house, name, "hands", "sessions", "sleeptime")
    house.ask("PUT", "/resident/block", {"text": words}, name=name, label="persona")
    model.will(words)
    house.say(name, words)
    house.ask("POST", "/conversations", {"title": words[:60]}, name=name)
    picture = house.ask("PUT", "/pictures", photograph("JPEG"), name=name)
    calls = [
        ("save_note", {"title": words[:100], "text": words}),
        ("write_file", {"path": f"memory/{file_name}", "text": words}),
        ("send_letter", {"to": "steward", "subject": words[:100], "text": words, "attachments": [picture]}),
        ("propose_session", {"plan": words}),
        ("propose_identity", {"block": "persona", "text": f"{words}.", "why": words}),
    ]
    assert all(house.use_tools(model, name, calls)), house.history(name)[-6:]
    model.will(bash(f"cat > {file_name!r} <<'END'\n{words}\nEND\ncat ./*"), words)
    hands = run_hands(house, name, words)
    model.will(calling("write_daybook", text=words), calling("finish", account=words), words)
    follow(house, name, "session", {"plan": words})
    before, model.rule = model.rule, suggesting(("add_to_file", {"path": f"memory/{file_name}", "text": words}))
    follow(house, name, "read", kind="sleeptime")
    model.rule = before

    others = [name, house.add_resident(model)]
    gathering = house.ask("POST", "/gatherings", {"title": unique(words[:50]), "residents": others})["id"]
    house.ask("POST", "/gatherings/say", {"text": words}, gathering=gathering)
    export = save(house.home.with_suffix(".exports") / "conversations.json", [chatgpt("a", [words] * 4, title=words)])
    arrival = house.client.wait(lambda _: None, "POST", "/threshold/begin", {"paths": [str(export)]})
    plan = {"name": unique("Newcomer"), "model": house.ask("GET", "/resident", name=name)["model"], "persona": words}
    house.ask("PATCH", "/threshold/plan", plan, arrival_id=arrival)
    house.ask("POST", "/restore-points", name=name)
    until(lambda: house.recall(name, words))

    letter = house.ask("GET", "/letters", name=name)[-1]
    values = {"name": name, "gathering": gathering, "arrival_id": arrival, "thread": letter["thread"]}
    values |= {"commit_id": house.commits(name)[0]["id"], "attachment": letter["attachments"][0]}
    values["point"] = Path(house.ask("GET", "/restore-points", name=name)[0]["file"]).name
    numbers = {"hands": hands["number"], "letters": letter["number"]}
    numbers["inbox"] = house.ask("GET", "/alone/inbox", name=name)[-1]["id"]
    return dict(_addresses(values, numbers, f"memory/{file_name}", picture, words))


def _addresses(values, numbers, file, picture, words):
    queries = {
        "/find/{name}": [{}, {"q": words}],
        "/find/{name}/day": [{"day": "2024-05-01"}],
        "/find/{name}/export": [{"form": form} for form in ("md", "html", "jsonl")],
        "/lounge/{name}/earlier": [{"before": 100_000}],
        "/residents/{name}/forget": [{}, {"words": words[:20]}],
        "/house/spending": [{}, {"days": 365}],
        "/threshold/{arrival_id}": [{"step": step} for step in range(1, 6)],
    }
    routes = [route for router in (*FOR_PHONES_TOO, *FOR_THE_STEWARD) for route in router.routes]
    for path in (each.path for each in routes if "GET" in getattr(each, "methods", ())):
        if path in _PASSED_OVER:
            continue
        number = next((number for word, number in numbers.items() if word in path), None)
        places = ["memory", "memory/notes", file] if path.startswith("/rooms") else [file]
        for place in [picture] if path.startswith(("/gallery", "/thumbnail", "/picture")) else places:
            filled = path.replace(":path", "").format(**values, number=number, path=quote(place))
            route = path.replace("{path:path}", "PICTURE" if place == picture else place)
            for query in queries.get(path, [{}]):
                shown = urlencode({name: "TEXT" if name in ("q", "words") else each for name, each in query.items()})
                yield f"{filled}?{urlencode(query)}".rstrip("?"), f"{route}?{shown}".rstrip("?")
