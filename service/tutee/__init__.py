"""Active learning for slots, parse trees and logical forms.

    model = tutee.train("slots", "postings.jsonl")
    [prediction] = model.predict(["Cook wanted in Leeds"])

Each name is imported on first use, so that `import tutee` is instant.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tutee.core.errors import TuteeError
    from tutee.kinds.trees.nltk_trees import from_nltk, to_nltk
    from tutee.library.active_learner import ActiveLearner
    from tutee.library.cotraining import cotrain
    from tutee.library.model import Model, evaluate, load, predict, rank, train
    from tutee.library.monitor import Monitor
    from tutee.library.prediction import Prediction
    from tutee.library.questions import ask
    from tutee.library.simulation import Simulation, simulate
    from tutee.library.writing import convert, write

__all__ = [
    "ActiveLearner", "Model", "Monitor", "Prediction", "Simulation", "TuteeError",
    "ask", "convert", "cotrain", "evaluate", "from_nltk", "load", "predict", "rank", "simulate",
    "to_nltk", "train", "write",
]  # fmt: skip

_MODULES = {
    "core.errors": ["TuteeError"],
    "kinds.trees.nltk_trees": ["from_nltk", "to_nltk"],
    "library.active_learner": ["ActiveLearner"],
    "library.cotraining": ["cotrain"],
    "library.model": ["Model", "evaluate", "load", "predict", "rank", "train"],
    "library.monitor": ["Monitor"],
    "library.prediction": ["Prediction"],
    "library.questions": ["ask"],
    "library.simulation": ["Simulation", "simulate"],
    "library.writing": ["convert", "write"],
}

if not TYPE_CHECKING:  # A type checker would take this to allow any name.

    def __getattr__(name: str) -> object:
        for module, names in _MODULES.items():
            if name in names:
                return getattr(import_module(f"tutee.{module}"), name)
        raise AttributeError(f"module 'tutee' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
