"""Which of a task's annotations count, for live projects and exported files alike.

Each person's last word is one opinion. A lead's verdict outranks a ground truth, which outranks a trusted person, who
outranks the rest. A task with several opinions is shared, and `tutee.consensus` merges them.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Any, NamedTuple

from tutee.consensus.ballots import LEAD, NOBODY
from tutee.consensus.polls import Opinion, Poll
from tutee.core.data import Dispute, Document, Json
from tutee.core.errors import Unusable
from tutee.core.kind import Kind
from tutee.formats.annotations import Annotation, Answer, chosen_annotation

IN_DISPUTE = "Its annotators gave different answers, and neither has proved the more reliable."


class Rank(IntEnum):
    PERSON = 0
    TRUSTED = 1
    GROUND_TRUTH = 2
    VERDICT = 3


@dataclass(frozen=True)
class Decisions:
    """What a team's lead has decided. A file has no decisions."""

    trusted: Collection[int] = ()
    excluded: Collection[int] = ()
    verdicts: Mapping[int, list[Json]] = field(default_factory=dict)  # By task, in the form of an annotation's result.


class Counted(NamedTuple):
    """An annotation that counts, with its value."""

    annotation: Annotation
    value: Any
    rank: Rank


class TaskAnswers(NamedTuple):
    counted: list[Counted]  # One for each voter.
    notices: list[str]  # On the regions and annotations that had to be left out.

    def poll(self, kind: Kind[Any], document: Document) -> Poll[Any] | None:
        """The answers as a poll for the consensus. None if only one annotation counts."""
        if len(self.counted) == 1:
            return None
        return Poll(kind, document, [Opinion(voter_of(one), value, rank) for one, value, rank in self.counted])


def voter_of(annotation: Annotation) -> int:
    return annotation.annotator or NOBODY


def last_words(annotations: Sequence[Annotation]) -> list[Annotation]:
    """Each person's annotation that counts. Rejected and converted ones count only where there is no other."""
    submitted = [one for one in annotations if not one.skipped]
    if len(submitted) < 2:
        return submitted
    if any(not (one.imported or one.converted or one.rejected) for one in submitted):
        # Label Studio marks whatever is imported as ground truth, which says nothing against later work.
        submitted = [replace(one, ground_truth=False) if one.imported else one for one in submitted]
    by_person = ([one for one in submitted if voter_of(one) == voter] for voter in sorted({*map(voter_of, submitted)}))
    last = [one for one in map(chosen_annotation, by_person) if one]
    if peoples := [one for one in last if not (one.rejected or one.converted)]:
        return peoples
    return [one for one in [chosen_annotation(last)] if one]


def read_answers(
    annotations: Sequence[Annotation],
    read: Callable[[Annotation], Answer[Any]],
    decisions: Decisions,
    verdict: list[Json] | None = None,
) -> TaskAnswers:
    """Read a task's `last_words` and its verdict. Raises Unusable if none of the highest rank can be read."""
    ranked = [
        (one, Rank.GROUND_TRUTH if one.ground_truth else Rank(voter_of(one) in decisions.trusted))
        for one in annotations
        if voter_of(one) not in decisions.excluded
    ]
    if verdict is not None:
        ranked = [(one, rank) for one, rank in ranked if not one.converted]
        ranked.append((Annotation(0, verdict, LEAD), Rank.VERDICT))
    if not ranked:
        raise Unusable("Everyone who labelled it is excluded. Have someone else label it, or include them again.")

    counted, notices, failures = [], [], []
    for annotation, rank in ranked:
        try:
            answer = read(annotation)
            counted.append(Counted(annotation, answer.value, rank))
            notices += answer.notices
        except Unusable as error:
            whose = "The verdict" if rank == Rank.VERDICT else f"The annotation by user {voter_of(annotation)}"
            notices.append(f"{whose} is left out. {error}")
            failures.append((rank, error))
    best = max((one.rank for one in counted), default=-1)
    for rank, failure in sorted(failures, key=lambda pair: -pair[0]):
        if best < rank and not (counted and rank == Rank.VERDICT):  # A verdict that no longer fits gives way.
            raise failure
    return TaskAnswers(counted, list(dict.fromkeys(notices)))


def known_without(
    known: frozenset[str] | None, names: Collection[str], disputes: Sequence[Dispute], blind_spots: Collection[str]
) -> frozenset[str] | None:
    """An example's known labels, less those in dispute and those that its one annotator never marks."""
    unknown = {*blind_spots, *(dispute.label for dispute in disputes)}
    return (frozenset(names) if known is None else known) - unknown if unknown else known


def dispute_notice(disputes: Sequence[Dispute]) -> str:
    """Name the parts in dispute in a sentence, if there are any."""
    listed = ", ".join(f"{dispute.label} {dispute.text[:60]!r}" for dispute in disputes[:5])
    more = f" and {len(disputes) - 5} more" if len(disputes) > 5 else ""
    return f"Its annotators dispute {listed}{more}." if disputes else ""
