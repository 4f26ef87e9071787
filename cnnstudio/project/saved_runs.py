"""The training runs, in a .cnn file."""

import math
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import astuple, replace
from functools import cache
from typing import Any

import numpy as np

from cnnstudio.core.arrays import Array
from cnnstudio.core.errors import StudioError
from cnnstudio.core.layer import Layer
from cnnstudio.core.limits import MAX_SAMPLES
from cnnstudio.core.metrics import Metrics
from cnnstudio.core.network import Network
from cnnstudio.core.options import Options
from cnnstudio.formats.document import (
    field_of,
    items_of,
    manifest_of,
    network_of,
    read_array,
    read_seen,
    read_weight,
    seen_members,
    weight_members,
)
from cnnstudio.learn.events import Predictions, Progress, Record
from cnnstudio.learn.settings import Settings
from cnnstudio.project.runs import RunLog

# Beyond the network's own. The newest runs keep their weights; the others their architecture.
MAX_RUN_BYTES = 64_000_000

_Figure = float | None
_Scores = tuple[int, float, _Figure, _Figure, _Figure, tuple[tuple[str, float], ...]] | None
_MapScores = tuple[_Figure, tuple[tuple[str, float], ...], _Figure] | None


class _SavedRun(Options):
    name: str
    data: str
    began: str
    epochs: int
    notes: tuple[str, ...]
    message: str
    failed: bool
    history: tuple[tuple[int, float, _Figure, _Figure, _Figure, float, float], ...]
    progress: tuple[tuple[float, float], ...]
    validation: _Scores
    test: _Scores
    validation_maps: _MapScores = None
    test_maps: _MapScores = None
    number: int | None = None
    base: int | None = None
    seeds_name: str = ""
    reading: tuple[str, ...] = ()
    is_continued: bool = False
    kept_epoch: int | None = None


def run_entries(
    runs: Sequence[RunLog], network: Network, members: dict[str, Array]
) -> list[dict[str, Any]]:
    """Adds their arrays to `members`. A weight that several networks share is written once."""
    written = {_memory_of(values): name for name, values in weight_members(network).items()}
    entries, room = [], MAX_RUN_BYTES
    for number, run in reversed(list(enumerate(runs, 1))):
        folder, manifest = f"runs/{number}/", manifest_of(run.network)
        own = weight_members(run.network) if run.has_weights else {}
        new = {folder + name: v for name, v in own.items() if _memory_of(v) not in written}
        seen = seen_members(run.network.trained_on, folder)
        size = sum(values.nbytes for values in (new | seen).values()) if new else 0
        if has_weights := run.has_weights and size <= room:
            room -= size
            members |= new | seen
            written |= {_memory_of(values): name for name, values in new.items()}
        for block in manifest["blocks"]:
            if not has_weights:
                block.update(fits=False, weights=[])
            for weight in block["weights"]:
                weight["file"] = written[_memory_of(own[weight["file"]])]
        if found := run.predictions:
            table = np.stack([found.indices, found.truth, found.predicted]).astype("<i4")
            members[f"{folder}predictions.npy"] = table
        entries.append(
            {
                "run": _saved_run(run).option_values(),
                "settings": run.settings.option_values(),
                "network": manifest,
                "has_weights": has_weights,
                "predictions": found and ("test" if found.of_test else "validation"),
            }
        )
    return entries[::-1]


def read_runs(
    entries: Sequence[dict[str, Any]],
    archive: zipfile.ZipFile,
    network: Network,
    layers: Mapping[str, type[Layer]],
) -> tuple[RunLog, ...]:
    held = weight_members(network)
    others = (m for m in archive.infolist() if m.filename.startswith("runs/"))
    if sum(m.file_size for m in others if "/predictions" not in m.filename) > 2 * MAX_RUN_BYTES:
        raise StudioError(f"Its runs' weights are past the limit of {MAX_RUN_BYTES:,} bytes.")

    @cache
    def weight(member: str, shape: tuple[int, ...]) -> Array:
        if member in held and held[member].shape == shape:
            return held[member]
        return read_weight(archive, {"file": member, "shape": list(shape)})

    def weight_of(entry: dict[str, Any]) -> Array:
        return weight(field_of(entry, "file", str), items_of(entry, "shape", int))

    runs = []
    for number, entry in enumerate(entries, 1):
        folder, saved = f"runs/{number}/", _SavedRun.from_options(field_of(entry, "run", dict))
        own = network_of(field_of(entry, "network", dict), weight_of, layers, may_share=True)
        runs.append(
            RunLog(
                saved.name,
                replace(own, trained_on=read_seen(archive, folder)),
                saved.data,
                Settings.from_options(field_of(entry, "settings", dict)),
                saved.began,
                saved.epochs,
                saved.notes,
                [Record(*row) for row in saved.history],
                [Progress(epoch, loss, 0) for epoch, loss in saved.progress],
                _read_predictions(archive, folder, entry["predictions"]),
                _metrics_of(saved.validation, saved.validation_maps),
                _metrics_of(saved.test, saved.test_maps),
                saved.message or "It ended.",
                saved.failed,
                field_of(entry, "has_weights", bool),
                saved.number or number,
                saved.base,
                saved.seeds_name,
                saved.reading,
                saved.is_continued,
                saved.kept_epoch,
            )
        )
    return tuple(runs)


def _memory_of(values: Array) -> object:
    """The same for views of the same numbers."""
    return values.__array_interface__["data"][0], values.shape, values.strides


def _saved_run(run: RunLog) -> _SavedRun:
    return _SavedRun(
        name=run.name,
        data=run.data_name,
        began=run.began,
        epochs=run.epochs,
        notes=run.notes,
        message=run.message,
        failed=run.failed,
        history=tuple(tuple(vars(record).values()) for record in run.history),
        progress=tuple((p.epoch, p.loss) for p in run.progress if math.isfinite(p.loss)),
        validation=_scores_of(run.validation),
        test=_scores_of(run.test),
        validation_maps=_map_scores_of(run.validation),
        test_maps=_map_scores_of(run.test),
        number=run.number,
        base=run.base,
        seeds_name=run.seeds_name,
        reading=run.reading,
        is_continued=run.is_continued,
        kept_epoch=run.kept_epoch,
    )


def _scores_of(metrics: Metrics | None) -> Any:
    return metrics and (*astuple(metrics)[:5], tuple(metrics.recall.items()))


def _map_scores_of(metrics: Metrics | None) -> _MapScores:
    if metrics is None or (metrics.baseline_loss is None and not metrics.iou):
        return None
    return metrics.baseline_loss, tuple(metrics.iou.items()), metrics.baseline_iou


def _metrics_of(scores: _Scores, map_scores: _MapScores) -> Metrics | None:
    baseline, iou, baseline_iou = map_scores or (None, (), None)
    return scores and Metrics(*scores[:-1], dict(scores[-1]), baseline, dict(iou), baseline_iou)


def _read_predictions(archive: zipfile.ZipFile, folder: str, part: object) -> Predictions | None:
    if part is None:
        return None
    table = read_array(archive, f"{folder}predictions.npy", 3 * 4 * MAX_SAMPLES)
    if table.dtype != "<i4" or table.ndim != 2 or len(table) != 3 or table.min(initial=0) < 0:
        raise ValueError(f"{folder}predictions.npy is not as it was written")
    return Predictions(table[0], table[1], table[2], part == "test")
