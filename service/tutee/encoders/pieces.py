"""Split words and texts into the pieces that a network has embeddings for."""

from collections.abc import Iterable, Sequence

from tokenizers import Tokenizer

_PIECES_OF_A_WORD = 16
_BRACKETS = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}", "``": '"', "''": '"'}


class Splitter:
    def __init__(self, tokenizer: str) -> None:
        """`tokenizer` is the JSON of one. Pieces are given by their numbers."""
        self._tokenizer = Tokenizer.from_str(tokenizer)
        self.start, self.end = self._tokenizer.encode("").ids  # The marks around a window.
        self.unknown = self._first_of("[UNK]", "<unk>")
        self.mask = self._first_of("[MASK]", "<mask>")

    def of_words(self, words: Iterable[str]) -> dict[str, list[int]]:
        """The pieces of each distinct word, of which there is at least one."""
        distinct = list(set(words))
        split = self._encode([" " + _BRACKETS.get(word, word[:100]) for word in distinct])
        bare_space = self._tokenizer.token_to_id("▁")  # It would double the length of Chinese, and says nothing.
        return {
            word: [piece for piece in pieces if piece != bare_space][:_PIECES_OF_A_WORD] or [self.unknown]
            for word, pieces in zip(distinct, split, strict=True)
        }

    def of_texts(self, texts: Sequence[str], most: int) -> list[list[int]]:
        """The first pieces of each text, of which there is at least one."""
        return [pieces[:most] or [self.unknown] for pieces in self._encode(texts)]

    def _encode(self, texts: Sequence[str]) -> list[list[int]]:
        valid = [text.encode(errors="replace").decode() for text in texts]
        return [encoding.ids for encoding in self._tokenizer.encode_batch(valid, add_special_tokens=False)]

    def _first_of(self, *marks: str) -> int:
        found = (self._tokenizer.token_to_id(mark) for mark in marks)
        return int(next((piece for piece in found if piece is not None), self.end))
