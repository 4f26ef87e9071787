"""Training on takes that have just been recorded."""

from pathlib import Path

from cnnstudio.core.errors import StudioError
from cnnstudio.core.head import head_of, is_pretrained
from cnnstudio.data.live.takes import takes_in
from cnnstudio.data.sets import DataSet, Hints, shaped_for
from cnnstudio.data.sets.matching import input_fault
from cnnstudio.formats.models import is_imported
from cnnstudio.learn.settings import Settings
from cnnstudio.project.data import DataChoice, OpenData
from cnnstudio.project.opening_data import open_data
from cnnstudio.project.project import Project

# A smaller network has learned little that is of use elsewhere, and soon learns anew.
_FEWEST_PRETRAINED = 200_000  # parameters


def open_takes(folder: Path) -> OpenData:
    """Read just as the command line would read it."""
    if len(takes_in(folder)) < 2:
        raise StudioError("Record at least two classes first.")
    return open_data(DataChoice(folder), Hints())


def settings_for(project: Project, data: DataSet) -> Settings:
    """A pretrained network is fine-tuned. One that was taught before starts again, since it has
    seen the takes that would now be held back."""
    network = project.network
    was_taught = any(run.data_name == data.name for run in project.runs)
    is_trained = bool(network.classes or network.labels) or is_imported(Path(project.name))
    is_large = is_trained and not was_taught and network.parameters >= _FEWEST_PRETRAINED
    can_tune = head_of(network) and len(network.output_shape or ()) == 1
    suits = can_tune and not input_fault(network.input, shaped_for(network, data))
    tunes = bool(suits and (is_pretrained(network) or is_large))
    return project.settings.with_options(fine_tune=tunes, reset=was_taught and not tunes)
