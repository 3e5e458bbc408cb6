"""A tree that was drawn in the released editor is read the same, before and after its project gets today's config."""

import json
from pathlib import Path

from tests.projects.rig import Rig

SAVED = json.loads(Path(__file__).with_name("tree-editor-1.json").read_text())


def test_its_annotations_are_read_as_they_were(tmp_path):
    def exported():
        rig.settle()
        rig.tutee("export", rig.project, "labels", "--out", tmp_path / "out.mrg")
        return (tmp_path / "out.mrg").read_text().strip()

    with Rig(tmp_path) as rig:
        rig.start([{"text": SAVED["text"]}, {"text": "We left ."}], SAVED["label_config"], config={"learner": "pcfg"})
        rig.studio.submit(rig.studio.export(rig.project)[0], SAVED["result"])
        assert exported() == SAVED["tree"]
        rig.tutee("add-label", rig.project, "PP")
        assert 'alias="NP -SBJ"' in rig.studio.project(rig.project)["label_config"]
        assert exported() == SAVED["tree"]
