"""Teachers that run on this machine. The models are tiny ones whose weights are set by hand."""

import pytest

from tests.teachers.test_servers import TEMPLATE, teacher
from tutee.core.data import Document
from tutee.core.teacher import TeacherRefuses
from tutee.teachers.local import whole_names

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "Oslo"]


def saved(folder, architecture, labels):
    """A BERT with no layers, which gives "Oslo" the second label and everything else the first."""
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    sizes = {"vocab_size": len(WORDS), "hidden_size": 2, "num_attention_heads": 1, "num_hidden_layers": 0}
    names = {"id2label": dict(enumerate(labels)), "label2id": {label: at for at, label in enumerate(labels)}}
    model = getattr(transformers, architecture)(transformers.BertConfig(**sizes, **names))
    with torch.no_grad():
        for name, weights in model.named_parameters():
            if "LayerNorm" not in name:
                weights.copy_(torch.eye(2) if weights.shape == (2, 2) and "embeddings" not in name else 0 * weights)
        model.bert.embeddings.word_embeddings.weight.copy_(torch.eye(2)[[0, 0, 0, 0, 0, 1]])
    model.save_pretrained(folder)
    vocabulary = {word: number for number, word in enumerate(WORDS)}
    transformers.BertTokenizer(vocabulary, do_lower_case=False, model_max_length=128).save_pretrained(folder)
    return teacher(f"hf:{folder}", TEMPLATE)


def test_a_token_classifier_marks_a_text_that_is_longer_than_it_reads(tmp_path):
    text = "Oslo " + "far " * 300 + "Oslo"
    spans = saved(tmp_path, "BertForTokenClassification", ["O", "B-LOC"]).answer(Document("1", text), [])["spans"]
    assert spans == [{"start": 0, "end": 4, "label": "LOC"}, {"start": len(text) - 4, "end": len(text), "label": "LOC"}]


def test_a_text_classifier_answers_in_its_own_labels(tmp_path):
    answer = saved(tmp_path, "BertForSequenceClassification", ["CALM", "RUSH"]).answer(Document("1", "far " * 300), [])
    assert list(answer["choices"].values()) == [["CALM"]]


def test_a_model_of_entailment_answers_the_projects_own_questions(tmp_path):
    asked = saved(tmp_path, "BertForSequenceClassification", ["contradiction", "entailment"])
    assert asked.answer(Document("1", "Fly to Oslo"), [])["choices"]["urgency"] in (["now"], ["later"])


def test_a_model_of_another_sort_is_refused(tmp_path):
    with pytest.raises(TeacherRefuses, match="neither a token classifier nor a text classifier"):
        saved(tmp_path, "BertForMultipleChoice", ["a", "b"]).answer(Document("1", "Oslo"), [])


@pytest.mark.acceptance
def test_gliner_reads_a_long_text_in_windows_and_marks_no_place_twice(tmp_path):
    gliner, torch = pytest.importorskip("gliner"), pytest.importorskip("torch")
    transformers = pytest.importorskip("transformers")
    sizes = {"vocab_size": len(WORDS), "hidden_size": 8, "num_attention_heads": 1, "num_hidden_layers": 1}
    transformers.BertModel(transformers.BertConfig(**sizes)).save_pretrained(tmp_path / "bert")
    transformers.BertTokenizer({word: number for number, word in enumerate(WORDS)}).save_pretrained(tmp_path / "bert")
    model = gliner.GLiNER.from_config({"model_name": str(tmp_path / "bert"), "hidden_size": 8, "max_width": 1})
    with torch.no_grad():  # Every word then has a high score for every label.
        for weights in model.parameters():
            weights.fill_(0.1)
    model.save_pretrained(tmp_path / "gliner")
    spans = teacher(f"gliner:{tmp_path / 'gliner'}").answer(Document("1", "Oslo " * 600), [])["spans"]
    assert spans == [{"start": start, "end": start + 4, "label": "city"} for start in range(0, 3000, 5)]


def test_names_that_a_tagger_broke_up_are_joined():
    text = "John F. Kennedy, U.S. and Ohio."
    pieces = [(0, 6, "PER"), (6, 15, "PER"), (15, 16, "ORG"), (17, 18, "LOC"), (26, 30, "LOC")]
    spans = whole_names(text, [{"start": start, "end": end, "label": label} for start, end, label in pieces])
    assert [text[span["start"] : span["end"]] for span in spans] == ["John F. Kennedy", "U.S.", "Ohio"]
