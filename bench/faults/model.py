"""A model in a process of its own, so that it can be killed: model.py PORT SEED

Each reply names the last few messages that its prompt held, which shows what the mind had at every turn.
"""

import random
import re
import sys
import threading
from collections import deque

from tests.support.model_server import Answer, ModelServer

MARK = re.compile(r"\bmark\d+\b")


def answer(request, chance):
    if request.is_summary:
        return Answer("They spoke of the garden.")
    if request.messages[-1][0] == "user" and chance.random() < 0.4:
        words = f"garden {chance.random()}"
        calls = (
            ("save_note", {"title": "Garden", "text": words}),
            ("rewrite_block", {"block": "state", "text": words}),
            ("recall", {"query": "garden"}),
            ("send_letter", {"to": "steward", "subject": "News", "text": words}),
        )
        return Answer(tools=[chance.choice(calls)])
    said = " ".join(text for role, text in request.messages if role == "user")
    held = MARK.findall(re.sub(r"<recalled>.*?</recalled>", "", said, flags=re.DOTALL))[-4:]
    return Answer([f"I hold {' '.join(held).replace('mark', 'held')}. ", 0.1, "Well and good. " * 60])


if __name__ == "__main__":
    server, chance = ModelServer(int(sys.argv[1])), random.Random(sys.argv[2])
    server.requests, server.rule = deque(maxlen=0), lambda request: answer(request, chance)
    print("ready", flush=True)
    threading.Event().wait()
