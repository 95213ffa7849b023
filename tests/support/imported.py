"""What the fork server imports."""

import gc
import importlib
import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # as `hearth up` sets it, before numpy is loaded
for module in ("hearth.cli.main", "hearth.serve", "tests.support.timed_house"):
    importlib.import_module(module)
gc.freeze()
