"""The training loop: AdamW with a warm-up and a linear decay, and lower rates for lower layers."""

import hashlib
import logging
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from tutee.core.environment import threads
from tutee.core.errors import TuteeError
from tutee.core.home import make_private_folder
from tutee.core.learner import Progress
from tutee.core.lessons import Targets
from tutee.encoders.checkpoint import Checkpoint
from tutee.encoders.recipe import Recipe
from tutee.encoders.tuning.batches import Window, pack
from tutee.encoders.tuning.network import Network
from tutee.text.batches import batches

log = logging.getLogger(__name__)

_HEAD_RATE = 2e-3
_WARM_UP = 0.1  # Of the run.
_SAVE_SECONDS = 300.0

Draw = Callable[[np.random.Generator], Sequence[Window]]  # Makes one pass over the examples.


def device_name() -> str:
    """The GPU, if there is one."""
    return str(torch.accelerator.current_accelerator(check_available=True) or "cpu")


def tune_network(
    checkpoint: Checkpoint,
    draw: Draw,
    heads: Mapping[str, Targets],
    recipe: Recipe,
    seed: int,
    progress: Progress,
    saved: Path | None,
) -> Checkpoint:
    """Fine-tune a network. Its state is kept in the file `saved` now and then, and a like run goes on from there."""
    with _on_device() as device:
        torch.manual_seed(seed)
        network = Network(checkpoint, recipe.layers(checkpoint.architecture), heads).to(device).train()
        try:
            _train(network, draw, recipe, seed, progress, saved)
        finally:
            network.cpu()
    if not all(weight.isfinite().all() for weight in network.parameters()):
        raise TuteeError("Fine-tuning diverged. Try another --seed, or another encoder.")
    tuned: Checkpoint = network.checkpoint()
    return tuned


@contextmanager
def _on_device() -> Iterator[Any]:
    """Give the device to work on. Afterwards its memory is freed, and torch is as the caller had it."""
    device, callers_threads = torch.device(device_name()), torch.get_num_threads()
    gpus = [] if device.type == "cpu" else [device]
    torch.set_num_threads(threads())
    try:
        with torch.random.fork_rng(gpus, device_type=device.type):
            yield device
    except torch.OutOfMemoryError as error:
        raise TuteeError(
            "The GPU has too little free memory for fine-tuning. Free some, or set CUDA_VISIBLE_DEVICES to another "
            "GPU, or to nothing to use the processor."
        ) from error
    finally:
        torch.set_num_threads(callers_threads)
        if gpus:
            torch.get_device_module(device).empty_cache()


def _train(network: Network, draw: Draw, recipe: Recipe, seed: int, progress: Progress, saved: Path | None) -> None:
    first = draw(np.random.default_rng(seed))
    pieces = sum(len(window.pieces) for window in first)
    total = round(recipe.passes(pieces) * pieces)
    optimiser = _optimiser(network, recipe)
    rates = [group["lr"] for group in optimiser.param_groups]
    run = _Run(network, optimiser, saved, _digest(first, recipe, seed))
    steps = enumerate(_steps(draw, seed, recipe.batch_pieces(pieces), total))
    for step, (done, windows) in islice(steps, run.restore(), None):
        progress(done, total)
        share = (done + len(windows[0].pieces)) / total
        for group, rate in zip(optimiser.param_groups, rates, strict=True):
            group["lr"] = rate * max(0.0, min(share / _WARM_UP, (1 - share) / (1 - _WARM_UP)))
        torch.manual_seed(seed + step)  # So that a run that is taken up again drops the same units.
        network(pack(windows)).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        optimiser.zero_grad()
        run.save_if_due(step + 1)
    progress(total, total)


def _optimiser(network: Network, recipe: Recipe) -> Any:
    groups = [{"params": list(network.heads.parameters()), "lr": _HEAD_RATE}]
    layers = network.encoder.layer
    frozen = recipe.frozen_layers(len(layers))
    for module in (network.embeddings, *layers[:frozen]):
        module.requires_grad_(False)
    for depth, layer in enumerate(reversed(layers[frozen:])):
        groups.append({"params": list(layer.parameters()), "lr": recipe.rate * recipe.rate_decay**depth})
    return torch.optim.AdamW(groups, fused=True)


def _steps(draw: Draw, seed: int, size: int, total: int) -> Iterator[tuple[int, list[Window]]]:
    """Shuffled batches of about `size` pieces, each after the number of pieces before it, until there are `total`."""
    rng, done = np.random.default_rng(seed), 0
    while True:
        drawn = draw(rng)
        windows = [drawn[at] for at in rng.permutation(len(drawn))]
        for batch in batches((len(window.pieces) for window in windows), size):
            if done >= total:
                return
            yield done, windows[batch]
            done += sum(len(window.pieces) for window in windows[batch])


def _digest(windows: Sequence[Window], recipe: Recipe, seed: int) -> str:
    digest = hashlib.sha256(repr((recipe, seed)).encode())
    for window in windows:
        digest.update(repr(([targets.head for targets in window.targets], window.weight)).encode())
        for array in (window.pieces, *(array for targets in window.targets for array in targets[1:])):
            digest.update(array.tobytes())
    return digest.hexdigest()


class _Run:
    """Keeps the weights and the optimiser's moments on disk, so that a run that is killed loses only minutes."""

    def __init__(self, network: Network, optimiser: Any, path: Path | None, digest: str) -> None:
        self._network, self._optimiser, self._path, self._digest = network, optimiser, path, digest
        self._saved_at = time.monotonic()

    def save_if_due(self, steps: int) -> None:
        if self._path is None or time.monotonic() - self._saved_at < _SAVE_SECONDS:
            return
        tensors = dict(self._network.state_dict())
        for number, moments in self._optimiser.state_dict()["state"].items():
            tensors |= {f"{number}/{name}": tensor for name, tensor in moments.items()}
        try:
            make_private_folder(self._path.parent)
            save_file(tensors, self._path.with_suffix(".new"), {"digest": self._digest, "steps": str(steps)})
            self._path.with_suffix(".new").replace(self._path)
        except (OSError, SafetensorError) as error:
            log.warning("The state of the fine-tuning could not be saved (%s); going on without.", error)
        self._saved_at = time.monotonic()

    def restore(self) -> int:
        """Take up the saved state, if it is of the same run. Returns the steps that it had made."""
        if self._path is None or not self._path.exists():
            return 0
        try:
            saved = safe_open(self._path, "pt")
        except SafetensorError:
            return 0
        if saved.metadata()["digest"] != self._digest:
            return 0
        self._network.load_state_dict({name: saved.get_tensor(name) for name in self._network.state_dict()})
        state: dict[int, dict[str, Any]] = {}
        keys: list[str] = saved.keys()
        for key in (key for key in keys if "/" in key):
            number, name = key.split("/")
            state.setdefault(int(number), {})[name] = saved.get_tensor(key)
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": state})
        return int(saved.metadata()["steps"])
