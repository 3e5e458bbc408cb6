"""The corrected corpus, and the diff that leads to it. An item changes only where a person's whole answer says so."""

import io
import zipfile
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tutee.core.data import Part
from tutee.core.errors import TuteeError, Unusable
from tutee.formats.in_place.diff import diff_lines
from tutee.formats.in_place.pieces import Edit, Piece, spliced, without
from tutee.formats.shared import last_words
from tutee.formats.text import replacing
from tutee.projects.context import ProjectContext
from tutee.projects.correcting.items import Item, as_shown, items_of, number_in, read_item
from tutee.projects.correcting.search import search_again
from tutee.projects.runtime import Runtime
from tutee.projects.sync.reading import SharedTask, read_stored_tasks
from tutee.store import corpora
from tutee.store.corpora import SourceFile
from tutee.store.database import Transaction
from tutee.store.labels import converted_ids, find_labels
from tutee.store.tables.labels import Label, Task
from tutee.store.tasks import annotated_ids, document_of, load_annotations

DIFF_SUFFIXES = (".diff", ".patch", ".txt")
_ARCHIVE = ".zip"
_QUOTED = 300  # Characters of a text or a phrase.


@dataclass
class _Corrections:
    """A corpus with people's corrections in it."""

    files: dict[str, bytes] = field(default_factory=dict)
    account: list[str] = field(default_factory=list)  # Each change in words.
    diff: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    items: int = 0
    changed: int = 0

    def readable_diff(self) -> bytes:
        """The account as a comment, which `patch` passes over, and then the diff."""
        head = [f"{self.changed:,} of {self.items:,} items are corrected.", *self.account, ""]
        comment = "".join(f"# {' '.join(line.splitlines())}".rstrip() + "\n" for line in head)
        return (comment + "".join(self.diff)).encode(errors="backslashreplace")


def corpus_suffix(db: Transaction, project_id: int) -> str | None:
    """How the name of the corrected corpus ends, if it is to be one file. None if the project corrects no corpus."""
    if (file := corpora.first_file(db, project_id)) is None:
        return None
    return _ARCHIVE if file.in_folder or not Path(file.name).suffix else Path(file.name).suffix


def diff_beside(path: Path) -> Path:
    return Path(f"{path if path.name else path.resolve()}.diff")


def write_corpus(runtime: Runtime, context: ProjectContext, path: Path) -> list[str]:
    """Write the corpus as a file, a folder or a .zip, and the diff beside it. Returns what the user should know."""
    files = _files(runtime, context)
    own_suffix, suffix = Path(files[0].name).suffix.lower(), path.suffix.lower()
    if files[0].in_folder and suffix != _ARCHIVE and path.is_file():
        raise TuteeError(f"The corpus is a folder, and {path} is a file. Name a folder, or end the name in .zip.")
    if not files[0].in_folder and (path.is_dir() or (own_suffix and suffix not in (own_suffix, _ARCHIVE))):
        raise TuteeError(f"The corpus keeps its format. Name a file that ends in {own_suffix}, or in .zip.")
    corrections = _corrected(runtime, context, files)
    if suffix == _ARCHIVE:
        outputs = {path: _archive(corrections.files)}
    else:
        outputs = {path / name if files[0].in_folder else path: data for name, data in corrections.files.items()}
    for target, data in (outputs | {diff_beside(path): corrections.readable_diff()}).items():
        with replacing(target) as stream:
            stream.write(data)
    return [*corrections.notes, f"Wrote {corrections.items:,} items, of which {corrections.changed:,} are corrected."]


def write_changes(runtime: Runtime, context: ProjectContext, path: Path) -> list[str]:
    """Write just the diff."""
    if path.suffix.lower() not in DIFF_SUFFIXES:
        raise TuteeError(f"Cannot write the changes as {path.name}. End the name in {', '.join(DIFF_SUFFIXES)}.")
    corrections = _corrected(runtime, context, _files(runtime, context))
    with replacing(path) as stream:
        stream.write(corrections.readable_diff())
    return [*corrections.notes, f"Wrote the changes to {corrections.changed:,} of {corrections.items:,} items."]


def forget_deleted_items(db: Transaction, context: ProjectContext) -> None:
    """Cut the items whose tasks are gone out of the stored files."""
    project_id, files = context.project.id, []
    if not (old_files := corpora.load_files(db, project_id)):
        return
    present = {number_in(task.data) for task in corpora.all_tasks(db, project_id)} | {None}
    for file in old_files:
        if file.encoding and (gone := {at for at, number in enumerate(file.numbers) if number not in present}):
            text = file.data.decode(file.encoding)
            data = without(text, _pieces(context, file, text), gone).encode(file.encoding)
            file = file._replace(data=data, numbers=[one for one in file.numbers if one in present])
        files.append(file)
    corpora.replace_files(db, project_id, files)
    corpora.forget_suspicions(db, project_id)
    search_again(db, project_id)


def _files(runtime: Runtime, context: ProjectContext) -> list[SourceFile]:
    with runtime.store.session() as db:
        if files := corpora.load_files(db, context.project.id):
            return files
    raise TuteeError(
        f"Project {context.project.id} has no corpus here; `tutee new KIND FILE --correct` makes one that has. "
        "Export its `labels` instead."
    )


def _pieces(context: ProjectContext, file: SourceFile, text: str) -> list[Piece]:
    if len(pieces := context.kind.pieces(text)) != len(file.numbers):
        raise TuteeError(f"{file.name} no longer divides into the items that it had. Export the `labels` instead.")
    return pieces


def _corrected(runtime: Runtime, context: ProjectContext, files: list[SourceFile]) -> _Corrections:
    corrections = _Corrections()

    def note(verdict: str, item: Item | None, task_id: int, remark: object) -> None:
        where = f"{item.where}, " if item else ""
        corrections.notes.append(
            f"{verdict} {where}{runtime.settings.task_link(context.project.id, task_id)}: {remark}"
        )

    edits: dict[int | None, tuple[Item, Edit[Any]]] = {}
    with runtime.store.session() as db:
        for task_id, item, outcome in _edits(db, context):
            if isinstance(outcome, Unusable):
                note("Not corrected:", item, task_id, outcome)
            elif item:
                edits[item.number] = item, outcome

    for file in files:
        corrections.files[file.name] = file.data
        corrections.items += sum(number is not None for number in file.numbers)
        if not file.encoding or edits.keys().isdisjoint(file.numbers):
            continue
        text, replacements = file.data.decode(file.encoding), {}
        for piece, number in zip(_pieces(context, file, text), file.numbers, strict=True):
            if number not in edits:
                continue
            item, edit = edits[number]
            try:
                (new := piece.rewrite(edit)).encode(file.encoding)
            except (Unusable, UnicodeError) as error:
                cause = error if isinstance(error, Unusable) else f"The file's {file.encoding} cannot spell its label."
                note("Not corrected:", item, int(item.document.id), cause)
                continue
            for remark in edit.remarks:
                note("Look at", item, int(item.document.id), remark)
            if new != text[piece.start : piece.end]:
                replacements[piece.start, piece.end] = new
                corrections.account += _account(context, item, edit)
        corrections.changed += len(replacements)
        corrections.files[file.name] = spliced(text, replacements).encode(file.encoding)
        corrections.diff += diff_lines(file.name, text, replacements)
    return corrections


def _edits(db: Transaction, context: ProjectContext) -> Iterator[tuple[int, Item | None, Edit[Any] | Unusable]]:
    """Each answered task whose answer is not the file's label: the correction, or why none can be taken from it."""
    project_id = context.project.id
    answered = set(annotated_ids(db, project_id)) - set(converted_ids(db, project_id))
    tasks, labels = list(corpora.all_tasks(db, project_id)), find_labels(db, project_id, answered)
    shared = read_stored_tasks(db, context, [task_id for task_id, label in labels.items() if label.ballot])
    file_names = _file_names(context, tasks)
    for task in (task for task in tasks if task.id in answered):
        item = None
        try:
            if task.document:
                item = read_item(context, document_of(task.id, task.document), task.data)
            if item is None or task.id not in labels:
                raise Unusable(task.problem or "It has no label.")
            if edit := _edit(db, context, item, labels[task.id], shared.get(task.id), file_names):
                yield task.id, item, edit
        except Unusable as error:
            yield task.id, item, error


def _edit(
    db: Transaction, context: ProjectContext, item: Item, label: Label, shared: object, file_names: Mapping[str, str]
) -> Edit[Any] | None:
    kind, document = context.kind, item.document
    shown = as_shown(context, item)
    if isinstance(shared, SharedTask):  # A merged answer that nobody gave could be worse than each of theirs.
        answers = [kind.to_row(document, opinion.value) for opinion in shared.poll.opinions]
        if label.disputes or label.row not in answers:
            raise Unusable("Its annotators differ. Mark an annotation as ground truth, or settle it with `tutee team`.")
    if label.notices:
        raise Unusable(" ".join(label.notices))
    if not label.row or label.row == kind.to_row(document, shown):
        return None
    corrected = kind.from_row(document, label.row)
    _check_seen(db, context, label, set(kind.parts(document, shown)), set(kind.parts(document, corrected)))
    return Edit(document, item.value, kind.renamed(shown, file_names), kind.renamed(corrected, file_names))


def _check_seen(db: Transaction, context: ProjectContext, label: Label, shown: set[Part], kept: set[Part]) -> None:
    """Raise Unusable if an answer lacks parts of the file's label because they were never on the annotator's screen."""
    assert label.task_id
    again = "Delete its annotation to review it again."
    if shown and not kept:
        annotations = load_annotations(db, context.project.id, [label.task_id])[label.task_id]
        if not any(one.prefilled for one in last_words(annotations)):
            raise Unusable(f"It was opened without the file's label, and was submitted blank. {again}")
    for name in sorted({part.label for part in shown - kept} & context.history.additions.keys()):
        if (label.saved_at or 0) < context.history.additions[name].noticed_at:
            raise Unusable(f"It was submitted while the project had no button for {name}. {again}")


def _file_names(context: ProjectContext, tasks: list[Task]) -> dict[str, str]:
    """What the file calls each label that has been renamed in the project."""
    if not (renames := context.history.renames):
        return {}
    used = {
        part.label for _, item in items_of(context, tasks) for part in context.kind.parts(item.document, item.value)
    }
    return {new: old for old, new in renames.items() if old in used and new not in used}


def _account(context: ProjectContext, item: Item, edit: Edit[Any]) -> Iterator[str]:
    document = item.document
    before, after = (Counter(context.kind.spelled_out(document, value)) for value in (edit.shown, edit.corrected))
    yield from ("", f"{item.where}: {_shortened(document.text)}")
    yield from (f"  removed  {_shortened(line)}" for line in (before - after).elements())
    yield from (f"  added    {_shortened(line)}" for line in (after - before).elements())


def _shortened(text: str) -> str:
    return text if len(text) <= _QUOTED else f"{text[: _QUOTED // 2]} … {text[-_QUOTED // 2 :]}"


def _archive(files: Mapping[str, bytes]) -> bytes:
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return stream.getvalue()
