"""Folders of images, with a subfolder for each class; and each image as one row of pixels."""

import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote, unquote_to_bytes

import numpy as np
import polars as pl
from numpy.typing import NDArray
from PIL import Image, ImageOps

from nearwood.errors import InputError
from nearwood.runtime.cores import thread_count
from nearwood.runtime.threads import run_in_blocks
from nearwood.workflow.guesses import Guess, counted, listed
from nearwood.workflow.reading.limits import MAX_IMAGE_PIXELS, require_within
from nearwood.workflow.reading.options import ReadOptions
from nearwood.workflow.reading.table import Table

USUAL_SIDE = 32
SUFFIXES = {".png", ".jpg", ".jpeg", ".jfif", ".gif", ".bmp", ".tif", ".tiff", ".webp", ".avif"}
SUFFIXES |= {".pgm", ".ppm", ".pbm"}
_DECODERS = ("PNG", "JPEG", "GIF", "BMP", "TIFF", "WEBP", "AVIF", "PPM")
_BATCH_IMAGES = 2048
_N_SAMPLED = 64


def read_images(source: Path, options: ReadOptions) -> Iterator[Table]:
    """Batches with each image's name, its class and its path. No pixel is read yet."""
    root = source if source.is_dir() else source.parent
    files = list(_files_under(source)) if source.is_dir() else [source]
    images = [file for file in files if file.suffix.lower() in SUFFIXES]
    if not images:
        raise InputError(
            f"{source} is a folder without images. Name a file, or a folder with a subfolder of "
            "images for each class."
        )
    guesses: tuple[Guess, ...] = ()
    if others := [file.name for file in files if file.suffix.lower() not in SUFFIXES]:
        skipped = f"Skipped {counted(len(others), 'file')}, not images: {listed(others, 5)}"
        guesses = (Guess("rows", skipped, is_warning=True),)
    for start in range(0, len(images), _BATCH_IMAGES):
        batch = images[start : start + _BATCH_IMAGES]
        names = [file.relative_to(root) for file in batch]
        columns = {
            "file": [_printable(name.as_posix()) for name in names],
            "label": [_printable(name.parts[0]) if len(name.parts) > 1 else "" for name in names],
            "image": [quote(os.fsencode(file)) for file in batch],  # A path may not be UTF-8.
        }
        yield Table(
            pl.DataFrame(columns),
            np.arange(start + 1, start + 1 + len(batch)),
            str(source),
            options,
            () if start else guesses,
            row_word="image",
            declared={"file": "id", "label": "category", "image": "image"},
            usual_target="label",
        )


def choose_shape(addresses: Sequence[str], side: int | None) -> tuple[int, int, int]:
    """Height, width and channels: the images' own size if it is small, and grey if they are."""
    sampled = addresses[:: max(1, len(addresses) // _N_SAMPLED)]
    sizes, has_colour = set(), False
    with _own_size_limit():
        for address in sampled:
            image = _open(address, "RGB", (2 * USUAL_SIDE, 2 * USUAL_SIDE))
            sizes.add(image.size)
            has_colour |= bool(np.ptp(np.asarray(image.resize((16, 16))), axis=2).max() > 2)
    width, height = max(sizes)
    if side or len(sizes) > 1 or width * height > USUAL_SIDE**2:
        width = height = side or USUAL_SIDE
    return height, width, 3 if has_colour else 1


def read_pixels(addresses: Sequence[str], shape: Sequence[int]) -> NDArray[np.uint8]:
    """A row for each image: upright, resized, and flattened by row, column and channel."""
    height, width, channels = shape
    pixels = np.empty((len(addresses), height * width * channels), np.uint8)

    def read_block(start: int, stop: int) -> None:
        for i in range(start, stop):
            image = _open(addresses[i], "L" if channels == 1 else "RGB", (2 * width, 2 * height))
            resized = image.resize((width, height), Image.Resampling.BILINEAR)
            pixels[i] = np.asarray(resized).reshape(-1)

    with _own_size_limit():
        run_in_blocks(read_block, n_rows=len(addresses), block_rows=16, threads=thread_count())
    return pixels


def _files_under(folder: Path) -> Iterator[Path]:
    """Files in order of name, without hidden ones. Links are followed, to each folder once."""
    seen = set()
    for parent, folders, files in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        shown = (name for name in files if not name.startswith(".") and name != "Thumbs.db")
        yield from (Path(parent, name) for name in sorted(shown))


def _printable(name: str) -> str:
    return os.fsencode(name).decode(errors="replace")


@contextmanager
def _own_size_limit() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", Image.DecompressionBombWarning)
        yield


def _open(address: str, mode: str, least_size: tuple[int, int]) -> Image.Image:
    """An upright image on white. A JPEG is decoded at a reduced size, down to `least_size`."""
    path = os.fsdecode(unquote_to_bytes(address))
    try:
        with Image.open(path, formats=_DECODERS) as file:
            require_within(file.width * file.height, MAX_IMAGE_PIXELS, path, "pixels", "Shrink it")
            file.draft(None, least_size)
            image = ImageOps.exif_transpose(file)
    except Image.DecompressionBombError:
        require_within(MAX_IMAGE_PIXELS + 1, MAX_IMAGE_PIXELS, path, "pixels", "Shrink it")
    except InputError:
        raise
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise InputError(f"Cannot read the image {path}: {error}. Mend it or remove it.") from None
    if image.mode.startswith("I"):  # Pillow would clip 16-bit greys rather than scale them.
        image = Image.fromarray((np.asarray(image) >> 8).clip(0, 255).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert(mode)
