"""A file's text, and writing that never harms an input or the file that it replaces."""

import os
import re
import shutil
import sys
import tempfile
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE, BOM_UTF32_BE, BOM_UTF32_LE
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from tutee.core.errors import TuteeError

LINE_END = re.compile(r"\r\n|\r|\n")  # Not str.splitlines, which also breaks at characters that texts hold.

_MARKS = {"utf-32": (BOM_UTF32_LE, BOM_UTF32_BE), "utf-16": (BOM_UTF16_LE, BOM_UTF16_BE), "utf-8": (BOM_UTF8,)}
_MISREAD_MARKS = tuple(mark.decode("cp1252") for mark in (BOM_UTF8, BOM_UTF16_LE, BOM_UTF16_BE))
_MISREAD_UTF8 = re.compile("Ã[\xa0-\xbf]|â€")  # Accented letters and curly quotes, as cp1252 shows them.
_ONE_ENCODING = "--encoding applies to every file of texts, so save them all as UTF-8 and leave it out."


class WrongEncoding(TuteeError):
    """A file's bytes are not text in the encoding that it is read in."""


def read_lines(path: Path, encoding: str | None = None, name: str = "") -> Iterator[str]:
    """Yield a file's lines with their endings as they are, since offsets count them. An error calls it `name`."""
    name, number, is_unchecked = name or path.name, 0, bool(encoding)
    try:
        with path.open(encoding=encoding or "utf-8", newline="") as stream:
            for number, line in enumerate(stream, 1):
                if number == 1 and ("\0" in line[:4] or line.startswith(_MISREAD_MARKS)):
                    raise WrongEncoding(f"{name}, line 1: this is not text in {encoding or 'UTF-8'}. {_advice(path)}")
                if (
                    is_unchecked and not line.isascii()
                ):  # Only the first: scraped texts have such damage here and there.
                    is_unchecked = False
                    if _MISREAD_UTF8.search(line) and not str(encoding).lower().startswith("utf"):
                        raise WrongEncoding(f"{name}, line {number}: this is UTF-8, not {encoding}. {_ONE_ENCODING}")
                yield line.removeprefix("\ufeff") if number == 1 else line
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode(encoding or "utf-8", "replace")
        raise WrongEncoding(
            f"{name}, line {number + 1 + len(LINE_END.findall(before))}: the byte 0x{error.object[error.start]:02X} "
            f"is not text in {encoding or 'UTF-8'}. {_advice(path)}"
        ) from error
    except (LookupError, UnicodeError) as error:
        raise TuteeError(f"{name} cannot be read with --encoding {encoding}: {error}.") from error


def _advice(path: Path) -> str:
    """What to do about a file's encoding, which a byte order mark names."""
    with path.open("rb") if path.is_file() else BytesIO() as stream:  # A pipe cannot be read again.
        start = stream.read(4)
    if marked := next((name for name, marks in _MARKS.items() if start.startswith(marks)), None):
        return f"It is marked as {marked.upper()}. Save it as UTF-8, or for a file of texts give --encoding {marked}."
    likely = {0: "utf-16-be", 1: "utf-16-le"}.get(start.find(0), "cp1252")
    return f"Save it as UTF-8, or for a file of texts name its encoding, which is most often --encoding {likely}."


def read_text(path: Path, encoding: str | None = None, name: str = "") -> str:
    return "".join(read_lines(path, encoding, name))


@contextmanager
def rereadable(path: Path) -> Iterator[Path]:
    """The path, or for a pipe or `-`, standard input, a private copy. A file is looked at before it is read."""
    is_stdin = str(path) == "-"
    if not is_stdin and (path.is_file() or path.is_dir()):
        yield path
        return
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "stdin" if is_stdin else path.name)
        with nullcontext(sys.stdin.buffer) if is_stdin else path.open("rb") as source, copy.open("wb") as target:
            shutil.copyfileobj(source, target)
        yield copy


def refuse_overwriting(out: Path, inputs: Iterable[Path]) -> None:
    """Raise if `out` is one of the inputs, under any name, or lies in a folder that is one."""
    target = out.resolve()
    for given in inputs:
        path = Path("/dev/stdin") if str(given) == "-" else given
        if path.is_file() and target.exists() and target.samefile(path):
            raise TuteeError(f"Writing {out} would overwrite the input {given}. Choose another name.")
        if path.is_dir() and any(folder.exists() and folder.samefile(path) for folder in target.parents):
            raise TuteeError(f"{out} lies in the input folder {given}, whose files are all read. Write it elsewhere.")


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` once it is whole."""
    if path.exists() and not path.is_file():  # A pipe or a device is written to, not replaced.
        with path.open("wb") as stream:
            yield stream
        return
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name}.{os.getpid()}.part")
    try:
        with draft.open("wb") as stream:
            if target.exists():
                shutil.copymode(target, draft)  # First, so that the draft is never open to more people.
            yield stream
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as stream:
        stream.write(text.encode())
