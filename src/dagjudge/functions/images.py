"""The image that a value of a case names."""

from pathlib import Path
from typing import Any

from dagjudge.model.media import MAX_IMAGE_BYTES, Media
from dagjudge.model.values import brief, describe


def read_image(source: Any, folder: Path | None) -> Media:
    """A case may come from anyone, so it can name no file outside its own `folder`."""
    if media := Media.recognise(source):
        return media
    if not isinstance(source, str | Path):
        raise ValueError(f"It needs a path, a URL or an image, not {describe(source)}.")
    name = str(source).strip()
    if name.lower().startswith(("http://", "https://")):
        return Media.of_url(name)
    if folder is None:
        raise ValueError(
            f"{brief(name)} would be read from the case file's folder, but this case came from "
            "no file. Give the image's bytes instead."
        )
    try:
        path = (folder / name.replace("\\", "/")).resolve()
        if not path.is_relative_to(folder.resolve()):
            raise ValueError(f"{brief(name)} is outside the case file's folder.")
        if not path.is_file():
            raise ValueError(f"There is no file {brief(name)} in the case file's folder.")
        if (size := path.stat().st_size) > MAX_IMAGE_BYTES:
            raise ValueError(f"{brief(name)} has {size:,} bytes; the most is {MAX_IMAGE_BYTES:,}.")
        media = Media.of_bytes(path.read_bytes())
    except OSError as error:
        raise ValueError(f"Cannot read {brief(name)}: {error.strerror}.") from None
    if media.kind != "image":
        raise ValueError(f"{brief(name)} is not a PNG, JPEG, GIF or WebP image.")
    return media
