"""The faults."""

import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil

from tests.support.house import free_port, until


class Strikes:
    def __init__(self, house, disk, chance):
        self.house, self._ballast, self._chance = house, disk / "ballast", chance
        self._model_port = free_port()
        self.model_url = f"http://127.0.0.1:{self._model_port}"
        self._start_model()
        self.all = (self.kill_the_house, self.kill_letta, self.kill_postgres, self.kill_the_model, self.fill_the_disk)

    def kill_the_house(self):
        self.house.stop(signal.SIGKILL)
        if self._chance.random() < 0.25:  # and again, part of the way through its start
            self.house.launch()
            self._wait(1, 7)
            self.house.stop(signal.SIGKILL)
        self.house.start()

    def kill_letta(self):
        self._kill("launch.py")

    def kill_postgres(self):
        self._kill("bin/postgres")

    def kill_the_model(self):
        self.stop_model()
        self._wait(0, 2)
        self._start_model()

    def fill_the_disk(self):
        with suppress(OSError), self._ballast.open("wb", buffering=0) as ballast:
            while True:
                ballast.write(bytes(2**22))
        self._wait(1, 4)
        self._ballast.unlink()

    def stop_model(self):
        self._model.kill()
        self._model.communicate()

    def _start_model(self):
        command = [sys.executable, "-m", "bench.faults.model", str(self._model_port), str(self._chance.random())]
        self._model = subprocess.Popen(command, stdout=subprocess.PIPE)
        self._model.stdout.readline()

    def _kill(self, word):
        def killed():
            with suppress(StopIteration, psutil.Error):
                self.house.child(word).kill()
                return True

        until(killed, 120)

    def _wait(self, least, most):
        time.sleep(self._chance.uniform(least, most))
