"""Run a prepared encoder: words to pieces, long texts in overlapping windows, pieces back to words."""

import io
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.resources.abc import Traversable
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from tutee.core.environment import threads
from tutee.core.learner import Floats
from tutee.encoders.architecture import WINDOW
from tutee.encoders.pieces import Splitter
from tutee.text.batches import batches

_OVERLAP = 32
_BATCH = 384  # Pieces in one run; more would fall out of the processor's cache.
_PIECES_AT_ONCE = 6_000  # As floats they take 37 MB, and are copied a few times.


class _Window(NamedTuple):
    """A stretch that is run at once, and its part whose states are kept, as places among all the pieces."""

    start: int
    end: int
    kept_start: int
    kept_end: int


class Transformer:
    def __init__(self, folder: Traversable) -> None:
        """Load a prepared network from a folder, which may lie in a zip archive."""
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # Whole batches on separate threads scale better.
        options.enable_mem_pattern = False
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        with ThreadPoolExecutor(1) as pool:  # Both take long, and release the GIL.
            splitter = pool.submit(Splitter, (folder / "tokenizer.json").read_text(encoding="utf-8"))
            graph = folder / "graph.onnx"
            self._session = onnxruntime.InferenceSession(
                graph if isinstance(graph, Path) else graph.read_bytes(), options, ["CPUExecutionProvider"]
            )
        self._splitter = splitter.result()
        self._width = self._session.get_outputs()[0].shape[2]
        self._embeddings = load_array(folder / "pieces.npy")
        self._positions = load_array(folder / "positions.npy")

    def __call__(
        self, sentences: Sequence[Sequence[str]], finish: Callable[[Floats], NDArray[Any]] = np.asarray
    ) -> list[NDArray[Any]]:
        """For each sentence, which must have words, the mean of each word's pieces.

        `finish` is applied to some words at a time, so that a long document is never held as floats.
        """
        pieces_of = self._splitter.of_words(word for sentence in sentences for word in sentence)
        counts = np.array([len(pieces_of[word]) for sentence in sentences for word in sentence])
        pieces = np.array([piece for sentence in sentences for word in sentence for piece in pieces_of[word]])
        word_ends, sentence_ends = np.cumsum(counts), np.cumsum([len(sentence) for sentence in sentences])
        windows = list(_windows([0, *word_ends[sentence_ends - 1].tolist()]))
        blocks = []
        words_done = 0
        waiting = np.empty((0, self._width), np.float32)
        for stretch in batches((window.end - window.start for window in windows), _PIECES_AT_ONCE):
            states = np.concatenate([waiting, *self._run(pieces, windows[stretch])])
            whole = int(word_ends.searchsorted(windows[stretch][-1].kept_end, "right"))
            blocks.append(finish(_word_means(states, counts[words_done:whole])))
            waiting = states[counts[words_done:whole].sum() :]  # A word that the next window completes.
            words_done = whole
        return np.split(np.concatenate(blocks), sentence_ends[:-1])

    def text_means(self, texts: Sequence[str], most_pieces: int) -> Floats:
        """For each text, the mean state of its first `most_pieces` pieces and of the marks around each window."""
        of_text = self._splitter.of_texts(texts, most_pieces)
        pieces, bounds = np.concatenate(of_text), np.cumsum([0, *map(len, of_text)])
        batches = list(_by_length(list(_windows(bounds.tolist()))))
        means = np.zeros((len(texts), self._width), np.float32)
        with ThreadPoolExecutor(threads()) as pool:
            outputs = pool.map(lambda batch: self._states(pieces, batch).mean(axis=1), batches)
            for batch, of_windows in zip(batches, outputs, strict=True):
                owners = bounds.searchsorted([window.start for window in batch], "right") - 1
                shares = [(w.kept_end - w.kept_start) / len(of_text[n]) for w, n in zip(batch, owners, strict=True)]
                np.add.at(means, owners, of_windows * np.array(shares, np.float32)[:, None])
        return means

    def _states(self, pieces: NDArray[np.int64], batch: Sequence[_Window]) -> Floats:
        """The network's output for windows of one length, each between its start and end marks."""
        start, end = self._splitter.start, self._splitter.end
        ids = np.array([[start, *pieces[window.start : window.end].tolist(), end] for window in batch])
        embeddings = self._embeddings[ids] + self._positions[: ids.shape[1]]
        states: Floats = self._session.run(None, {"embeddings": embeddings})[0]
        return states

    def _run(self, pieces: NDArray[np.int64], windows: Sequence[_Window]) -> list[Floats]:
        """The states of each window's kept pieces."""

        def run(batch: list[_Window]) -> dict[_Window, Floats]:
            outputs = self._states(pieces, batch)
            return {
                w: output[w.kept_start - w.start : w.kept_end - w.start]
                for w, output in zip(batch, outputs[:, 1:], strict=True)
            }

        with ThreadPoolExecutor(threads()) as pool:
            kept = {window: states for batch in pool.map(run, _by_length(windows)) for window, states in batch.items()}
        return [kept[window] for window in windows]


def load_array(file: Traversable) -> NDArray[Any]:
    """An array, which is mapped if it is on disk, so that processes share it."""
    array = np.load(file, mmap_mode="r") if isinstance(file, Path) else np.load(io.BytesIO(file.read_bytes()))
    return np.asarray(array)


def _word_means(states: Floats, counts: NDArray[np.int64]) -> Floats:
    firsts = np.cumsum(counts) - counts
    means: Floats = states[firsts]
    for word in np.flatnonzero(counts > 1):
        means[word] = states[firsts[word] : firsts[word] + counts[word]].mean(axis=0)
    return means


def _windows(bounds: Sequence[int]) -> Iterator[_Window]:
    """The windows, in order, of the sentences that lie between `bounds`. Each piece is kept by one window."""
    margin = _OVERLAP // 2
    for start, end in pairwise(bounds):
        spanned = end - start - _OVERLAP
        count = max(1, -(-spanned // (WINDOW - _OVERLAP)))
        inner = [start + margin + spanned * index // count for index in range(1, count)]
        for kept_start, kept_end in pairwise([start, *inner, end]):
            yield _Window(max(start, kept_start - margin), min(end, kept_end + margin), kept_start, kept_end)


def _by_length(windows: Sequence[_Window]) -> Iterator[list[_Window]]:
    """Batches of windows that have one length, so that nothing is padded."""
    of_length = defaultdict(list)
    for window in windows:
        of_length[window.end - window.start].append(window)
    for length, alike in of_length.items():
        size = max(1, _BATCH // (length + 2))
        for first in range(0, len(alike), size):
            yield alike[first : first + size]
