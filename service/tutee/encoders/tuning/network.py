"""A checkpoint as a torch network, with a small head for each sort of target. The heads are dropped after tuning."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional
from transformers import BertConfig, BertModel

from tutee.core.learner import Floats
from tutee.core.lessons import Targets
from tutee.encoders.checkpoint import Checkpoint
from tutee.encoders.tuning.batches import Batch, Rows

_HIDDEN = 256
_DROPOUT = 0.1


class Head(nn.Module):  # type: ignore[misc]
    """Linear for a thing that is seen by one word. Several words meet in a hidden layer."""

    def __init__(self, width: int, targets: Targets) -> None:
        super().__init__()
        self.seen_by = targets.words.shape[1]
        self.project = nn.Linear(width, self.seen_by * _HIDDEN) if self.seen_by > 1 else nn.Identity()
        self.output = nn.Linear(_HIDDEN if self.seen_by > 1 else width, len(targets.known))
        nn.init.zeros_(self.output.weight)  # Random weights would push the encoder about before they had settled.

    def forward(self, states: Any, rows: Rows) -> Any:
        """The summed loss of the rows."""
        words, classes, known, weights = (torch.from_numpy(array).to(states.device) for array in rows)
        projected = self.project(states).view(len(states), self.seen_by, -1)
        padded = functional.pad(projected, (0, 0, 0, 0, 0, 1))  # NOWHERE is the last row.
        units = sum(padded[words[:, at], at] for at in range(self.seen_by))
        scores = self.output(functional.gelu(units) if self.seen_by > 1 else units).float()
        if classes.dim() == 2:
            losses = functional.binary_cross_entropy_with_logits(scores, classes.float(), reduction="none")
            return (losses * known).sum(dim=1) @ weights
        allowed = functional.one_hot(classes, scores.shape[1]).bool() | (~known & (classes == 0)[:, None])
        return (scores.logsumexp(dim=1) - scores.masked_fill(~allowed, -torch.inf).logsumexp(dim=1)) @ weights


class Network(nn.Module):  # type: ignore[misc]
    """The lowest `layers` of a checkpoint. The embeddings stay as they are, and outside torch."""

    def __init__(self, checkpoint: Checkpoint, layers: int, heads: Mapping[str, Targets]) -> None:
        super().__init__()
        shape = checkpoint.architecture
        config = BertConfig(
            vocab_size=1,
            hidden_size=shape.width,
            num_hidden_layers=layers,
            num_attention_heads=shape.heads,
            intermediate_size=shape.inner_width,
            layer_norm_eps=shape.epsilon,
            hidden_dropout_prob=_DROPOUT,
            attention_probs_dropout_prob=_DROPOUT,
        )
        with torch.device("meta"):
            bert = BertModel(config, add_pooling_layer=False)
        self.encoder, self.embeddings = bert.encoder, nn.ModuleDict({"LayerNorm": bert.embeddings.LayerNorm})
        self.load_state_dict({name: torch.tensor(checkpoint.weight(name)) for name in self.state_dict()}, assign=True)
        self.heads = nn.ModuleList(Head(shape.width, targets) for targets in heads.values())
        self._head_numbers = {name: number for number, name in enumerate(heads)}
        self._checkpoint = checkpoint

    def states(self, batch: Batch) -> Any:
        """The top layer's state of each word."""
        device = self.embeddings.LayerNorm.weight.device
        embedded = self._checkpoint.pieces[batch.pieces] + self._checkpoint.positions[batch.places]
        together = batch.windows[:, None] == batch.windows  # Each window attends only to itself.
        mask, inputs, pooling = (
            torch.from_numpy(array).to(device)
            for array in (np.where(together, np.float32(0), np.float32(-np.inf)), embedded, batch.pooling)
        )
        states = functional.dropout(self.embeddings.LayerNorm(inputs), _DROPOUT, self.training)[None]
        for layer in self.encoder.layer:
            states = layer(states, mask[None, None])
        return pooling @ states[0]

    def forward(self, batch: Batch) -> Any:
        """The batch's loss for each word."""
        of_words = functional.dropout(self.states(batch), _DROPOUT, self.training)
        losses = (self.heads[self._head_numbers[name]](of_words, rows) for name, rows in batch.heads.items())
        return sum(losses) / len(of_words)

    def checkpoint(self) -> Checkpoint:
        """The checkpoint, with the weights as they are now."""
        weights: dict[str, Floats] = {name: tensor.cpu().numpy() for name, tensor in self.state_dict().items()}
        architecture = self._checkpoint.architecture._replace(layers=len(self.encoder.layer))
        return self._checkpoint._replace(architecture=architecture, weight=weights.__getitem__)
