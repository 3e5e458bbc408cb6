"""Slots in Label Studio's editor: spans, questions and relations on a <Text>."""

from collections.abc import Sequence

from tutee.core.data import Document, Json, Prediction
from tutee.core.label_config import LabelConfig, Targets
from tutee.core.learner import Resources
from tutee.core.schema import Schema
from tutee.kinds.slots import results
from tutee.kinds.slots.new_config import new_config
from tutee.kinds.slots.targets import find_targets
from tutee.kinds.slots.value import Slots


class SlotsEditor:
    interactive = False
    default_labels: tuple[str, ...] | None = None

    def config(self, labels: Sequence[str], unspaced: bool = False) -> str:
        return new_config(labels, unspaced, Schema())

    def made(self, config: LabelConfig) -> bool:
        return "tutee-slots" in config.class_names

    def targets(self, config: LabelConfig, learned: Sequence[str] = ()) -> Targets:
        return find_targets(config, learned)

    def to_result(
        self, targets: Targets, document: Document, prediction: Prediction[Slots] | None, resources: Resources
    ) -> list[Json]:
        return [] if prediction is None else results.to_result(targets, document, prediction)

    def from_result(self, targets: Targets, document: Document, result: Sequence[Json]) -> Slots:
        return results.from_result(targets, document, result)

    def check(self, targets: Targets, document: Document, result: Sequence[Json], resources: Resources) -> list[Json]:
        return []
