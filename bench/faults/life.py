"""What goes on while the faults strike, and what the house acknowledged of it."""

import itertools
import json
import random
import threading
from collections import Counter, defaultdict
from contextlib import suppress
from functools import partial

import httpx

from bench.faults.model import MARK
from hearth.house.errors import HearthError
from tests.support.telegram import TOKEN

_ACCOUNT = 7


class Life:
    def __init__(self, house, names, telegram, seed):
        self.house, self.names, self.telegram, self.seed = house, names, telegram, seed
        self.messages, self.letters, self.replies = defaultdict(list), defaultdict(list), defaultdict(list)
        self.done = Counter()
        self.key = house.new_key()
        self._numbers, self._over = itertools.count(1), threading.Event()
        house.ask("PUT", "/telegram", {"token": TOKEN, "url": telegram.url})
        telegram.says(_ACCOUNT, f"/start {house.ask('POST', '/telegram/pair', name=names[0])['code']}")
        doings = [(way, name, 4) for way in (self.by_command, self.by_lounge, self.by_api) for name in names]
        doings += [(self.by_letter, name, 10) for name in names]
        doings += [(self.by_telegram, names[0], 8), (self.back_up, None, 15)]
        self._threads = [threading.Thread(target=partial(self._keep_on, *each), daemon=True) for each in doings]

    def __enter__(self):
        for thread in self._threads:
            thread.start()

    def __exit__(self, *_):
        self._over.set()
        for thread in self._threads:
            thread.join(180)
        assert not any(each.is_alive() for each in self._threads), "a caller was never answered"

    def _keep_on(self, doing, name, longest_pause):
        chance = random.Random(f"{self.seed} {doing.__name__} {name}")
        while not self._over.wait(chance.uniform(0, longest_pause)):
            with suppress(HearthError, httpx.HTTPError):
                doing(name)

    def words(self):
        return f"About the garden, mark{next(self._numbers)}: {'the beans are up. ' * 30}".strip()

    def _acknowledged(self, name, text, way):
        self.messages[name].append(text)
        self.done[f"Messages by {way}"] += 1

    def by_command(self, name):
        text, reply = self.words(), ""
        for event in self.house.client.follow("POST", "/say", {"text": text}, name=name):
            reply += event.get("reply", "")
            if "exchange" in event:
                self._acknowledged(name, text, "command")
            if event.get("ended", {}).get("state") == "done":
                self.replies[name].append(reply)

    def by_lounge(self, name):
        text = self.words()
        with self.house.steward() as steward:
            steward.post(
                f"/lounge/{name}/messages", json={"text": text, "request_id": MARK.search(text)[0]}
            ).raise_for_status()
        self._acknowledged(name, text, "the Lounge")

    def by_api(self, name):
        text, headers = self.words(), {"Authorization": f"Bearer {self.key}"}
        body = {"model": name, "messages": [{"role": "user", "content": text}], "stream": True}
        with (
            self.house.visitor() as client,
            client.stream("POST", "/v1/chat/completions", json=body, headers=headers) as response,
        ):
            response.raise_for_status()
            self._acknowledged(name, text, "the API")
            chunks = [json.loads(line[6:]) for line in response.iter_lines() if line.startswith("data: {")]
        choices = [choice for chunk in chunks for choice in chunk.get("choices", ())]
        if any(each["finish_reason"] == "stop" for each in choices):
            self.replies[name].append("".join(each["delta"].get("content") or "" for each in choices))

    def by_telegram(self, name):
        """Telegram keeps a message until the house takes it, so every one must arrive."""
        self.telegram.says(_ACCOUNT, text := self.words())
        self._acknowledged(name, text, "Telegram")

    def by_letter(self, name):
        text = f"A letter, the {next(self._numbers)}th thing that I have said."
        self.house.ask("POST", "/letters", {"text": text}, name=name)
        self.letters[name].append(text)
        self.done["Letters from the Steward"] += 1

    def back_up(self, _):
        self.house.client.wait(lambda _: None, "POST", "/backups")
        self.done["Backups"] += 1
