"""Slow mail between the Steward and a resident, between residents, and to a future self."""
