"""Reading a large ChatGPT export against `json.load`, and crossing with a long history: threshold.py [MEGABYTES...]"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

from bench.common import print_table
from tests.support.house import HEARTH, House
from tests.support.model_server import ModelServer

LOAD = (sys.executable, "-c", "import json, sys; json.load(open(sys.argv[1], 'rb'))")


def conversations(seed=1):
    """With every field that a real export has, a question of about 30 words and an answer of about 150."""
    chance, clock = random.Random(seed), 1.68e9
    vocabulary = ["".join(chance.choices("etaoinshrdlucm", k=chance.randint(2, 9))) for _ in range(30_000)] + [
        "it’s",
        "🙂",
    ]
    pool = chance.choices(vocabulary, [1 / rank for rank in range(1, 30_001)] + [0.05, 0.005], k=10**6)
    while True:
        ids = [str(uuid.UUID(int=chance.getrandbits(128))) for _ in range(2 * int(chance.expovariate(0.1) + 1) + 1)]
        mapping = {ids[0]: {"id": ids[0], "message": None, "parent": None, "children": ids[1:2]}}
        for place in range(1, len(ids)):
            clock += chance.expovariate(1 / 200)
            start, length = (
                chance.randrange(len(pool) - 2000),
                int(chance.expovariate(1 / (30 if place % 2 else 150))) + 1,
            )
            about = {
                "request_id": ids[place][:20],
                "message_type": None,
                "timestamp_": "absolute",
                "parent_id": ids[place - 1],
            }
            if not place % 2:
                about |= {
                    "finish_details": {"type": "stop", "stop_tokens": [200002]},
                    "citations": [],
                    "model_slug": "gpt-4o",
                }
            message = {
                "id": ids[place],
                "author": {"role": "user" if place % 2 else "assistant", "name": None, "metadata": {}},
                "create_time": clock,
                "content": {"content_type": "text", "parts": [" ".join(pool[start : start + length])]},
                "update_time": None,
                "status": "finished_successfully",
                "end_turn": True,
                "weight": 1.0,
                "metadata": about,
                "recipient": "all",
                "channel": None,
            }
            mapping[ids[place]] = {
                "id": ids[place],
                "message": message,
                "parent": ids[place - 1],
                "children": ids[place + 1 :][:1],
            }
        yield {
            "title": " ".join(chance.sample(pool[:999], 4)),
            "id": ids[0],
            "mapping": mapping,
            "current_node": ids[-1],
        }
        clock += chance.expovariate(1 / 6000)


def write_export(file, megabytes=float("inf"), messages=float("inf")):
    count = 0
    with file.open("w") as out:
        for conversation in conversations():
            out.write((", " if count else "[") + json.dumps(conversation))
            count += len(conversation["mapping"]) - 1
            if out.tell() >= megabytes * 10**6 or count >= messages:
                break
        out.write("]")
    return count


def measure(*command):
    """Seconds, and the peak of resident memory in MB."""
    began = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - began, usage.ru_maxrss / 1000


def reading(folder, megabytes):
    count, stage = write_export(file := folder / "conversations.json", megabytes), Path(tempfile.mkdtemp(dir=folder))
    request = {"paths": [str(file)], "zone": "UTC", "steward": "", "resident": "", "answers": {}}
    (stage / "request.json").write_text(json.dumps(request))
    commands = (
        (*LOAD, file),
        (*HEARTH, "threshold", "read", file),
        (sys.executable, "-m", "hearth.threshold.staging", stage),
    )
    results = [measure(*command) for command in commands]
    cells = (f"{seconds:.1f} s ({seconds / results[0][0]:.2f}×), {peak:,.0f} MB" for seconds, peak in results)
    return f"{megabytes:,} MB", f"{count:,}", *cells


def crossing(folder, messages):
    count, model = write_export(file := folder / "conversations.json", messages=messages), ModelServer()
    with House(folder / f"home{messages}") as house:
        house.add_model(name="scripted", url=model.url)
        began = time.perf_counter()
        done = house.run(
            "threshold", "cross", str(file), "--name", "Ember", "--model", "scripted", "--confirm", "Ember"
        )
        crossed = time.perf_counter() - began
        assert done.returncode == 0, done.stderr
        assert house.say("Ember", "Hello").state == "done"
        first = next(conversations())["mapping"]
        assert (oldest := list(first.values())[2]["message"]["content"]["parts"][0]) in house.recall("Ember", oldest)
        ready = time.perf_counter() - began
    model.close()
    return f"{count:,}", f"{file.stat().st_size / 10**6:,.0f} MB", f"{crossed:.1f} s", f"{ready:.1f} s"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        rows = [reading(Path(scratch), int(size)) for size in sys.argv[1:] or (100, 1000)]
        print_table(("Export", "Messages", "`json.load`", "`threshold read`", "Read and stored for picking"), rows)
        rows = [crossing(Path(scratch), count) for count in (10_000, 100_000)]
        print_table(("Messages", "Export", "Crossed", "Has answered, and been searched"), rows)
