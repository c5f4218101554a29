"""Figures and images: a picture for a model that can see, and words for one that cannot."""

import base64
import io
from collections.abc import Iterator
from typing import Any

from dirt_kernel.chat.context.descriptions.arrays import MOST_READ, value_range
from dirt_kernel.chat.context.descriptions.text import Image, Parts, listed

LONGEST_SIDE = 1024  # pixels
MOST_PIXELS = 80_000_000  # of an image that is decoded
MOST_AXES, MOST_SERIES, MOST_LABELS = 12, 8, 12


def figure(value: Any) -> Parts:
    title = f" titled {value.get_suptitle()!r}" if value.get_suptitle() else ""
    yield f"a matplotlib figure{title} with {len(value.axes)} axes"
    yield lambda: _drawn(value)
    for number, each in enumerate(value.axes[:MOST_AXES], 1):
        yield f"Axes {number}{_title(each)}: {'; '.join(_plotted(each))}"


def axes(value: Any) -> Parts:
    yield f"a matplotlib Axes{_title(value)}"
    yield lambda: _drawn(value.figure.figure)  # the first may be a subfigure
    yield "; ".join(_plotted(value))


def grid(value: Any) -> Parts:
    return figure(value.figure)


def image(value: Any) -> Parts:
    yield f"an image of {value.width} by {value.height} pixels in mode {value.mode}"
    if value.width * value.height > MOST_PIXELS:
        yield "It is too large to show"
    else:
        yield lambda: _shrunk(value)


def displayed_image(value: Any) -> Parts:
    from PIL.Image import open as open_image

    return image(open_image(io.BytesIO(value.data)))


def _title(plot: Any) -> str:
    title = " ".join(filter(None, map(plot.get_title, ("left", "center", "right"))))
    return f" titled {title!r}" if title else ""


def _plotted(plot: Any) -> Iterator[str]:
    if hasattr(plot, "_colorbar"):
        bar = plot._colorbar
        yield f"a colour bar {plot.get_ylabel() or plot.get_xlabel()!r} from {bar.vmin:.4g} to {bar.vmax:.4g}"
        return
    yield from (_axis(name, getattr(plot, f"{name}axis")) for name in "xyz" if hasattr(plot, f"{name}axis"))
    yield f"it shows {listed(_series(plot), MOST_SERIES)}"
    if legend := plot.get_legend():
        yield f"legend: {listed((repr(text.get_text()) for text in legend.get_texts()), MOST_LABELS)}"
    if plot.texts:
        yield f"text: {listed((repr(text.get_text()) for text in plot.texts), MOST_LABELS)}"


def _axis(name: str, axis: Any) -> str:
    head = f"{name} axis {axis.get_label_text()!r}" if axis.get_label_text() else f"{name} axis"
    formatter, (low, high) = axis.get_major_formatter(), axis.get_view_interval()
    if type(formatter).__name__ in ("StrCategoryFormatter", "FixedFormatter", "FuncFormatter"):
        return (
            f"{head} with the ticks {listed(formatter.format_ticks(axis.get_majorticklocs()), MOST_LABELS)}"
        )
    if type(formatter).__module__ == "matplotlib.dates":
        from matplotlib.dates import num2date

        first, last = num2date([low, high])  # type: ignore[no-untyped-call]
        return f"{head} from {first:%Y-%m-%d %H:%M} to {last:%Y-%m-%d %H:%M}"
    scale = "" if axis.get_scale() == "linear" else f" ({axis.get_scale()} scale)"
    return f"{head} from {low:.4g} to {high:.4g}{scale}"


def _series(plot: Any) -> Iterator[str]:
    for line in plot.lines:
        if len(y := line.get_ydata(orig=False)):
            course = f"y {_range(y)}, first {y[0]:.4g}, last {y[-1]:.4g}"
            yield f"a line{_name(line)} of {len(y)} points ({course})"
    for bars in plot.containers:
        if (values := getattr(bars, "datavalues", None)) is not None:
            heights = (f"{each:.4g}" for each in values)
            shown = listed(heights, MOST_LABELS) if len(values) <= MOST_LABELS else _range(values)
            yield f"{len(values)} bars{_name(bars)} ({shown})"
    for each in (*plot.collections, *plot.images):
        if type(each).__name__ == "PathCollection":
            x, y = each.get_offsets().T
            yield f"a scatter{_name(each)} of {len(x)} points (x {_range(x)}, y {_range(y)})"
        elif (values := each.get_array()) is not None:
            yield f"a map{_name(each)} of shape {values.shape} (values {_range(values)})"
        else:
            yield f"a {type(each).__name__}{_name(each)}"


def _name(artist: Any) -> str:
    name = str(artist.get_label() or "_")
    return "" if name.startswith("_") else f" {name!r}"


def _range(values: Any) -> str:
    import numpy

    flat: Any = numpy.ma.ravel(values)
    step = flat.size // MOST_READ + 1
    return ("about " if step > 1 else "") + value_range(flat[::step].astype(float).filled(numpy.nan))


def _drawn(whole: Any) -> Image:
    png = io.BytesIO()
    dpi = min(100, LONGEST_SIDE / max(whole.get_size_inches()))
    whole.savefig(png, format="png", dpi=dpi, bbox_inches="tight", transparent=False)
    return "image/png", base64.b64encode(png.getvalue()).decode()


def _shrunk(original: Any) -> Image:
    import numpy
    from PIL import Image as Pillow
    from PIL import ImageOps

    picture = ImageOps.exif_transpose(original) or original
    if picture.mode.startswith(("I", "F")):  # a microscope's 16 bits would be cut off at white
        levels = numpy.nan_to_num(numpy.asarray(picture, dtype="float32"))
        picture = Pillow.fromarray(((levels - levels.min()) * 255 / (numpy.ptp(levels) or 1)).astype("uint8"))
    picture = picture.convert("RGBA")
    picture.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    png = io.BytesIO()
    Pillow.alpha_composite(Pillow.new("RGBA", picture.size, "white"), picture).convert("RGB").save(png, "PNG")
    return "image/png", base64.b64encode(png.getvalue()).decode()
