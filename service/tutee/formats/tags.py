"""Tags that mark spans word by word.

One rule reads IO, IOB1, BIO, BILOU and IOBES: a tag continues the chunk before it if it is I, E or L, has the same
label, and that chunk is still open. Every other tag but O starts a chunk.
"""

import re
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence

from tutee.core.data import Json, Offsets

_TAG = re.compile(r"O|([BIELSUM])(?:[-_](\S.*))?", re.IGNORECASE)
_ROLE_LAST = re.compile(r"(.+)[-_]([BIES])")
_OUTSIDE = ("O", "o", "_", "-")
_PHRASES = {"NP", "VP", "PP", "ADJP", "ADVP", "SBAR", "PRT", "CONJP", "INTJ", "LST", "UCP", "NC", "VC", "PC"}

Chunk = tuple[int, int, str]  # Its first token, the token after its last, and its label.


def is_chunk_tag(tag: object) -> bool:
    return isinstance(tag, str) and bool(_TAG.fullmatch(tag))


def as_chunk_tag(tag: str) -> str:
    """Spell any scheme's tag with its role first: `city-B` as `B-city`, and a bare `city` as `I-city`."""
    if tag in _OUTSIDE or not tag.strip():
        return "O"
    if is_chunk_tag(tag):
        return tag
    turned = _ROLE_LAST.fullmatch(tag)
    return f"{turned[2]}-{turned[1]}" if turned else f"I-{tag}"


def label_of(tag: str) -> str:
    return as_chunk_tag(tag)[2:] or "entity"


def chunks(tags: Iterable[str]) -> list[Chunk]:
    found: list[Chunk] = []
    open_label = None
    for at, tag in enumerate(tags):
        if tag in _OUTSIDE or not tag.strip():
            open_label = None
            continue
        role, label = as_chunk_tag(tag)[0].upper(), label_of(tag)
        if role in "IELM" and label == open_label:
            found[-1] = (found[-1][0], at + 1, label)
        else:
            found.append((at, at + 1, label))
        open_label = label if role in "BIM" else None
    return found


def tagged_spans(tokens: Sequence[Offsets], layers: Iterable[Sequence[str]]) -> list[Json]:
    """The spans that any of the layers of tags marks, as a row lists them."""
    found = sorted({chunk for tags in layers for chunk in chunks(tags)})
    return [{"start": tokens[first][0], "end": tokens[stop - 1][1], "label": label} for first, stop, label in found]


def span_layers[K](columns: Mapping[K, Counter[str]]) -> list[K]:
    """Of columns with a cell for each word, given as counts, those that mark spans.

    Syntactic chunks, and roles without a label, count only where no other column marks anything.
    """
    marking = [key for key, counts in columns.items() if _marks_spans(counts)]
    labels = {key: {as_chunk_tag(tag)[2:] for tag in columns[key] if tag not in _OUTSIDE} for key in marking}
    bare = [key for key in marking if labels[key] == {""}]
    named = [key for key in marking if key not in bare and not _are_phrases(labels[key])]
    if not any(labels[key] for key in named):
        named = [key for key in marking if key in named or (key in bare and "O" in columns[key])]
    return named or marking[-1:]


def with_label(tags: Iterable[str], label: str) -> list[str]:
    """The tags, with this label on those that are only a role, such as B."""
    return [f"{tag}-{label}" if len(tag) == 1 and tag not in _OUTSIDE and is_chunk_tag(tag) else tag for tag in tags]


def are_rivals(one: Collection[Hashable], other: Collection[Hashable]) -> bool:
    """Whether two layers are two opinions, such as gold and predicted tags, rather than spans of two sorts."""
    return one != other and 2 * len(set(one) & set(other)) > min(len(one), len(other))


def labels_among(names: Sequence[str]) -> list[str]:
    """The labels that a list of labels, or of tags such as O,B-city,I-city, names."""
    others = [name for name in names if name != "O"]
    are_tags = "O" in names and all(len(name) > 1 for name in others)  # Among other letters, O is a label.
    return list(dict.fromkeys(map(label_of, others))) if are_tags else list(names)


def _marks_spans(counts: Counter[str]) -> bool:
    tags = sum(count for tag, count in counts.items() if is_chunk_tag(tag))
    blanks = counts["_"] + counts["-"]
    labelled = any(len(tag) > 2 and is_chunk_tag(tag) for tag in counts)
    return 2 * (tags + blanks * labelled) > counts.total() or 3 * counts["O"] > counts.total()


def _are_phrases(labels: set[str]) -> bool:
    return "NP" in labels and 2 * len(labels & _PHRASES) > len(labels)
