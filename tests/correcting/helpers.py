import json
from dataclasses import replace

from tutee.core.kind import Reading
from tutee.formats.in_place.pieces import Edit, spliced
from tutee.store.work import JobName


def rewritten(kind, path, text, corrections, remarks=None):
    """The text after corrections, each a function of an item's value, by position. It is also left in the file."""
    path.write_bytes(text.encode())
    examples, pieces = kind.read_labelled(path, Reading()).examples, kind.pieces(text)
    assert len(examples) == len(pieces)
    replacements = {}
    for at, correct in corrections.items():
        value = examples[at].value
        edit = Edit(examples[at].document, value, value, correct(value), [] if remarks is None else remarks)
        replacements[pieces[at][:2]] = pieces[at].rewrite(edit)
        examples[at] = replace(examples[at], value=edit.corrected)
    path.write_bytes((new := spliced(text, replacements)).encode())
    assert [one.value for one in kind.read_labelled(path, Reading()).examples] == [one.value for one in examples]
    return new


def new(rig, kind, path, *options, only=None):
    output = rig.tutee("new", kind, path, "--correct", "--encoder", "none", "--json", *options)
    rig.project = json.loads(output[output.rindex("\n{") :])["project"]
    rig.settle(only=only)
    return output


def shown(task):
    return task["predictions"][0]["result"]


def doubts(task):
    return next(item["value"]["text"][0] for item in shown(task) if item["from_name"] == "tutee_doubts")


def renamed(task, old, new):
    return json.loads(json.dumps(shown(task)).replace(f'["{old}"]', f'["{new}"]'))


def export(rig, path):
    return rig.tutee("export", rig.project, "corpus", "--out", path)


def accept(rig, count):
    for _ in range(count):
        task = rig.studio.next_task(rig.project)
        rig.studio.submit(task, shown(task))
        rig.settle(only=[JobName.ROUND])
