"""Talking with residents through a Telegram bot."""
