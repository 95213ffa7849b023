"""Exports in the layouts that the services use, made from plain lists of turns."""

import io
import json
import zipfile
from copy import deepcopy
from datetime import UTC, datetime

from PIL import Image, PngImagePlugin

START = datetime(2024, 3, 15, 9, tzinfo=UTC).timestamp()
DAY = 86400
TURNS = ["Is the kettle on?", "It has just boiled.", "Then sit down, café’s closed.", "Gladly.\n\nTell me everything."]


def iso(seconds):
    return datetime.fromtimestamp(seconds, UTC).isoformat().replace("+00:00", "Z")


def alternating(texts, start=START):
    """Each text with its place, whether it is the person's, and its time."""
    return [(place, place % 2 == 0, text, start + 60 * place) for place, text in enumerate(texts)]


def node(role, content, time=None, **more):
    content = {"content_type": "text", "parts": [content]} if isinstance(content, str) else content
    return {"author": {"role": role}, "content": content, "create_time": time, **more}


def chatgpt(key, turns, start=START, **more):
    """A turn is a text, or a whole message."""
    mapping, parent = {"root": {"parent": None, "message": None}}, "root"
    for place, by_person, turn, time in alternating(turns, start):
        message = turn if isinstance(turn, dict) else node("user" if by_person else "assistant", turn, time)
        mapping[f"{key}-{place}"] = {"parent": parent, "message": {"id": f"{key}-{place}", **message}}
        parent = f"{key}-{place}"
    about = {"id": key, "title": f"About {key}", "create_time": start, "default_model_slug": "gpt-4o"}
    return {**about, "mapping": mapping, "current_node": parent, **more}


def branched(original, key, shared, turns, start):
    """A branch in a new chat, which has copies of the original's first messages."""
    branch, copies = chatgpt(key, turns, start), deepcopy(list(original["mapping"].items())[: shared + 1])
    copies[-1][1]["message"]["metadata"] = {"branching_from_conversation_id": original["id"]}
    del branch["mapping"]["root"]
    branch["mapping"][f"{key}-0"]["parent"] = copies[-1][0]
    return branch | {"mapping": dict(copies) | branch["mapping"]}


def claude(key, texts, **more):
    messages = [
        {
            "uuid": f"{key}-{place}",
            "sender": "human" if by_person else "assistant",
            "created_at": iso(time),
            "text": "This block is not supported.",
            "content": [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": text}],
        }
        for place, by_person, text, time in alternating(texts)
    ]
    return {"uuid": key, "name": f"About {key}", "chat_messages": messages, **more}


def sillytavern(texts, **metadata):
    header = {"user_name": "unused", "character_name": "unused", "chat_metadata": metadata}
    rows = [
        {"name": "Keeper" if by_person else "Ember", "is_user": by_person, "mes": text, "send_date": iso(time)}
        for _, by_person, text, time in alternating(texts)
    ]
    return [header, *rows]


def as_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def as_bytes(content):
    return (
        content
        if isinstance(content, bytes)
        else (content if isinstance(content, str) else json.dumps(content)).encode()
    )


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, as_bytes(content))
    return buffer.getvalue()


def png(colour="teal", size=(8, 8), **texts):
    notes, buffer = PngImagePlugin.PngInfo(), io.BytesIO()
    for keyword, text in texts.items():
        notes.add_text(keyword, text, zip=keyword == "ccv3")
    Image.new("RGB", size, colour).save(buffer, "PNG", pnginfo=notes)
    return buffer.getvalue()


def with_picture(text, pointer):
    picture = {"content_type": "image_asset_pointer", "asset_pointer": f"file-service://{pointer}"}
    return {"content_type": "multimodal_text", "parts": [picture, *filter(None, [text])]}


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(as_bytes(content))
    return path
