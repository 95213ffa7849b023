"""What must be true afterwards. Each function yields what is not."""

import re
import subprocess
from collections import Counter

import frontmatter

from bench.faults.model import MARK


def record(history, messages, replies):
    said = Counter(each["text"] for each in history if each["speaker"] == "person")
    yield from (f"in the record {said[text]} times: {text[:30]}" for text in {*messages, *said} if said[text] != 1)
    answered = Counter(each["text"].strip() for each in history if each["speaker"] == "resident")
    yield from (f"a finished reply is missing: {text[:50]}" for text in replies if answered[text.strip()] != 1)


def mind(history):
    """Every reply names the last messages of its prompt. They must be the ones before it in the record."""
    marks = []
    for entry in sorted(history, key=lambda each: (each["exchange"] or 0, each["id"])):
        if entry["speaker"] == "person":
            marks += MARK.findall(entry["text"])
        held = [f"mark{each}" for each in re.findall(r"held(\d+)", entry["text"])]
        if entry["speaker"] == "resident" and held and held != marks[-len(held) :]:
            yield f"the mind held {held} where the record has {marks[-len(held) :]}"


def library(history, memory):
    shelved = Counter(MARK.findall("".join(day.read_text() for day in memory.glob("library/*/*/*.md"))))
    said = [mark for each in history if each["speaker"] == "person" for mark in MARK.findall(each["text"])]
    yield from (f"in the library {shelved[mark]} times: {mark}" for mark in {*said, *shelved} if shelved[mark] != 1)


def repository(memory):
    checked = subprocess.run(["git", "fsck", "--no-dangling"], cwd=memory, capture_output=True, text=True)
    if checked.returncode:
        yield f"git fsck: {checked.stdout}{checked.stderr}"


def mailbox(folder, letters):
    received = Counter(frontmatter.load(each).content for each in folder.glob("received/*/*.md"))
    yield from (f"delivered {received[text]} times: {text}" for text in {*letters, *received} if received[text] != 1)


def logs(home, secrets):
    for log in (home / "logs").iterdir():
        yield from (f"{log.name} holds {each}" for each in secrets if each.encode() in log.read_bytes())
