"""Writes a GIF or an MP4 one picture at a time, so that a long video needs no more memory than a short one."""

import math
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from numpy.typing import NDArray

from rl_regimes.utils.errors import InputError, Problem

Picture = NDArray[Any]
"""An RGB image of shape [height, width, 3] and type uint8."""
PictureWriter = Callable[[Picture], None]
"""A function that appends a picture to a video."""

GIF_TICKS_PER_SECOND = 100
GIF_SHORTEST_TICKS = 2
"""The shortest usable delay between pictures. Browsers stretch a shorter one to a tenth of a second."""


class _Gif:
    """A GIF writer that encodes each picture as it arrives. Pillow's `save` keeps them all in memory until the end."""

    def __init__(self, file: BinaryIO, pictures_per_second: int) -> None:
        self._file, self._pictures_per_second = file, pictures_per_second
        stride = math.ceil(pictures_per_second * GIF_SHORTEST_TICKS / GIF_TICKS_PER_SECOND)
        self._stride = stride if stride % 2 else stride + 1  # An even stride would hide sprites that flicker.
        self._taken = self._ticks = 0
        self._latest: Picture | None = None
        self._shown: Picture | None = None

    def add(self, picture: Picture) -> None:
        self._latest = picture
        self._taken += 1
        if self._taken % self._stride == 0:
            self._write(picture)

    def finish(self) -> None:
        if self._latest is not None and self._taken % self._stride:
            self._write(self._latest)
        self._file.write(b";")

    def _write(self, picture: Picture) -> None:
        from PIL import GifImagePlugin, Image, ImageChops

        image = Image.fromarray(picture)
        if self._shown is None:
            self._file.writelines(GifImagePlugin.getheader(image.quantize(), info={"loop": 0})[0])
            changed = (0, 0, *image.size)
        else:
            changed = ImageChops.difference(image, Image.fromarray(self._shown)).getbbox() or (0, 0, 1, 1)
        # Timed from the start of the video, so that rounding errors do not add up.
        due = round(self._taken * GIF_TICKS_PER_SECOND / self._pictures_per_second)
        ticks = max(due - self._ticks, GIF_SHORTEST_TICKS)
        patch, milliseconds = image.crop(changed).quantize(), ticks * 1000 // GIF_TICKS_PER_SECOND
        self._file.writelines(
            GifImagePlugin.getdata(patch, changed[:2], duration=milliseconds, disposal=1, include_color_table=True)
        )
        self._shown, self._ticks = picture.copy(), self._ticks + ticks


@contextmanager
def writing_gif(path: Path, pictures_per_second: int) -> Iterator[PictureWriter]:
    with path.open("wb") as file:
        gif = _Gif(file, pictures_per_second)
        yield gif.add
        gif.finish()


@contextmanager
def writing_mp4(path: Path, pictures_per_second: int) -> Iterator[PictureWriter]:
    try:
        import av
    except ImportError:
        fix = 'pip install av, or pip install ".[video]" in a copy of the repository. A GIF needs neither.'
        raise InputError(Problem("av", "an MP4 needs this package, and it is not installed.", fix)) from None

    with path.open("wb") as file, av.open(file, "w", format="mp4") as container:
        stream = container.add_stream("libx264", rate=pictures_per_second, options={"crf": "12", "preset": "veryfast"})
        stream.pix_fmt = "yuv420p"  # Every player reads this format, which needs an even width and height.

        def add(picture: Picture) -> None:
            height, width = (side + side % 2 for side in picture.shape[:2])
            if not stream.codec_context.is_open:
                stream.height, stream.width = height, width
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="rgb24")))

        yield add
        container.mux(stream.encode(None))


WRITERS: dict[str, Callable[[Path, int], AbstractContextManager[PictureWriter]]] = {
    ".gif": writing_gif,
    ".mp4": writing_mp4,
}
"""The function that writes each format, by the file's suffix."""
