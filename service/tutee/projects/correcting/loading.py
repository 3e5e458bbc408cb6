"""Reading a labelled file or folder for correcting. An item that could not be written back is found now."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from tutee.core.config import TrainingConfig
from tutee.core.data import Example, Problem
from tutee.core.errors import TuteeError, Unusable
from tutee.core.kind import Reading
from tutee.formats.folders import visible_files
from tutee.formats.in_place.pieces import Edit, Piece, exact_encoding, text_key
from tutee.formats.text import LINE_END, read_text
from tutee.kinds import find_kind
from tutee.kinds.base import BaseKind
from tutee.projects.admin.create import NewProject, plan_project
from tutee.projects.admin.update import ProjectUpdate
from tutee.projects.context import ProjectContext
from tutee.projects.correcting.items import Item, as_shown, task_of
from tutee.store.corpora import SourceFile
from tutee.store.projects import unsaved_project

_FORMATS = (
    "tutee corrects JSON, JSON Lines, CSV and TSV, treebanks, CoNLL and Prolog pairs in place. Save the corpus as one "
    "of those; or leave out --correct, and give the file as --labelled."
)


class _Found(NamedTuple):
    file: str
    position: int  # Among its file's pieces.
    where: str
    example: Example[Any]


def read_corpus(title: str, path: Path, reading: Reading, update: ProjectUpdate) -> NewProject:
    """Plan the project that corrects a corpus."""
    assert update.kind
    if not (path.is_file() or path.is_dir()):
        raise TuteeError("--correct needs a file or a folder, since the export is a copy of it.")
    kind, problems, found, files = find_kind(update.kind), list[Problem](), list[_Found](), []
    for name, file in (visible_files(path) if path.is_dir() else {path.name: path}).items():
        data, pieces = file.read_bytes(), list[Piece]()
        encoding = exact_encoding(data, reading.encoding)
        if encoding and (pieces := kind.pieces(text := data.decode(encoding))):
            found += _items(kind, name, file, reading, text, pieces, problems)
        elif not encoding and not path.is_dir():
            read_text(file, reading.encoding)  # Raises, with the line.
        elif path.is_dir():
            problems.append(Problem(name, "It has no labels that can be changed in place."))
        files.append(SourceFile(name, path.is_dir(), encoding if pieces else None, [None] * len(pieces), data))
    _refuse_if_mostly_lost(path, found, problems)

    # The file's labels all get a button, whichever others the user names.
    unnamed = {name: value for name, value in update.config.items() if name != "labels"}
    examples = [*(one.example for one in found), *(update.examples or ())]
    rows = [task_of(kind, number, one.where, one.example) for number, one in enumerate(found, 1)]
    project = plan_project(title, path, rows, replace(update, config=unnamed, examples=examples))
    project = replace(project, labels=list(dict.fromkeys([*update.config.get("labels", ()), *project.labels])))

    context = _context_of(project)
    numbers, kept = {file.name: file.numbers for file in files}, []
    for number, (one, row) in enumerate(zip(found, rows, strict=True), 1):
        try:
            _check_shown(context, one.example)
            numbers[one.file][one.position] = number
            kept.append(row)
        except Unusable as error:
            problems.append(Problem(one.where, str(error)))
    _refuse_if_mostly_lost(path, kept, problems)
    update = replace(update, corpus=files, options=update.options | {"prefill_checks": True})
    return replace(project, rows=kept, update=update, problems=problems)


def _items(
    kind: BaseKind[Any],
    name: str,
    file: Path,
    reading: Reading,
    text: str,
    pieces: Sequence[Piece],
    problems: list[Problem],
) -> Iterator[_Found]:
    """A file's examples that a correction could be written back for. The others are added to `problems`."""
    try:
        corpus = kind.read_labelled(file, reading)
    except TuteeError as error:
        problems.append(Problem(name, str(error)))
        return
    paired = _paired(pieces, corpus.examples)
    problems += [problem for problem in corpus.problems if problem.cause.endswith("left out.")]
    if unpaired := len(corpus.examples) - len(paired):
        problems.append(Problem(name, f"{unpaired:,} of its texts cannot be told from others in the file."))
    line, reached = 1, 0
    for position, example in sorted(paired.items()):
        piece, value = pieces[position], example.value
        line, reached = line + len(LINE_END.findall(text, reached, piece.start)), piece.start
        try:
            piece.rewrite(Edit(example.document, value, value, value))
            yield _Found(name, position, f"{name}, line {line}", example)
        except Unusable as error:
            problems.append(Problem(f"{name}, line {line}", str(error)))
        except TuteeError as error:
            raise TuteeError(f"{name} cannot be corrected in place. Line {line}: {error} {_FORMATS}") from error


def _paired(pieces: Sequence[Piece], examples: Sequence[Example[Any]]) -> dict[int, Example[Any]]:
    """The example of each piece. Where some pieces have none, the texts show which."""
    if len(pieces) == len(examples):
        return dict(enumerate(examples))
    holders, readings = defaultdict(list), defaultdict(list)
    for position, piece in enumerate(pieces):
        for key in piece.texts:
            holders[key].append(position)
    for example in examples:
        readings[text_key(example.document.text)].append(example)
    paired: dict[int, Example[Any]] = {}
    for key, some in readings.items():
        with suppress(ValueError):
            paired |= dict(zip(holders[key], some, strict=True))
    return paired


def _context_of(project: NewProject) -> ProjectContext:
    config = replace(project.trainer.config, schema=TrainingConfig("").schema)
    return ProjectContext(unsaved_project(0, "", project.title, project.label_config, config))


def _check_shown(context: ProjectContext, example: Example[Any]) -> None:
    document, kind = example.document, context.kind
    values = (example.value, as_shown(context, Item(0, "", document, example.value)))
    own, shown = (Counter(kind.parts(document, value)) for value in values)
    if lost := next(iter(own - shown), None):
        raise Unusable(f"The editor cannot show its {lost.label} {kind.describe(document, lost)[:60]!r} as it is.")


def _refuse_if_mostly_lost(path: Path, found: Sequence[object], problems: Sequence[Problem]) -> None:
    lost = [problem for problem in problems if ", " in problem.where]
    if not found or len(lost) > len(found):
        cause = "{}: {} ".format(*(lost or problems)[0]) if problems else ""
        raise TuteeError(f"{path} cannot be corrected in place. {cause}{_FORMATS}")
