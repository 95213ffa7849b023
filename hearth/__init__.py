"""A home for long-lived AI companions."""

import os

# Before anything is imported, in every process. ONNX Runtime reports to Microsoft whatever its API is told afterwards.
os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")
