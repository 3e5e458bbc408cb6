"""Compile a learner's kernels while the first batch is being labelled, so that the first training does not wait."""

from dataclasses import replace

from tutee.core.kind import Reading
from tutee.projects.context import ProjectContext
from tutee.projects.runtime import JobContext

_EXAMPLES = 5


def warm_up(job: JobContext) -> None:
    """Train on the kind's sample. The compiled code is cached on disk, where this host's other processes find it."""
    trainer = ProjectContext(job.project()).trainer
    sample = trainer.kind.sample
    examples = trainer.kind.read_labelled(sample.labelled or sample.pool, Reading()).examples[:_EXAMPLES]
    model = trainer.learner.fit(examples, None, replace(trainer.resources, labels=()))
    model.predict([example.document for example in examples])
