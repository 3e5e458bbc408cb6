"""Where a network's weights come from: Hugging Face or a folder. Either is pinned, so that no change goes unseen.

A pinned name is `OWNER/MODEL@COMMIT`, or a folder's absolute path, `@` and a digest of its files.
"""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from tutee.core.errors import TuteeError
from tutee.core.home import cache_folder
from tutee.encoders.architecture import read_architecture

_CONFIG, _WEIGHTS = "config.json", "model.safetensors"
_TOKENIZERS = (("tokenizer.json",), ("vocab.txt", "tokenizer_config.json"), ("vocab.json", "merges.txt"))
_LONGEST_WAIT = 24 * 3600
_PINNED = re.compile(r"(.+)@([0-9a-f]{40})")
_REPOSITORY = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?:@(.+))?", re.ASCII)


class Source(NamedTuple):
    repository: str  # On Hugging Face; or the absolute path of a folder.
    revision: str
    sha256: str | None = None  # Of the weights of a model that tutee itself chose.

    @property
    def is_folder(self) -> bool:
        return Path(self.repository).is_absolute()

    @property
    def short_name(self) -> str:
        """Fit for a file's name, and the same wherever the model lies."""
        return f"custom-{self.revision[:20]}"


def source_of(name: str) -> Source | None:
    """What a pinned name stands for. Any other name gives None."""
    pinned = _PINNED.fullmatch(name)
    return Source(pinned[1], pinned[2]) if pinned else None


def pin(name: str) -> str:
    """The pinned name of a folder, or of a model on Hugging Face. Any other name is returned as it is."""
    if source_of(name):
        return name
    with naming(name):
        if (folder := Path(name).expanduser()).is_dir():
            digest = _digest(folder)
            read_architecture(folder)
            return f"{folder.resolve()}@{digest}"
        if named := _REPOSITORY.fullmatch(name):
            snapshot = _download(Source(named[1], named[2] or "main"), _CONFIG, _hub_cache()).parent
            read_architecture(snapshot)
            return f"{named[1]}@{snapshot.name}"
        if "/" in name:
            raise TuteeError("There is no such folder.")
    return name


def config_folder(source: Source) -> Path:
    """A folder that holds the model's `config.json`, at no cost of its weights."""
    if source.is_folder:
        return checkpoint_folder(source)
    return _download(source, _CONFIG, _hub_cache()).parent


def checkpoint_folder(source: Source, downloads: Path | None = None) -> Path:
    """A folder that holds the whole model, checked. Downloads are kept in `downloads`, by default in tutee's cache."""
    if source.is_folder:
        folder = Path(source.repository)
        if not folder.is_dir() or _digest(folder) != source.revision:
            raise TuteeError(
                "That folder is missing here, or its files have changed. Put them back; or run `tutee encoder fetch "
                "FOLDER` on a copy of them; or name the folder again with --encoder, and train anew."
            )
        return folder
    downloads = downloads or _hub_cache()
    _download(source, _CONFIG, downloads)
    _download_tokenizer(source, downloads)
    weights = _download(source, _WEIGHTS, downloads)
    if source.sha256 and _sha256(weights) != source.sha256:
        weights.resolve().unlink()
        raise TuteeError(
            f"The download of {source.repository} is not the model that tutee was made for. "
            "Try again; if it stays so, check the mirror or proxy that HF_ENDPOINT or HTTPS_PROXY names."
        )
    return weights.parent


class DownloadFailed(TuteeError):
    pass


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Say in any error which encoder it is about, and after a failed download what can be done."""
    try:
        yield
    except DownloadFailed as error:
        raise TuteeError(
            f"The encoder {name} cannot be used. {error} Check the name, and that this machine reaches huggingface.co; "
            f"or run `tutee encoder fetch {name} --out DIR` on one that does, copy DIR here and set TUTEE_ENCODER_DIR "
            "to it; or do without, with `--encoder none`."
        ) from error
    except TuteeError as error:
        raise TuteeError(f"The encoder {name} cannot be used. {error}") from error


def limit_hub_wait() -> None:
    """Bound the hub client's wait. Some mirrors advise one of decades, on which its connections overflow."""
    from huggingface_hub import constants

    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _LONGEST_WAIT)


def _hub_cache() -> Path:
    return cache_folder() / "hub"


def _download(source: Source, file: str, downloads: Path) -> Path:
    from huggingface_hub import hf_hub_download  # Slow to import.

    limit_hub_wait()
    try:
        return Path(hf_hub_download(source.repository, file, revision=source.revision, cache_dir=downloads))
    except Exception as error:  # The hub's client raises its own errors, its HTTP library's, and OSError.
        raise DownloadFailed(
            f"The file {file} of {source.repository} could not be downloaded: {type(error).__name__}."
        ) from error


def _download_tokenizer(source: Source, downloads: Path) -> None:
    """Download the first form of tokenizer that the model has."""
    failures = []
    for files in _TOKENIZERS:
        try:
            for file in files:
                _download(source, file, downloads)
            return
        except DownloadFailed as error:
            failures.append(error)
    raise failures[0]


def _digest(folder: Path) -> str:
    """A digest of all that is read from a model's folder."""
    tokenizer = next((files for files in _TOKENIZERS if (folder / files[0]).exists()), _TOKENIZERS[0])
    if missing := [file for file in (_CONFIG, _WEIGHTS, tokenizer[0]) if not (folder / file).exists()]:
        raise TuteeError(f"The folder has no {missing[0]}. Write the model and its tokenizer with `save_pretrained`.")
    digests = [_sha256(folder / file) for file in (_CONFIG, _WEIGHTS, *tokenizer) if (folder / file).exists()]
    return hashlib.sha256("".join(digests).encode()).hexdigest()[:40]


def _sha256(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
