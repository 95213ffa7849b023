"""Pictures from outside, read safely and written again without the notes that cameras leave in a file."""

import io
from collections.abc import Mapping
from typing import TYPE_CHECKING

from hearth.house.errors import Invalid, TooLarge

if TYPE_CHECKING:
    from PIL.Image import Image

LARGEST_PICTURE = 30 * 10**6
MOST_PIXELS = 80 * 10**6
ENDINGS = ("png", "jpg", "jpeg", "webp", "gif", "avif")
_READ = ("PNG", "JPEG", "WEBP", "GIF", "AVIF", "HEIF")
_FORMATS = {"jpg": "JPEG", "png": "PNG", "webp": "WEBP"}


def is_picture(name: str) -> bool:
    """Only kinds that a browser shows, and that cannot hold a script."""
    return "." in name and name.rpartition(".")[2].lower() in ENDINGS


def read_picture(content: bytes, longest_side: int) -> "Image":
    """Upright, no larger than asked, and with nothing but its colours kept from the file."""
    import pillow_heif
    from PIL import Image, ImageOps

    if len(content) > LARGEST_PICTURE:
        raise TooLarge(f"A picture can be at most {LARGEST_PICTURE // 10**6} MB.")
    pillow_heif.register_heif_opener(thumbnails=False, depth_images=False)
    Image.MAX_IMAGE_PIXELS = None  # the limit below comes after a JPEG has been told to decode small
    try:
        with Image.open(io.BytesIO(content), formats=_READ) as opened:
            opened.draft("RGB", (longest_side, longest_side))
            if opened.width * opened.height > MOST_PIXELS:
                raise TooLarge(f"A picture can have at most {MOST_PIXELS // 10**6} million pixels.")
            profile = opened.info.get("icc_profile") if opened.mode.startswith("RGB") else None
            ImageOps.exif_transpose(opened, in_place=True)
            eight_bit = opened.point(lambda value: value / 256) if opened.mode.startswith("I;16") else opened
            picture = eight_bit.convert("RGBA" if opened.has_transparency_data else "RGB")
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError):
        raise Invalid("That is not a picture that can be read. Use JPEG, PNG, HEIC, WebP, GIF or AVIF.") from None
    picture.thumbnail((longest_side, longest_side))
    picture.info = {"icc_profile": profile} if profile else {}
    return picture


def write_picture(picture: "Image", ending: str, notes: Mapping[str, str] | None = None) -> bytes:
    """Only a PNG holds `notes`."""
    from PIL import Image, PngImagePlugin

    profile, text = picture.info.get("icc_profile"), PngImagePlugin.PngInfo()
    for name, note in (notes or {}).items():
        text.add_itxt(name, note)
    if ending == "jpg" and picture.mode == "RGBA":
        picture = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture).convert("RGB")
    picture.save(file := io.BytesIO(), _FORMATS[ending], quality=88, icc_profile=profile, pnginfo=text)
    return file.getvalue()


def notes_in(content: bytes) -> dict[str, str]:
    from PIL import Image

    try:
        with Image.open(io.BytesIO(content), formats=("PNG",)) as opened:
            return {str(name): str(note) for name, note in opened.info.items() if isinstance(note, str)}
    except (OSError, ValueError, SyntaxError):
        return {}
