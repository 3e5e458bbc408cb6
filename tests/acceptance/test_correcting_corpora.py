import re

import pytest

from tests.correcting.helpers import accept, export, new, renamed, shown
from tutee.store.work import JobName

pytestmark = pytest.mark.acceptance


@pytest.mark.parametrize("name", ["wsj/train.mrg", "wsj/test.mrg", "masc/written.mrg"])
def test_a_treebank_comes_back_byte_for_byte_but_for_the_one_edit(rig, corpora, tmp_path, name):
    bank, out = corpora / "trees" / name, tmp_path / "out.mrg"
    lines = bank.read_text().splitlines(keepends=True)
    assert "get no task" not in new(rig, "trees", bank, only=[JobName.ROUND, JobName.SCAN])
    accept(rig, 3)
    export(rig, out)
    assert out.read_bytes() == bank.read_bytes()

    while task := rig.studio.next_task(rig.project):
        at = task["data"]["tutee_item"]["number"] - 1
        if "(-NONE- *T*-1)" in lines[at] and "(DT " in lines[at]:
            break
        rig.studio.submit(task, shown(task))
        rig.settle(only=[JobName.ROUND])
    rig.studio.submit(task, renamed(task, "DT", "JJ"))
    export(rig, out)
    old, lines[at] = lines[at], lines[at].replace("(DT ", "(JJ ")
    assert out.read_text() == "".join(lines)
    changed = re.findall(r"(?m)^[-+]\(.*\n", (tmp_path / "out.mrg.diff").read_text())
    assert changed == [f"-{old}", f"+{lines[at]}"]
