"""What the cage and the gateway add to Letta Code's own time to its first model request: hands.py [RUNS]"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bench.common import median_and_p95, print_table
from hearth.hands import letta_code
from hearth.house.paths import find_cache
from hearth.residents.furnishing import instructions_for
from hearth.runtime.programs import HANDS
from tests.support.hands import run_hands
from tests.support.house import House
from tests.support.model_server import Answer, ModelServer


def bare(model):
    """The same program with the same arguments and a fresh home, talking straight to the model."""
    payload = letta_code.bare_cage(HANDS.prefix(find_cache())).mounts[0].source
    with tempfile.TemporaryDirectory() as home:
        letta_code.furnish_home(Path(home, ".letta/lc-local-backend/providers"), f"{model.url}/v1")
        command = [payload / "bin/node", payload / "app/letta.js", *letta_code.arguments(instructions_for("hands"))]
        environment = {**letta_code.ENVIRONMENT, "HOME": home, "PATH": "/usr/bin:/bin", "LANG": "C.UTF-8"}
        subprocess.run(command, input=b"Say hello", env=environment, cwd=home, capture_output=True, check=True)


def main(runs=20):
    model, arrivals = ModelServer(), []
    model.pages["/v1/models"]["data"][0]["id"] = "hands"
    model.rule = lambda _: arrivals.append(time.perf_counter()) or Answer("Hello.")
    with tempfile.TemporaryDirectory() as folder, House(Path(folder) / "home") as house:
        house.ask("PATCH", "/resident", {"on": ["hands"]}, name=(name := house.add_resident(model, model="hands")))
        ways = {
            "Letta Code alone": lambda: bare(model),
            "Through the house": lambda: run_hands(house, name, "Say hello"),
        }
        seconds = {way: [] for way in ways}
        for _ in range(runs):
            for way, run in ways.items():
                time.sleep(1)
                arrivals.clear()
                began = time.perf_counter()
                run()
                seconds[way].append(arrivals[0] - began)
    model.close()
    print_table(
        ("To the first request", "Median", "p95"),
        [(way, *(f"{each:.0f} ms" for each in median_and_p95(times))) for way, times in seconds.items()],
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
