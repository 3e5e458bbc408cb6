from itertools import accumulate

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tutee.core.errors import TuteeError
from tutee.encoders import pretrained as encoders
from tutee.encoders import transformer
from tutee.encoders.vector_cache import VectorCache, passing_through
from tutee.text.batches import batches
from tutee.text.tokens import split


def cosines(a, b):
    a, b = a.astype(float), b.astype(float)
    return (a * b).sum(-1) / np.linalg.norm(a, axis=-1) / np.linalg.norm(b, axis=-1)


def test_vectors_follow_meaning_in_context():
    sentences = ["She flew to Lisbon on Monday", "He drove to Oslo on Friday"]
    first, second = encoders.open_encoder("english").encode([sentence.split() for sentence in sentences])
    assert cosines(first[:, None], second[None]).argmax(axis=1).tolist() == list(range(6))


def test_the_multilingual_encoder_matches_words_across_scripts():
    english, russian = encoders.open_encoder("multilingual").encode(
        [["My", "brother", "lives", "in", "Moscow"], ["Мой", "брат", "живёт", "в", "Москве"]]
    )
    assert cosines(english[:, None], russian[None]).argmax(axis=1).tolist() == list(range(5))


def test_a_sentence_gets_the_same_vectors_in_any_company():
    run = transformer.Transformer(encoders.fetch_encoder("english"))
    sentence = ["the", "cat", "sat", "down"]
    assert np.allclose(run([sentence])[0], run([["!", "1", "?", "a"], sentence])[1], atol=1e-4)


@given(st.lists(st.integers(1, 3000), min_size=1, max_size=4))
def test_windows_keep_each_piece_once(lengths):
    bounds = [0, *accumulate(lengths)]
    windows = list(transformer._windows(bounds))
    assert all(w.start <= w.kept_start < w.kept_end <= w.end <= w.start + transformer.WINDOW for w in windows)
    assert not any(w.start < bound < w.end for w in windows for bound in bounds)
    assert [piece for w in windows for piece in range(w.kept_start, w.kept_end)] == list(range(bounds[-1]))


def test_a_long_text_gets_the_same_vectors_a_stretch_at_a_time(monkeypatch):
    run = transformer.Transformer(encoders.fetch_encoder("english"))
    texts = [["Hi"], ["Llanfairpwllgwyngyll", "is", "unpronounceable"] * 40, ["Bye", "now"]]
    at_once, sizes = run(texts), []
    monkeypatch.setattr(transformer, "_PIECES_AT_ONCE", 100)
    assert all(map(np.array_equal, at_once, run(texts, lambda block: sizes.append(len(block)) or block), strict=True))
    assert [len(vectors) for vectors in at_once] == [1, 120, 2] and max(sizes) < 70


@given(st.text(st.characters(codec="ascii")))
def test_ascii_is_split_as_any_other_text_is(text):
    assert split(text) == split(f"{text} é")[:-1]


@given(st.text())
def test_tokens_cover_every_letter_and_digit_in_order(text):
    covered = [at for start, end in split(text) for at in range(start, end)]
    assert covered == sorted(set(covered))
    assert all(at in covered for at, character in enumerate(text) if character.isalnum())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "Book a table for two at the café by the river, please, and tell them that we may be late",
            "english",
        ),
        ("Wir suchen eine Fachkraft in Berlin, die mit Python arbeiten kann", "multilingual"),
        ("我想订明天晚上的位子", "multilingual"),
    ],
)
def test_auto_chooses_by_the_texts(text, expected):
    assert encoders.choose_encoder([text]) == expected


def test_auto_is_not_swayed_by_a_few_long_english_texts_nor_by_a_few_foreign_ones():
    english, german = "They say that the cook of this house is the best. " * 5, "Wir suchen einen Koch in Bonn"
    assert encoders.choose_encoder([english] * 10 + [german] * 90) == "multilingual"
    assert encoders.choose_encoder([english] * 95 + [german] * 5) == "english"


def test_a_model_from_another_encoder_is_refused():
    english, multilingual = map(encoders.open_encoder, encoders.SOURCES)
    encoders.check_probe(english, encoders.probe(english))
    with pytest.raises(TuteeError, match="other vectors"):
        encoders.check_probe(english, encoders.probe(multilingual))


def test_a_failed_download_names_the_ways_out(tmp_path, monkeypatch):
    def offline(*arguments, **options):
        raise OSError

    monkeypatch.setattr("huggingface_hub.hf_hub_download", offline)
    with pytest.raises(TuteeError, match=r"tutee encoder fetch english.*--encoder none"):
        encoders.fetch_encoder("english", tmp_path)


def test_a_damaged_encoder_that_was_preloaded_is_named_on_its_first_use(tmp_path, monkeypatch):
    monkeypatch.setenv("TUTEE_CACHE_DIR", str(tmp_path))
    (folder := tmp_path / "encoders" / "english-1").mkdir(parents=True)
    (folder / "spread.npy").touch()
    encoders.preload_encoder("english")
    with pytest.raises(TuteeError, match="is damaged"):
        encoders.open_encoder("english").encode([["Hello"]])


@given(st.lists(st.integers(0, 12)))
def test_batches_hold_everything_once_and_end_when_full(sizes):
    parts = [sizes[batch] for batch in batches(iter(sizes), 10)]
    assert [size for part in parts for size in part] == sizes
    assert all(part and sum(part[:-1]) < 10 for part in parts) and all(sum(part) >= 10 for part in parts[:-1])


def test_a_sweep_evicts_nothing_and_other_writes_evict_the_oldest(tmp_path):
    cache, block = VectorCache(tmp_path / "vectors.db", 1_000_000), bytes(200_000)
    cache.write({b"labelled": block})
    swept = [bytes([number]) for number in range(10)]
    with passing_through():
        for key in swept:
            cache.write({key: block})
    assert cache.holds([b"labelled", *swept]) == {b"labelled", *swept[:3]}
    cache.write({b"shortlisted": block})
    assert cache.holds([b"labelled", b"shortlisted", *swept]) == {b"labelled", b"shortlisted", *swept[1:3]}


def test_a_damaged_cache_is_rebuilt(tmp_path):
    cache = VectorCache(tmp_path / "vectors.db", 1_000_000)
    cache.write({b"key": b"value"})
    (tmp_path / "vectors.db").write_bytes(b"damaged" * 5000)
    assert cache.read([b"key"]) == {}
    cache.write({b"key": b"value"})
    assert cache.read([b"key"]) == {b"key": b"value"}
