"""Which model is fine-tuned, for how long and how fast."""

from dataclasses import dataclass

from tutee.encoders.architecture import Architecture
from tutee.encoders.pretrained import encoder_source
from tutee.encoders.sources import Source

# Once it is tuned, the full model is clearly better than the distilled one that rounds use.
_ENGLISH = Source(
    "FacebookAI/roberta-base",
    "e2da8e2f811d1448a5b465c236feacd80ffbac7b",
    "5bde1d28afb363d0103324efeb5afc8b2b397fe5e04beabb9b1ef355255ade81",
)


@dataclass(frozen=True)
class Recipe:
    source: Source
    for_sentences: bool
    epochs: int | None = None  # None lets the number of pieces decide.
    rate: float = 1e-4  # Of the top layer.
    rate_decay: float = 0.9  # From each layer to the one below.

    def layers(self, architecture: Architecture) -> int:
        """How many layers are kept. A word encoder's top ones are bent to its own training task, and slow it down."""
        return architecture.layers - (0 if self.for_sentences else architecture.layers // 12 * 2)

    def frozen_layers(self, layers: int) -> int:
        """How many of those, from the bottom, stay as they are. They would hardly change."""
        return layers // 3

    def kept_layers(self, layers: int) -> tuple[int, ...]:
        """Of a tuned network's layers, those that make a vector."""
        return (layers,) if self.for_sentences else (max(1, 2 * layers // 3), layers)

    def passes(self, pieces: int) -> float:
        """How often the examples are shown. The work grows more slowly than they do."""
        return self.epochs or min(max(150 / pieces ** (1 / 3), 3.0), 30.0)

    def batch_pieces(self, pieces: int) -> int:
        return min(max(pieces // 30, 64), 512)


def word_source(name: str) -> Source | None:
    """The model to tune in the place of a word encoder. A plug-in has none."""
    return _ENGLISH if name == "english" else encoder_source(name)
