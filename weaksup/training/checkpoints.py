"""Checkpoints save the weights during training, so that an interrupted run need not start over."""

import time
from contextlib import suppress
from pathlib import Path

import safetensors.torch
from safetensors import SafetensorError, safe_open

from weaksup.taggers.network import Network

# Saving then takes about a fiftieth of the time.
WEIGHTS_PER_SECOND = 10**6
MIN_INTERVAL_SECONDS = 2


class Checkpoints:
    """This keeps a file for each stage. A recipe that runs again on the same data and seed has the same stages."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._saved_at = folder, time.monotonic()

    def restore(self, stage: int, network: Network) -> int:
        """Load the stage's checkpoint, if it has one, and return how many of its steps were taken."""
        if not (path := self._folder / f"{stage}.safetensors").exists():
            return 0
        with safe_open(path, "pt") as file:
            network.load_state_dict({name: file.get_tensor(name) for name in file.keys()}, strict=False)  # noqa: SIM118
            return int(file.metadata()["steps"])

    def save_if_due(self, stage: int, steps: int, network: Network) -> None:
        """Save a checkpoint if enough time has passed. A full disk costs only the checkpoint."""
        if not network.keeps_checkpoints or time.monotonic() - self._saved_at < MIN_INTERVAL_SECONDS:
            return
        # An encoder's frozen weights are large, and are still as it was downloaded.
        weights = {
            name: parameter.detach()
            for name, parameter in network.named_parameters()
            if parameter.requires_grad or not name.startswith("encoder.")
        }
        if time.monotonic() - self._saved_at > sum(part.numel() for part in weights.values()) / WEIGHTS_PER_SECOND:
            with suppress(OSError, SafetensorError):
                self._folder.mkdir(parents=True, exist_ok=True)
                safetensors.torch.save_file(weights, self._folder / "draft", {"steps": str(steps)})
                (self._folder / "draft").replace(self._folder / f"{stage}.safetensors")
            self._saved_at = time.monotonic()
