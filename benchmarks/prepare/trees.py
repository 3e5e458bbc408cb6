"""The treebanks, with a tree a line as it was annotated, and newswire with a sentence a line."""

import re
from collections.abc import Iterable
from pathlib import Path

from benchmarks.prepare.sources import fetched, files, github, text_of
from tutee.core.data import Document
from tutee.kinds.trees.sentences import split_file
from tutee.kinds.trees.tokens import words_of


def _nltk(corpus: str) -> Path:
    return fetched(f"nltk/{corpus}", f"https://github.com/nltk/nltk_data/raw/gh-pages/packages/corpora/{corpus}.zip")


def _one_a_line(paths: Iterable[Path]) -> list[str]:
    """A tree starts with a bracket at the start of a line."""
    trees = (tree for path in paths for tree in re.split(r"^(?=\()", text_of(path), flags=re.MULTILINE)[1:])
    return [re.sub(r"^\(\(", "( (", " ".join(tree.split()).replace(" )", ")")) for tree in trees]


def wsj() -> dict[str, list]:
    paths = files(_nltk("treebank"), "combined/wsj_*.mrg")
    return {
        "trees/wsj/train.mrg": _one_a_line(path for path in paths if path.stem < "wsj_0160"),
        "trees/wsj/test.mrg": _one_a_line(path for path in paths if path.stem >= "wsj_0160"),
    }


def masc() -> dict[str, list]:
    return {"trees/masc/written.mrg": _one_a_line(files(github("lyonssp/cunning-linguist"), "written/*.mrg"))}


def newswire() -> dict[str, list]:
    """Reuters stories without their headlines, split by tutee."""
    stories = (" ".join(text_of(path).partition("\n")[2].split()) for path in files(_nltk("reuters"), "t*/[0-9]*"))
    sentences = (words_of(Document("", text)) for story in stories for _, text in split_file([story]))
    return {"trees/newswire-unlabelled.txt": list(dict.fromkeys(" ".join(w) for w in sentences if 5 <= len(w) <= 40))}


MAKERS = {"wsj": wsj, "masc": masc, "newswire": newswire}
