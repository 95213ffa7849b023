"""From the end of speech to the first sound of the reply, against Pipecat: voice.py PYTHON_WITH_PIPECAT [SEED [COUNT]]

Make that Python with `uv venv` and `uv pip install "pipecat-ai[whisper,piper,websocket,silero]==1.15.0"`.
"""

import random
import re
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from bench.common import median_and_p95, print_table
from hearth.house.paths import find_cache
from hearth.voice.sound import RATE
from hearth.voice.speaking import PIPER_VOICES, USUAL_VOICE
from tests.support.house import House, free_port, until
from tests.support.model_server import Answer, ModelServer
from tests.support.speech import FRAME, Caller, noise, piper_file, silence, speech

REPLY = "Of course, that makes sense to me. Tell me more."
# Model-written. A bar is a pause of 0.3 to 0.9 seconds.
UTTERANCES = (Path(__file__).parent / "utterances.txt").read_text().splitlines()


def recorded(utterance, chance):
    voice, parts = chance.choice(list(PIPER_VOICES)), utterance.split(" | ")
    sounds = [speech(part if part[-1] in ".?!," else f"{part},", voice, 0.6) for part in parts]
    return b"".join(silence(chance.uniform(0.3, 0.9) * bool(place)) + sound for place, sound in enumerate(sounds))


def in_a_room(samples):
    hiss = np.frombuffer(noise(len(samples) / 2 / RATE + 0.01, 40, seed=len(samples)), np.int16)
    return (np.frombuffer(samples, np.int16) // 2 + hiss[: len(samples) // 2]).tobytes()


def word_errors(wanted, heard):
    wanted, heard = (re.findall(r"[a-z0-9']+", text.lower()) for text in (wanted, heard))
    row = list(range(len(heard) + 1))
    for place, word in enumerate(wanted, 1):
        above, row = row, [place]
        for at, other in enumerate(heard):
            row.append(min(above[at + 1] + 1, row[at] + 1, above[at] + (word != other)))
    return row[-1], len(wanted)


class Ours:
    name = "The house"

    def __init__(self, house, model):
        self.caller = Caller(house, house.add_resident(model))
        self.socket = self.caller.socket

    def sounds(self):
        """When each clip could begin to sound. One that comes while the voice is held waits, and may be hushed."""
        times, held, waiting = [], False, False
        for message in list(self.caller.received):
            held = {"hold": True, "resume": False}.get(message["type"], held)
            waiting = {"speech": True, "hush": False}.get(message["type"], waiting)
            if waiting and not held:
                times, waiting = [*times, message["at"]], False
        return times

    def is_quiet(self, since):
        if (
            not (last := [each for each in self.caller.of("speech") if each["at"] > since][-1:])
            or "more" not in last[0]["text"]
        ):
            return False
        self.caller.signal("played", reply=last[0]["reply"], seconds=60)
        return True


class Pipecat:
    name = "Pipecat"

    def __init__(self, port):
        def connected():
            with suppress(OSError):
                return connect(f"ws://127.0.0.1:{port}", proxy=None).__enter__()

        self.socket, self._times = until(connected, 120), []
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        with suppress(ConnectionClosed):
            for _ in self.socket:
                self._times.append(time.perf_counter())

    def sounds(self):
        return self._times

    def is_quiet(self, since):
        return self._times and since < self._times[-1] < time.perf_counter() - 0.6


def feed(peer, samples, then_until):
    """In real time, as a microphone gives it: each frame once it is over. Room noise follows."""
    began, samples, sent = time.perf_counter(), in_a_room(samples + silence(15)), 0
    while sent < len(samples) and not then_until(time.perf_counter() - began):
        time.sleep(max(0, began + (sent + FRAME) / 2 / RATE - time.perf_counter()))
        peer.socket.send(samples[sent : (sent := sent + FRAME)])
    return began


def one_turn(peer, model, samples):
    """The wait, whether the reply began before the speech had ended, and the words that the model was given."""
    model.requests.clear()
    samples = silence(0.3) + samples
    length, start = len(samples) / 2 / RATE, time.perf_counter()
    ended = feed(peer, samples, lambda elapsed: elapsed > length and peer.is_quiet(start + length)) + length
    sounds = [each - ended for each in peer.sounds() if each > start]
    given = [text for role, text in model.requests[-1].messages if role == "user"] if model.requests else []
    return next((each for each in sounds if each > 0), 15), any(each <= 0 for each in sounds), given


def time_to_stop(ours, samples):
    began = feed(ours, silence(0.3) + samples[: RATE * 2], lambda elapsed: elapsed > 1.2)
    return next(each["at"] for each in ours.caller.of("hold") if each["at"] > began) - began - 0.3


def main(python, seed="1", count="60"):
    chance, model, port = random.Random(seed), ModelServer(), free_port()
    model.rule = lambda _: Answer(re.findall(r"\S+ ?", REPLY))
    spoken = [(text, recorded(text, chance)) for text in chance.sample(UTTERANCES, int(count))]
    with tempfile.TemporaryDirectory() as folder, House(Path(folder) / "home") as house:
        ours, models = Ours(house, model), (find_cache() / "models/whisper-base", piper_file(USUAL_VOICE))
        command = [python, Path(__file__).parent / "pipecat_peer.py", str(port), model.url, *models]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as peer_process:
            try:
                results, counts = {ours: [], Pipecat(port): []}, {}
                for text, samples in [spoken[0], *spoken]:  # the first warms both up
                    for peer, rows in results.items():
                        wait, early, given = one_turn(peer, model, samples)
                        heard = " ".join(each.split("]\n")[-1] for each in given[counts.get(peer, 0) :])
                        counts[peer] = len(given) or counts.get(peer, 0)
                        rows.append((wait, early, *word_errors(text, heard)))
                        print(f"{peer.name:10} {wait:.2f} s {'EARLY' * early:5} {heard}", file=sys.stderr)
            finally:
                peer_process.kill()
        stops = []
        for _, samples in spoken[:12]:
            stops.append(time_to_stop(ours, samples))
            feed(ours, b"", lambda elapsed: elapsed > 2)
        ours.caller.drop()
    table = []
    for peer, rows in results.items():
        waits, early, errors, words = zip(*rows[1:], strict=True)
        figures = (f"{each:,.0f} ms" for each in median_and_p95(waits))
        table.append((peer.name, *figures, f"{sum(errors) / sum(words):.1%}", f"{sum(early)} of {len(early)}"))
    print_table(("", "Median", "p95", "Word errors", "Cut off early"), table)
    print(f"Told to stop after {median_and_p95(stops)[0]:.0f} ms of speech, and at most {max(stops) * 1000:.0f} ms.")


if __name__ == "__main__":
    main(*sys.argv[1:])
