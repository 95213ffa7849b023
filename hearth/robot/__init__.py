"""The desk robot, Stack-chan, which speaks the xiaozhi protocol."""
