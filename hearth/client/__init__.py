"""The house from Python. The command line is built on this."""
