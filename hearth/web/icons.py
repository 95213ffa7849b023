"""A resident's icon, for a phone's home screen."""

import io
import re
from contextlib import suppress

from hearth.house.confined import Confined
from hearth.house.errors import HearthError
from hearth.house.files import read_text
from hearth.house.paths import shipped
from hearth.residents.resident import Resident


def icon_of(resident: Resident, rooms: Confined, size: int) -> bytes:
    """Their portrait, or their initial on their colour."""
    from PIL import Image, ImageDraw

    style = read_text(shipped("static") / "css" / "house.css")
    colour = re.search(rf"\.{resident.colour} {{ --accent: light-dark\((#\w+)", style)
    icon = Image.new("RGB", (size, size), colour[1] if colour else "gray")
    initial = resident.name[0].upper() if resident.name[0].isascii() else ""  # the built-in typeface has no more
    ImageDraw.Draw(icon).text((size / 2, size / 2), initial, "#faf5ec", anchor="mm", font_size=size // 2)
    with suppress(HearthError, OSError), rooms.open(resident.portrait or "") as file:
        icon = Image.open(file, formats=["WEBP"]).resize((size, size))
    icon.save(content := io.BytesIO(), "PNG")
    return content.getvalue()
