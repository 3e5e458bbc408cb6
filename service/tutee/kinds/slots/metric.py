"""Score a guess against an example: exact spans, exact relations and answers, each a target of its own."""

from tutee.core.data import Example
from tutee.core.schema import RELATIONS
from tutee.core.scoring import Tally
from tutee.kinds.slots.templates import filler_parts
from tutee.kinds.slots.value import Asked, Relation, Slots


def tally(example: Example[Slots], guess: Slots | None) -> Tally:
    """Count the right and wrong parts. Against a filled template, distinct fillers count in place of spans.

    A target counts only if the annotator was asked about it and the model has learned it. No guess misses everything.
    """
    gold = example.value
    wanted, guessed = gold.parts, guess.parts if guess else []
    if gold.fillers is not None:
        fillers, guessed_fillers = filler_parts(example.document, gold.fillers, guess.spans if guess else ())
        wanted = fillers + wanted[len(gold.spans) :]
        guessed = guessed_fillers + guessed[len(guess.spans) if guess else 0 :]
    if gold.only_spans and (guess is None or guess.only_spans):
        return Tally.of(wanted, guessed).among(example.known_labels)

    wanted = [part for part in wanted if guess is None or guess.knows(part) or _is_on_span(part.place)]
    guessed = [part for part in guessed if gold.knows(part)]
    counts = Tally.of(wanted, guessed).among(example.known_labels)
    for label, place in (*wanted, *guessed):
        if isinstance(place, Asked | Relation):
            counts.target_of[label] = place.question if isinstance(place, Asked) else RELATIONS
    given = guess.answers() if guess else {}
    for question, answers in gold.answers().items():
        counts.one_answer[question] = len(answers) == len(given.get(question, answers)) == 1
    return counts


def _is_on_span(place: object) -> bool:
    """Whether a part answers a question about a span. It is missed if the guess lacks that span."""
    return isinstance(place, Asked) and place.span is not None
