import subprocess
import sys
from pathlib import Path


def test_after_one_fault_of_each_kind_nobody_is_lost_nothing_is_left_and_nothing_tried_to_get_out():
    command = [sys.executable, "-m", "bench.faults", "5"]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert (done.returncode, "| Things wrong | 0 |" in done.stdout) == (0, True), done.stdout + done.stderr
