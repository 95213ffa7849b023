"""Hearing and speaking. The models run in assistants, and are not loaded until voice is used."""
