"""An image beside the images nearest to it, pixel by pixel."""

from math import isqrt
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from nearwood.algorithms.neighbors import model as neighbors
from nearwood.errors import InputError
from nearwood.runtime.cores import thread_count
from nearwood.views.plots.canvas import GREY, finish, new_axes
from nearwood.views.plots.lettering import short
from nearwood.views.plots.sample import Sample, is_path, read_sample
from nearwood.workflow.explain.naming import number_text

MOST_IMAGES, _IN_A_ROW = 30, 6
_ACROSS, _DOWN, _APART = 1.15, 1.5, 0.35  # In widths of an image.


class _Album(NamedTuple):
    rows: NDArray[Any]  #: Each image, flattened.
    shape: tuple[int, ...]
    labels: list[str]


def nearest_images(
    images: Any, y: Any = None, *, query: Any = 0, k: int = 5, ax: Axes | None = None
) -> Axes:
    """Draw an image and its k nearest, with their labels and Euclidean distances.

    Parameters
    ----------
    images : (n, height, width), (n, height, width, 3), or square images flattened to rows; or a
        folder with a subfolder for each class.
    y : each image's label. A folder has its own.
    query : the position of one of the images, or another image: pixels or, with a folder, a file.
    k : how many neighbours, up to 30.
    ax : where to draw.
    """
    sample = read_sample(images, y) if is_path(images) or isinstance(images, Sample) else None
    album = _from_arrays(images, y) if sample is None else _from_folder(sample)
    is_member = isinstance(query, int | np.integer)
    wanted = _read_query(query, album, sample)
    if k not in range(1, min(MOST_IMAGES, len(album.rows) - is_member) + 1):
        raise InputError(
            f"Ask for 1 to {min(MOST_IMAGES, len(album.rows) - is_member)} neighbours, not {k}."
        )
    search = neighbors.fit(album.rows, None, neighbors.Settings())
    distances, rows = search.kneighbors(wanted, k + is_member, threads=thread_count(), frugal=True)
    found = [
        (row, far)
        for row, far in zip(rows[0], distances[0], strict=True)
        if not (is_member and row == query)
    ]

    n_across, n_down = min(k, _IN_A_ROW), -(-k // _IN_A_ROW)
    width, height = _ACROSS * (n_across + 1) + _APART, _DOWN * n_down
    ax = ax or new_axes(max(1.1 * width, 4.5), 1.1 * height + 0.5)
    light = min(album.rows.min(), wanted.min()), max(album.rows.max(), wanted.max())
    _draw_image(
        ax,
        wanted.reshape(album.shape),
        light,
        (0, 0),
        album.labels[query] if is_member else "?",
        "the query",
    )
    for i, (row, distance) in enumerate(found[:k]):
        corner = _ACROSS * (1 + i % _IN_A_ROW) + _APART, _DOWN * (i // _IN_A_ROW)
        captions = album.labels[row], f"distance {number_text(distance, 3)}"
        _draw_image(ax, album.rows[row].reshape(album.shape), light, corner, *captions)
    ax.set(xlim=(-0.07, width - 0.08), ylim=(height - 0.03, -0.03), aspect=1)
    ax.set_axis_off()
    return finish(ax, f"An image and its {k} nearest of {len(album.rows):,}")


def _from_folder(sample: Sample) -> _Album:
    shapes = [column.image_shape for column in sample.schema.columns if column.kind == "image"]
    side = isqrt(sample.data.X.shape[1])
    if not shapes and (side < 2 or side**2 != sample.data.X.shape[1]):
        raise InputError(
            "This is neither a folder of images nor a table of square images' pixels. Name a "
            "folder with a subfolder of images for each class."
        )
    labels = [sample.classes[code] if sample.classes else number_text(code) for code in sample.y]
    return _Album(sample.data.X, shapes[0] if shapes else (side, side), labels)


def _from_arrays(images: Any, y: Any) -> _Album:
    pixels = np.asarray(images, np.float32)
    shape = (isqrt(pixels.shape[1]),) * 2 if pixels.ndim == 2 else pixels.shape[1:]
    is_whole = pixels.size and np.prod(shape) == pixels[:1].size if shape else False
    if not (is_whole and len(shape) > 1 and shape[2:] in ((), (1,), (3,))):
        raise InputError(
            f"The images have the shape {pixels.shape}. Reshape them to (n, height, width), or to "
            "(n, height, width, 3)."
        )
    labels = [f"image {i}" for i in range(len(pixels))] if y is None else list(map(str, y))
    if len(labels) != len(pixels):
        raise InputError(f"Give y one label for each of the {len(pixels):,} images.")
    return _Album(np.ascontiguousarray(pixels.reshape(len(pixels), -1)), shape, labels)


def _read_query(query: Any, album: _Album, sample: Sample | None) -> NDArray[Any]:
    if isinstance(query, int | np.integer):
        if not 0 <= query < len(album.rows):
            raise InputError(f"There are only {len(album.rows):,} images. Pick one of them.")
        return album.rows[query : query + 1]
    if is_path(query) and sample is None:
        raise InputError("With an array of images, give the query as pixels or as a position.")
    pixels = sample.schema.read(query).X[:1] if sample and is_path(query) else np.asarray(query)
    if pixels.size != album.rows.shape[1]:
        raise InputError(f"The query must be an image of the shape {album.shape}, like the others.")
    return np.ascontiguousarray(pixels.reshape(1, -1), album.rows.dtype)


def _draw_image(
    ax: Axes,
    pixels: NDArray[Any],
    light: tuple[float, float],
    corner: tuple[float, float],
    label: str,
    note: str,
) -> None:
    """Fit an image into the unit square at `corner`. `light` is the black and the white value."""
    height, width = np.divide(pixels.shape[:2], max(pixels.shape[:2]))
    middle, foot = corner[0] + 0.5, corner[1] + 1
    extent = middle - width / 2, middle + width / 2, foot, foot - height
    shades = (pixels - light[0]) / ((light[1] - light[0]) or 1)
    ax.imshow(shades, "gray", vmin=0, vmax=1, extent=extent, interpolation="nearest")
    ax.text(middle, foot + 0.06, short(label, 14), ha="center", va="top", size=9.5)
    ax.text(middle, foot + 0.24, note, ha="center", va="top", size=8, color=GREY)
