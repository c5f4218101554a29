"""Files and folders. Only as much of a file is read as its description needs."""

import codecs
import csv
import gzip
import io
import json
import os
import re
from collections.abc import Callable
from importlib.util import find_spec
from itertools import islice
from pathlib import Path

from dirt_kernel.chat.context.descriptions import tables
from dirt_kernel.chat.context.descriptions.kinds import describe
from dirt_kernel.chat.context.descriptions.secrets import MARGIN, is_secret, masked
from dirt_kernel.chat.context.descriptions.text import MAX_FILE_CHARS, Description, cut, joined, label, listed
from dirt_kernel.config.masking import MASK
from dirt_kernel.errors import ArgumentError

HEAD_BYTES = 256 * 1024  # read of a text or a table
LARGEST_PARSED = 50 * 1024**2  # a notebook or a PDF, which cannot be read in part
MOST_PAGES, MOST_ENTRIES, OUTPUT_CHARS = 20, 100, 400

_OF_SECRETS = re.compile(
    r"\.env([._-].*|rc)?|.*\.(env|pem|key|p12|pfx)|[._]netrc|\.(pgpass|pypirc|npmrc|git-credentials)"
    r"|id_(rsa|dsa|ecdsa|ed25519)|\.?(secrets?|credentials?|token)(\.(json|ya?ml|toml|ini|txt))?|kaggle\.json",
    re.IGNORECASE,
)
_SETTING = re.compile(r"""^([ \t-]*+(?:export )?["']?([\w.-]++)["']? *[:=] *)(\S.*)""", re.MULTILINE)
_OF_SETTINGS = ("", ".cfg", ".conf", ".ini", ".json", ".properties", ".sh", ".toml", ".txt", ".yaml", ".yml")


def describe_file(path: str | os.PathLike[str]) -> Description:
    """What a model is told of a file or folder. One that cannot be opened is an `ArgumentError`."""
    file = Path(path)
    try:
        if file.is_dir():
            return _folder(file)
        size = file.stat().st_size
        if not file.is_file():  # reading a pipe would wait for ever
            return Description("a device or a pipe, which is not read")
        if _OF_SECRETS.fullmatch(file.name) or _OF_SECRETS.fullmatch(file.resolve().name):
            return Description("a file that is named like one of secrets, so it is not shown")
        file.open("rb").close()
    except OSError as error:
        raise ArgumentError(f"Cannot read {path}: {error.strerror}.") from None
    suffix = Path(file.name.lower().removesuffix(".gz")).suffix
    try:
        found = _READERS.get(suffix, _text)(file, size)
    except Exception as error:  # each reader has errors of its own
        found = f"a file of {size:,} bytes that cannot be read as {suffix}: {cut(str(error), OUTPUT_CHARS)}"
    text = cut(masked(found[: MAX_FILE_CHARS + MARGIN]), MAX_FILE_CHARS)
    return Description(text, found.images if isinstance(found, Description) else ())


def _folder(folder: Path) -> Description:
    with os.scandir(folder) as entries:
        names = sorted(entry.name + "/" * entry.is_dir() for entry in islice(entries, MOST_ENTRIES + 1))
    return Description(cut(f"a folder that holds {listed(names, MOST_ENTRIES)}", MAX_FILE_CHARS))


def _head(file: Path) -> tuple[str | None, bool]:
    """The start of a file as text, or None if it is binary, and whether that is all of it."""
    with gzip.open(file) if file.suffix.lower() == ".gz" else file.open("rb") as stream:
        data = stream.read(HEAD_BYTES)
    is_whole = len(data) < HEAD_BYTES
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = data.decode("utf-16", errors="replace")
    elif b"\0" in data:
        return None, is_whole
    else:
        try:
            text = codecs.getincrementaldecoder("utf-8-sig")().decode(data, final=is_whole)
        except UnicodeDecodeError:
            text = data.decode("cp1252", errors="replace")  # as Excel and older editors save
    return re.sub(r"\r\n?", "\n", text), is_whole


def _text(file: Path, size: int) -> str:
    text, _ = _head(file)
    if text is None:
        return f"a binary file of {size:,} bytes, whose content is not shown"
    if not text:
        return "an empty file"
    is_long, text = len(text) > MAX_FILE_CHARS, text[: MAX_FILE_CHARS + MARGIN]
    if file.suffix.lower() in _OF_SETTINGS:  # where a value needs no quotes
        text = _SETTING.sub(lambda line: line[1] + MASK if _is_secret_setting(line) else line[0], text)
    return f"a text file of {size:,} bytes, which starts:\n{text}" if is_long else f"a text file:\n{text}"


def _is_secret_setting(line: re.Match[str]) -> bool:
    return is_secret(line[2], line[3].strip("\"', "))


def _table(file: Path, size: int) -> str:
    text, is_whole = _head(file)
    if not text or not text.strip():
        return _text(file, size)
    body = re.sub(r"\A(?:#.*\n|\s*\n)+(?=.)", "", text)  # an instrument's preamble
    delimiter = max("\t,;|" if ".tsv" in file.suffixes else ",\t;|", key=body.partition("\n")[0].count)
    names, *rows = filter(None, csv.reader(io.StringIO(body), delimiter=delimiter))
    extent = f"{len(rows)} rows" if is_whole else f"{size:,} bytes"
    named = listed(map(label, names), tables.MOST_NAMED, len(names))
    parts = [f"a table of {extent} and {len(names)} columns, separated by {delimiter!r}: {named}"]
    if preamble := text.removesuffix(body).strip():
        parts.append(f"Above its header stands:\n{cut(preamble, OUTPUT_CHARS)}")
    return joined([*parts, tables.first_rows(names, rows[: tables.ROWS], delimiter)])


def _parquet(file: Path, size: int) -> str:
    if find_spec("pyarrow"):
        from pyarrow.parquet import ParquetFile

        with ParquetFile(file, buffer_size=HEAD_BYTES, pre_buffer=False) as table:
            count, names, types = table.metadata.num_rows, table.schema_arrow.names, table.schema_arrow.types
            batches = islice(table.iter_batches(tables.ROWS, columns=names[: tables.COLUMNS]), 1)
            rows = [tuple(row.values()) for batch in batches for row in batch.to_pylist()]
    elif find_spec("polars"):
        import polars

        scan = polars.scan_parquet(file, glob=False)
        count, head = scan.select(polars.len()).collect().item(), scan.head(tables.ROWS).collect()
        names, types, rows = head.columns, head.dtypes, head.rows()
    else:
        return f"a Parquet file of {size:,} bytes. Reading it needs pyarrow or polars"
    columns = tables.columns(f"a Parquet table of {count} rows and", names, types)
    return joined([*map(str, columns), tables.first_rows(names, rows)])


def _array(file: Path, _size: int) -> str:
    import numpy

    return f"a NumPy file, opened as {describe(numpy.load(file, mmap_mode='r'))}"


def _notebook(file: Path, size: int) -> str:
    if size > LARGEST_PARSED:
        return f"a notebook of {size:,} bytes, which is too large to read"
    cells = json.loads(file.read_bytes())["cells"]
    lines = [f"a notebook of {len(cells)} cells:"]
    for number, cell in enumerate(cells, 1):
        lines += [f"--- Cell {number} ({cell['cell_type']})", "".join(cell["source"])]
        for output in cell.get("outputs", ()):
            error = f"{output['ename']}: {output['evalue']}" if "ename" in output else ""
            shown = "".join(error or output.get("text") or output.get("data", {}).get("text/plain", ""))
            lines.append(f"Output: {cut(masked(shown[: OUTPUT_CHARS + MARGIN].strip()), OUTPUT_CHARS)}")
    return "\n".join(lines)


def _pdf(file: Path, size: int) -> str:
    from pypdf import PdfReader

    if size > LARGEST_PARSED:
        return f"a PDF of {size:,} bytes, which is too large to read"
    with file.open("rb") as stream:
        pages, text = PdfReader(stream).pages, ""
        for page in islice(pages, MOST_PAGES):
            if len(text := f"{text}\n{page.extract_text()}".strip()) > MAX_FILE_CHARS:
                break
        head = f"a PDF of {len(pages)} pages"
    return f"{head}, whose text starts:\n{text}" if text else f"{head} with no text, as a scan has none"


def _image(file: Path, _size: int) -> str:
    from PIL import Image

    with Image.open(file) as picture:
        return describe(picture)


_READERS: dict[str, Callable[[Path, int], str]] = {
    **dict.fromkeys((".csv", ".tsv"), _table),
    **dict.fromkeys((".bmp", ".gif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"), _image),
    ".ipynb": _notebook,
    ".npy": _array,
    ".npz": _array,
    ".parquet": _parquet,
    ".pdf": _pdf,
}
