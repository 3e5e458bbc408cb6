"""The shape of a network, as its `config.json` gives it, and whether tutee can run it."""

import json
from pathlib import Path
from typing import NamedTuple

from tutee.core.errors import TuteeError

WINDOW = 254  # Pieces. Attention's cost grows with the square of this, and the kept layers look little further.

_ROBERTAS = ("roberta", "xlm-roberta", "camembert")
_TYPES = ("bert", "distilbert", "electra", *_ROBERTAS)
_IN_BERT = {
    "n_layers": "num_hidden_layers",
    "dim": "hidden_size",
    "hidden_dim": "intermediate_size",
    "n_heads": "num_attention_heads",
    "activation": "hidden_act",
}


class Architecture(NamedTuple):
    layers: int
    width: int
    inner_width: int
    heads: int
    first_position: int  # RoBERTa's positions start after its padding index.
    epsilon: float

    @property
    def middle_layers(self) -> tuple[int, int]:
        """The two whose states are a frozen encoder's word vectors. The top ones are bent to its own training task."""
        return max(1, self.layers // 3), max(min(5, self.layers), 2 * self.layers // 3)


def read_architecture(folder: Path) -> Architecture:
    """Read a model's config. Raises TuteeError for a network that is not BERT's."""
    try:
        given = json.loads((folder / "config.json").read_bytes())
        config = given | {berts: given[theirs] for theirs, berts in _IN_BERT.items() if theirs in given}
        if (model_type := config.get("model_type")) not in _TYPES:
            raise TuteeError(f"It is a model of the type {model_type!r}. Choose one of {', '.join(_TYPES)}.")
        architecture = Architecture(
            int(config["num_hidden_layers"]),
            int(config["hidden_size"]),
            int(config["intermediate_size"]),
            int(config["num_attention_heads"]),
            config.get("pad_token_id", 1) + 1 if model_type in _ROBERTAS else 0,
            float(config.get("layer_norm_eps", 1e-12)),
        )
        positions = config["max_position_embeddings"] - architecture.first_position
    except (ValueError, LookupError, TypeError) as error:
        raise TuteeError(f"Its config.json cannot be read ({error!r}).") from error
    usual = {"hidden_act": "gelu", "position_embedding_type": "absolute", "embedding_size": architecture.width}
    for name, value in usual.items():
        if config.get(name, value) != value:
            raise TuteeError(f"Its {name} is {config[name]!r}. Choose a model where that is {value!r}.")
    if positions < WINDOW + 2:
        raise TuteeError(f"It reads {positions} pieces at a time. Choose a model that reads {WINDOW + 2} or more.")
    return architecture
