"""Values as a judge gets them: JSON data, with the images taken out and numbered."""

from collections.abc import Mapping
from typing import Any

from dagjudge.engine.operators import as_evidence
from dagjudge.engine.stops import Failed
from dagjudge.model.media import Media, TextWithMedia, media_in

MAX_IMAGES = 100


class Exhibits:
    """Collects the images of one request."""

    def __init__(self) -> None:
        self._numbers: dict[Media, int] = {}

    @property
    def images(self) -> tuple[Media, ...]:
        return tuple(self._numbers)

    def show(self, value: Any, name: str) -> Any:
        try:
            return as_evidence(self._marked(value), name)
        except ValueError as error:
            raise Failed(f"`{name}` {error}.") from None

    def _marked(self, value: Any) -> Any:
        if next(media_in(value), None) is None:
            return value
        if isinstance(value, TextWithMedia):
            return " ".join([str(value), *map(self._mark, value.media)])
        if media := Media.recognise(value):
            return self._mark(media)
        if isinstance(value, Mapping):
            return {key: self._marked(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return list(map(self._marked, value))
        # A turn or another record, whose own dump says which fields a judge is shown.
        names = value.model_dump(exclude_none=True) if hasattr(value, "model_dump") else vars(value)
        return {name: self._marked(getattr(value, name)) for name in names}

    def _mark(self, media: Media) -> str:
        media.require_visible()
        number = self._numbers.setdefault(media, len(self._numbers) + 1)
        if number > MAX_IMAGES:
            raise ValueError(f"would put more than {MAX_IMAGES} images into one request")
        return f"[image {number}]"
