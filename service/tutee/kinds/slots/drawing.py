"""A value as HTML, with all of the user's text escaped."""

from html import escape
from itertools import pairwise

from tutee.core.data import Document
from tutee.kinds.slots.value import Slots, Span


def to_html(document: Document, value: Slots) -> str:
    """The text with its spans marked, and below it a list of the answers and the relations."""

    def marked(span: Span) -> str:
        return f"<mark>{escape(document.text[span.start : span.end])}</mark>"

    lines = [
        f"{marked(span) + ' ' if span else ''}{escape(question)}: <b>{escape(', '.join(answers) or 'none')}</b>"
        for (question, span), answers in value.choices
    ]
    lines += [f"{marked(one)} <b>{escape(label)}</b> → {marked(other)}" for one, other, label in value.relations or ()]
    listed = "".join(f'<li dir="auto">{line}</li>' for line in lines)
    return _marked_text(document, value) + (f'<ul class="slots">{listed}</ul>' if listed else "")


def _marked_text(document: Document, value: Slots) -> str:
    """A <mark> for each stretch under the same spans, as spans may cross, and each label where its span ends."""
    spans = list(reversed(value.spans))
    edges = sorted({0, len(document.text), *(edge for span in spans for edge in span[:2])})
    pieces, covering = [], []
    for start, end in pairwise(edges):
        while spans and spans[-1].start == start:
            covering.append(spans.pop())
        piece = escape(document.text[start:end])
        if covering:
            names = "".join(f"<small>{escape(span.label)}</small>" for span in covering if span.end == end)
            piece = f'<mark title="{escape(", ".join(span.label for span in covering))}">{piece}{names}</mark>'
        pieces.append(piece)
        covering = [span for span in covering if span.end > end]
    return f'<p class="slots" dir="auto">{"".join(pieces)}</p>'
