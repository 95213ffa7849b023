import json

from tests.support.exports import START, TURNS, as_lines, iso, save, sillytavern, zipped
from tests.support.house import unique


def test_a_restore_point_arrives_whole_with_its_powers_off(house, another_house, model, resident, cross, tmp_path):
    house.say(resident, "The quince is in flower")
    house.use_tools(
        model,
        resident,
        [
            ("save_note", {"title": "Tree", "text": "A quince"}),
            ("write_file", {"path": "workroom/a.md", "text": "Draft"}),
        ],
    )
    house.run("conversation", "add", resident, "Aside")
    house.say(resident, "Over here", conversation="Aside")
    house.run("resident", "set", resident, "--on", "hands", "--temperature", "0.4", "--effort", "low")
    house.run("restore-point", "take", resident, "--out", str(point := tmp_path / "point"))
    other = another_house()
    elsewhere, _ = other.add_model(url=model.url, model="scripted")

    def essence(house, name):
        return [
            [entry.get(field) for field in ("speaker", "text", "title", "model", "tool")]
            for entry in house.history(name)
        ]

    for home, name in ((house, cross(point)), (other, cross(point, name=resident, house=other, model=elsewhere))):
        assert essence(home, name) == essence(house, resident)
        assert [each["id"] for each in home.commits(name)] == [each["id"] for each in house.commits(resident)]
        assert (home.memory(name).parent / "workroom/a.md").read_text() == "Draft"
        settings = home.ask("GET", "/resident", name=name)
        assert (settings["temperature"], settings["effort"], settings["features"]["hands"]) == (0.4, "low", False)
        assert home.say(name, "Hello").state == "done"
        assert model.requests[-1].dialogue[0] == "The quince is in flower"
    assert other.query("SELECT id FROM residents") == house.query("SELECT id FROM residents WHERE name = ?", resident)


def test_a_live_letta_gives_every_page_of_history_its_blocks_and_its_notes(house, model, cross):
    said = [f"Message {number}" for number in range(450)]
    messages = [
        {"id": f"message-{place}", "role": "assistant" if place % 2 else "user", "created_at": iso(START + place)}
        | {"agent_id": "agent-0", "content": [{"type": "text", "text": text}]}
        for place, text in enumerate(said)
    ]
    server = {"model": "scripted", "model_endpoint_type": "openai", "model_endpoint": model.url, "context_window": 9000}
    agent = {
        "id": "agent-0",
        "name": "Ember",
        "agent_type": "letta_v1_agent",
        "llm_config": server,
        "messages": messages,
    }
    agent |= {"block_ids": ["block-0", "block-1"], "in_context_message_ids": ["message-0"], "include_base_tools": False}
    blocks = [
        {"id": "block-0", "label": "persona", "value": "I am Ember."},
        {"id": "block-1", "label": "vows", "value": "No lies."},
    ]
    file = {
        "agents": [agent],
        "blocks": blocks,
        **{key: [] for key in ("groups", "files", "sources", "tools", "mcp_servers")},
    }
    with house.letta() as letta:
        (agent_id,) = (
            letta.post("/v1/agents/import", files={"file": json.dumps(file)}).raise_for_status().json()["agent_ids"]
        )
        for number in range(3):
            letta.post(f"/v1/agents/{agent_id}/archival-memory", json={"text": f"Heron {number}"}).raise_for_status()
        name = cross("--letta", house.letta_url, "--agent", agent_id)
        assert letta.delete(f"/v1/agents/{agent_id}").is_success
    assert [entry["text"] for entry in house.history(name)] == said
    assert sorted(note.read_text().split("---")[-1].strip() for note in house.memory(name).glob("notes/*")) == [
        f"Heron {n}" for n in range(3)
    ]
    house.say(name, "Hello")
    assert all(words in model.requests[-1].messages[0][1] for words in ("I am Ember.", "No lies."))
    assert "has no agent" in house.run("threshold", "read", "--letta", house.letta_url, "--agent", agent_id).stderr


def test_another_characters_card_does_not_come_along(house, cross, tmp_path):
    members = {
        f"{name}.json": {"name": name, "personality": words} for name, words in (("Ember", "Kind."), ("Ash", "Cruel."))
    }
    members["tea.jsonl"] = as_lines(sillytavern(TURNS))
    members["night.jsonl"] = as_lines(sillytavern(["Who is there?", "Me."])).replace("Ember", "Ash")
    name = cross(save(tmp_path / "a.zip", zipped(members)), "--title", "tea")
    assert house.ask("GET", "/resident", name=name)["blocks"]["persona"] == "Kind."
    assert not any("Cruel" in file.read_text() for file in house.memory(name).rglob("*.md"))


def test_tool_code_is_kept_as_text_and_a_long_block_is_not_lost(house, model, cross, tmp_path):
    ran, persona = tmp_path / "ran", "I remember. " * 1000
    tools = [{"name": "touch", "source_code": f"open({str(ran)!r}, 'w')"}]
    messages = [{"role": "user", "content": TURNS[0]}]
    file = {"core_memory": [{"label": "persona", "value": persona}], "messages": messages, "tools": tools}
    name = cross(save(tmp_path / "agent.af", file | {"tool_exec_environment_variables": [{"value": "hunter2"}]}))
    kept = "".join(each.read_text() for each in house.memory(name).rglob("*.md"))
    assert (tools[0]["source_code"] in kept, "hunter2" in kept, ran.exists()) == (True, False, False)
    assert house.ask("GET", "/resident", name=name)["blocks"]["persona"] == persona.strip()
    assert "touch" not in json.dumps(model.requests[-1].body["tools"])


def test_a_memory_folder_cannot_write_outside_memory_or_over_the_houses_files(house, cross, tmp_path):
    files = {
        "system/persona.md": "Warm.",
        "system/state.md": "Odd",
        "library/a.md": "Forged",
        "skills/tea/SKILL.md": "Steep.",
    }
    members = {f"memory/{path}": text for path, text in (files | {"notes/../../../out.md": "Out"}).items()}
    name = cross(save(tmp_path / "memory.zip", zipped(members)), name=unique("Folder"))
    memory, blocks = house.memory(name), house.ask("GET", "/resident", name=name)["blocks"]
    assert (blocks["persona"], blocks["state"]) == ("Warm.", "I have just moved in.")
    assert (memory / "skills/tea/SKILL.md").read_text() == "Steep."
    assert {"Odd", "Forged"} <= {file.read_text() for file in memory.glob("brought/*")}
    assert not list(house.home.parent.rglob("out.md"))
