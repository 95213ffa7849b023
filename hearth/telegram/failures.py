"""How Telegram can fail. These are apart from the bot, so that catching one does not load aiogram."""

from hearth.house.errors import HearthError, Unavailable


class TryLater(Unavailable):
    def __init__(self, words: str, seconds: float) -> None:
        super().__init__(words)
        self.seconds = seconds


class Unsendable(HearthError):
    """Telegram objects to the request itself, and will again."""
