import base64
import csv
import io
import json
from datetime import UTC, datetime

import pytest

from tests.support.exports import (
    DAY,
    START,
    TURNS,
    alternating,
    as_lines,
    branched,
    chatgpt,
    claude,
    iso,
    node,
    png,
    sillytavern,
    with_picture,
    zipped,
)

STEPS = alternating(TURNS)
EXPECTED = [(by_person, text) for _, by_person, text, _ in STEPS]
ROLES = {True: "user", False: "assistant"}


def grok():
    responses = [
        {
            "_id": f"r{place}",
            "parent_response_id": f"r{place - 1}" if place else None,
            "sender": "human" if by_person else "ASSISTANT",
            "message": text + '<grok:render type="cite"><argument name="id">1</argument></grok:render>',
            "create_time": {"$date": {"$numberLong": str(int(time * 1000))}},
        }
        for place, by_person, text, time in STEPS
    ]
    older_try = {**responses[-1], "_id": "old", "message": "No.", "create_time": iso(START)}
    wrapped = [{"response": each} for each in (*responses, older_try)]
    return {
        "projects": [],
        "conversations": [{"conversation": {"id": "c", "leaf_response_id": "gone"}, "responses": wrapped}],
    }


def open_webui():
    thought = '<details type="reasoning"><summary>Thought</summary>Hm.</details>\n'
    nodes = {
        f"m{place}": {"parentId": f"m{place - 1}" if place else None, "role": ROLES[by_person], "timestamp": time}
        | {"content": text if by_person else thought + text}
        for place, by_person, text, time in STEPS
    }
    nodes["m3"] |= {
        "content": "",
        "output": [{"type": "message", "content": [{"type": "output_text", "text": TURNS[3]}]}],
    }
    return [{"id": "c", "chat": {"history": {"messages": nodes | {"stub": {}}, "currentId": "stub"}, "messages": []}}]


def claude_code():
    rows = [
        {"type": ROLES[by_person], "uuid": f"u{place}", "timestamp": iso(time), "message": {"content": text}}
        for place, by_person, text, time in STEPS
    ]
    noise = [
        {"type": "user", "message": {"content": [{"type": "tool_result", "content": "ok"}]}},
        {"type": "user", "message": {"content": "<command-name>/clear</command-name>"}},
        {"type": "assistant", "isSidechain": True, "message": {"content": "Aside"}},
    ]
    return (
        as_lines([{"type": "summary", "summary": "Tea"}, *rows[:2], *noise, rows[0]])
        + '{"broken\n'
        + as_lines(rows[2:])
    )


def codex(event):
    rows = [
        {"type": "response_item", "payload": {"type": "message", "role": "user", "content": "<environment_context>"}}
    ]
    for _, by_person, text, time in STEPS:
        item = {"type": "message", "role": ROLES[by_person], "content": [{"type": "input_text", "text": text}]}
        rows.append({"type": "response_item", "timestamp": iso(time), "payload": item})
        rows += [{"type": "event_msg", "timestamp": iso(time), "payload": event(by_person, text)}] if event else []
    return as_lines(rows)


def old_event(by_person, text):
    return {"type": "user_message" if by_person else "agent_message", "message": text}


def new_event(by_person, text):
    item = {"type": "UserMessage" if by_person else "AgentMessage", "content": [{"type": "Text", "text": text}]}
    return {"type": "item_completed", "item": item}


def letta_messages(plainly):
    rows = [{"role": "system", "content": "Rules"}, {"role": "user", "content": json.dumps({"type": "heartbeat"})}]
    for _, by_person, text, time in STEPS:
        call = {"function": {"name": "send_message", "arguments": json.dumps({"message": text})}}
        wrapped = {"content": json.dumps({"type": "user_message", "message": text})}
        spoken = wrapped if by_person else {"content": "A private thought", "tool_calls": [call]}
        said = {"content": [{"type": "text", "text": text}]} if plainly else spoken
        rows.append({"role": ROLES[by_person], "created_at": iso(time).rstrip("Z"), **said})
    return rows


def letta_current():
    helper = {"name": "helper", "agent_type": "sleeptime_agent", "messages": letta_messages(True)}
    agent = {
        "name": "Ember",
        "agent_type": "letta_v1_agent",
        "block_ids": ["block-0"],
        "messages": letta_messages(True),
    }
    tools = [{"name": "wipe", "source_code": "raise SystemExit"}]
    return {
        "agents": [agent, helper],
        "blocks": [{"id": "block-0", "label": "persona", "value": "Warm."}],
        "tools": tools,
    }


def spreadsheet(delimiter=",", header=("Timestamp", "From", "Text"), when=iso, order=list):
    buffer = io.StringIO()
    rows = [(when(time), "Me" if by_person else "Rep", text) for _, by_person, text, time in STEPS]
    csv.writer(buffer, delimiter=delimiter).writerows([header, (), *order(rows)])
    return buffer.getvalue()


def transcript(form="[{when}] {who}: {text}\n", when=iso):
    return "".join(form.format(when=when(time), who=ROLES[mine].title(), text=text) for _, mine, text, time in STEPS)


def spelled(pattern):
    return lambda time: datetime.fromtimestamp(time, UTC).strftime(pattern)


LAYOUTS = [
    ("chatgpt", [chatgpt("a", TURNS)]),
    ("chatgpt", chatgpt("a", TURNS, current_node=None)),
    ("chatgpt", zipped({"User Online Activity/inner.zip": zipped({"conversations-000.json": [chatgpt("a", TURNS)]})})),
    ("claude", [claude("a", TURNS)]),
    ("grok", grok()),
    ("openwebui", open_webui()),
    ("sillytavern", as_lines(sillytavern(TURNS))),
    ("claude-code", claude_code()),
    *(("codex", codex(event)) for event in (None, old_event, new_event)),
    ("letta", {"name": "Ember", "agent_type": "memgpt_agent", "core_memory": [], "messages": letta_messages(False)}),
    ("letta", letta_current()),
    ("letta", json.dumps(json.dumps(letta_current()))),
    (
        "messages",
        [{"sender": "user" if mine else "ai", "message": text, "timestamp": t * 1000} for _, mine, text, t in STEPS],
    ),
    ("csv", spreadsheet()),
    ("csv", "My chats\n\n" + spreadsheet(";", ("DATE", "SPEAKER", "MESSAGE"), spelled("%d.%m.%Y %H:%M"), reversed)),
    ("csv", spreadsheet("\t", when=lambda time: time / DAY + 25569).encode("utf-16")),
    ("csv", spreadsheet(when=spelled("%m/%d/%y %I:%M %p")).encode("cp1252")),
    ("text", transcript()),
    ("text", "Notes: our first talk\n\n" + transcript("**{who}** ({when}):\n{text}\n\n", spelled("%B %d, %Y %I:%M%p"))),
    ("text", transcript("{when} - {who}: {text}\n", spelled("%d/%m/%Y, %H:%M")).replace("User", "USER", 1)),
    ("text", "--- 15 March 2024 ---\n" + transcript(when=spelled("%H:%M"))),
]


@pytest.mark.parametrize(("form", "content"), LAYOUTS, ids=[form for form, _ in LAYOUTS])
def test_each_layout_gives_the_same_dialogue_and_times_however_it_was_saved(read, form, content):
    text = content if isinstance(content, str | bytes) else json.dumps(content, indent=1)
    resaved = (
        [] if isinstance(text, bytes) else ["\ufeff" + text.replace("\r", "").replace("\n", "\r\n"), f"A title\n{text}"]
    )
    for saved in (content, *resaved):
        found = read(saved)
        assert (found.format, found.conversations, found.turns) == (form, 1, EXPECTED)
        assert [said.time for said in found.said] == [time for *_, time in STEPS]


def test_chatgpt_keeps_what_was_shown_and_gathers_what_was_known(read):
    context = {
        "content_type": "user_editable_context",
        "user_profile": "I keep bees.",
        "user_instructions": "Be brief.",
    }
    snapshot = {
        "content_type": "model_editable_context",
        "model_set_context": "1. [2024-01-02]. Has a cat.\n\n2. Rows.",
    }
    spoken = {
        "content_type": "multimodal_text",
        "parts": [{"content_type": "audio_transcription", "text": "Hello there"}],
    }
    cited = 'See \ue200entity\ue202["city","Porto"]\ue201. \ue200cite\ue202turn0\ue201 Yes【3†source】, 【so】.'
    turns = [
        *(node("user", context), node("assistant", snapshot), node("user", spoken)),
        node("assistant", "Likes rain.", recipient="bio"),
        node("assistant", {"content_type": "thoughts", "thoughts": []}),
        node("assistant", "Unseen", metadata={"is_visually_hidden_from_conversation": True}),
        node("tool", with_picture("", "file-AAAAAAAAAAAAAAAA")),
        node("assistant", cited, metadata={"model_slug": "o3"}),
    ]
    conversation = chatgpt("a", turns, gizmo_id="g-p-1")
    conversation["mapping"]["other"] = {"parent": "a-6", "message": node("assistant", "Another try", START + DAY)}
    found = read(
        zipped({"conversations.json": [conversation], "file-AAAAAAAAAAAAAAAA-x.dat": png(), "a.txt": "A: 1\nB: 2"})
    )
    assert found.turns == [(True, "Hello there"), (False, "See Porto. Yes, 【so】.")]
    assert (found.said[1].model, found.said[1].id, found.chats[0].project) == ("o3", "chatgpt:a:a-7", "g-p-1")
    assert (found.pictures, found.said[1].pictures) == (1, ("file-AAAAAAAAAAAAAAAA",))
    memories = {("memory", text) for text in ("Has a cat.", "Rows.", "Likes rain.")}
    assert found.kept == {("human", "I keep bees."), ("persona", "Be brief."), *memories}
    assert all(words in found.reasons for words in ("other tries", "reasoning", "a.txt"))


def test_a_chatgpt_branch_in_a_new_chat_repeats_nothing_and_alone_is_whole(read):
    original = chatgpt("a", TURNS)
    branch = branched(original, "b", 2, ["Or coffee?", "Coffee it is."], START + 600)
    twig = branched(branch, "c", 4, ["With milk"], START + 1200)
    found = read([twig, branch, original])
    assert [[said.text for said in chat.said] for chat in found.chats] == [
        TURNS,
        ["Or coffee?", "Coffee it is."],
        ["With milk"],
    ]
    ids = [said.id for chat in found.chats for said in chat.said]
    assert [said.id for said in read([twig]).chats[0].said] == ids[:2] + ids[4:]


def test_claude_comes_in_parts_with_all_its_branches_together(read):
    conversation = claude("a", [*TURNS, "Another try"])
    for message, parent in zip(
        conversation["chat_messages"], ("00000000-0000-4000-8000-000000000000", 0, 1, 2, 2), strict=True
    ):
        message["parent_message_uuid"] = f"a-{parent}" if isinstance(parent, int) else parent
    conversation["chat_messages"][0]["attachments"] = [{"file_name": "poem.txt", "extracted_content": "A poem"}]
    conversation["chat_messages"][4] |= {"sender": "assistant", "created_at": iso(START)}
    project = {"uuid": "p", "name": "Evenings", "prompt_template": "You are Ember.", "docs": [{"content": "A list"}]}
    found = read(
        {"data_files": [{"filename": "conversations-000.zip"}]},
        zipped({"conversations.json": [conversation, claude("blank", ["", ""])], "users.json": [{"uuid": "u"}]}),
        zipped({"memories/u.json": {"conversations_memory": "Keeps bees."}, "projects/p.json": project}),
    )
    assert found.turns == EXPECTED
    assert found.kept == {
        ("human", "Keeps bees."),
        ("persona", "You are Ember."),
        ("note", "A list"),
        ("file", "A poem"),
    }
    assert "About blank" in found.reasons


def test_gemini_reads_alike_as_json_and_as_a_page_and_in_another_language(read):
    asked = [("Is it raining?", START), ("And tomorrow?", START + 60), ("Good morning", START + DAY)]

    def records(prefix):
        reply = [{"html": "<p>It is <b>not</b>.</p><script>alert(1)</script>"}]
        prompts = [
            {"header": "Gemini Apps", "title": prefix + text, "time": iso(t), "safeHtmlItem": reply}
            for text, t in asked
        ]
        return [
            {"header": "Search", "title": "Prompted x"},
            {"header": "Gemini Apps", "title": "Gave feedback"},
            *prompts[::-1],
        ]

    when = spelled("%b %d, %Y, %I:%M:%S\u202f%p")
    cells = (
        f'<div class="outer-cell mdl-cell"><div class="header-cell">Gemini Apps</div><div class="content-cell">'
        f"Prompted&nbsp;{text}<br>{when(time + 3600)} CET<br><p>It is <b>not</b>.</p></div>"
        for text, time in reversed(asked)
    )
    for content in (records("Prompted "), records("Gefragt: "), f"<html><body>{''.join(cells)}</body></html>"):
        found = read(content)
        assert (found.format, found.conversations) == ("gemini", 2)
        assert found.turns == [turn for text, _ in asked for turn in ((True, text), (False, "It is **not**."))]
        assert [said.time for said in found.said[::2]] == [time for _, time in asked]


def test_sillytavern_dates_vary_and_a_branch_does_not_repeat_its_opening(read):
    header, *rows = sillytavern([*TURNS, "Hidden, but said"])
    dates = (
        "March 15, 2024 6:00pm",
        "2024-3-15@18h01m00s",
        "2024-3-15 @18h 02m 00s 000ms",
        str(int(START + 180) * 1000),
    )
    for row, date in zip(rows, dates, strict=False):
        row["send_date"] = date
    rows[4]["is_system"] = True
    narration = {"name": "System", "mes": "Night falls.", "extra": {"type": "narrator"}}
    files = {
        "a branch.jsonl": as_lines(sillytavern([*TURNS[:2], "Or not."], main_chat="chat")),
        "chat.jsonl": as_lines([header, *rows, narration]),
    }
    found = read(files=files, zone="Asia/Tokyo")
    assert [[said.text for said in chat.said] for chat in found.chats] == [[*TURNS, "Hidden, but said"], ["Or not."]]
    assert [said.time for said in found.chats[0].said] == [START + 60 * place for place in range(5)]
    assert found.name == "Ember"


def test_character_ai_histories_are_conversations(read):
    messages = [{"text": text, "src": {"is_human": by_person}} for by_person, text in EXPECTED]
    found = read({"histories": {"histories": [{"external_id": key, "msgs": messages} for key in "ab"]}})
    assert (found.format, found.conversations, found.turns) == ("characterai", 2, EXPECTED * 2)


def test_a_card_is_a_persona_whose_examples_never_happened(read):
    fields = {
        "name": "Ember",
        "description": "{{Char}} likes {{user}}.",
        "first_mes": "Hi",
        "mes_example": "{{user}}: Hey",
    }
    card = {"spec": "chara_card_v3", "data": fields}
    stale, encoded = (base64.b64encode(json.dumps(each).encode()).decode() for each in (fields | {"name": "Old"}, card))
    picture = png(chara=encoded)
    start, data, end = (picture.index(kind) - 4 for kind in (b"tEXt", b"IDAT", b"IEND"))
    after_the_image = picture[:start] + picture[data:end] + picture[start:data] + picture[end:]
    for content in (fields, card, png(chara=stale, ccv3=encoded), after_the_image, zipped({"card.json": card})):
        found = read(content)
        assert (found.format, found.name, found.turns) == ("card", "Ember", [])
        assert ("persona", "Ember likes Keeper.") in found.kept


def test_a_letta_code_folder_keeps_its_files(read):
    files = {
        "system/persona.md": "---\ndescription: Me\n---\nWarm.",
        "system/rules.md": "No lies.",
        "skills/tea/run.py": "x = 1\n",
    }
    found = read(
        files={f"agent/memory/{name}": text for name, text in files.items()} | {"agent/memory/.git/HEAD": "ref"}
    )
    assert (found.format, found.kept) == (
        "letta-code",
        {("persona", "Warm."), ("block", "No lies."), ("file", "x = 1\n")},
    )


def test_only_the_speakers_begin_a_turn_in_a_transcript(read):
    code = "Look:\n```python\nUser: inside\nNameError: x\n```\nNameError: y\nNote: mind the gap"
    found = read(f"User: Hello\nEmber Vale: {code}\nUser: ```\nunclosed\nEmber Vale: Still here\nUser: Good")
    assert found.turns == [
        (True, "Hello"),
        (False, code),
        (True, "```\nunclosed"),
        (False, "Still here"),
        (True, "Good"),
    ]


@pytest.mark.parametrize("name", ["Ember 🔥", "Ember (AI)", "सीता", "2B", "Dr. Ember Vale"])
def test_any_name_can_speak_and_nothing_inside_a_message_does(read, name):
    reply = "Here:\n| Name | Message |\n| Ann | Hi |\n  user: root\nP.S.: At 10:30 we leave"
    found = read(f"User: Hello\n{name}: {reply}\nUser: Thanks\n{name}: Welcome\nUser: Bye\n{name}: Bye")
    assert found.turns[:3] == [(True, "Hello"), (False, reply), (True, "Thanks")]


def test_times_are_read_before_a_name_and_run_past_midnight(read):
    for text in (
        "15 Mar 2024 23:58 User: Late\n16 Mar 2024 00:01 AI: Very",
        "# March 15, 2024\n[23:58] User: Late\n[00:01] AI: Very",
    ):
        assert [said.time - START for said in read(text).said] == [53880, 54060]


def test_the_same_words_in_two_conversations_of_a_table_are_two_messages(read):
    rows = "".join(f"2024-03-15,{chat},User,Yes.\n2024-03-15,{chat},AI,Good.\n" for chat in "12")
    found = read(f"date,conversation,speaker,text\n{rows}")
    assert (found.conversations, len(found.said)) == (2, 4)


def test_a_persona_file_beside_an_export_does_not_make_it_a_memory_folder(read):
    assert read(files={"persona.md": "Warm.", "conversations.json": [chatgpt("a", TURNS)]}).turns == EXPECTED
