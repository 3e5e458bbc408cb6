"""The files in a folder or a zip archive."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from zipfile import ZipFile

from tutee.core.errors import TuteeError
from tutee.formats.records import Source, reporting_damage

_LITTER = re.compile(r"(^|/)(\.|~\$|__MACOSX|Thumbs\.db$|desktop\.ini$)")
_MOST_BYTES = 2**30  # Of an archive's files, which a small archive could make fill the disk.


def visible_files(folder: Path) -> dict[str, Path]:
    """The files under a folder, by relative name, without those that desktops and editors leave behind."""
    files = {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*")) if path.is_file()}
    return {name: path for name, path in files.items() if not _LITTER.search(name)}


@contextmanager
def unpacked(source: Source) -> Iterator[Path]:
    """A private folder with the files of a zip archive."""
    with tempfile.TemporaryDirectory() as folder:
        with reporting_damage(source, "a zip archive"), ZipFile(source.path) as archive:
            if sum(member.file_size for member in archive.infolist()) > _MOST_BYTES:
                raise TuteeError(f"{source.name} holds over 1 GB. Unpack it, and give the folder.")
            archive.extractall(folder)
        yield Path(folder)
