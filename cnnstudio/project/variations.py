"""What a run can be repeated over: its seed, a training setting or a block's option."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from cnnstudio.core.errors import StudioError
from cnnstudio.core.network import Network
from cnnstudio.core.option_text import parse_value, value_text
from cnnstudio.core.options import Option
from cnnstudio.core.weights import Weights
from cnnstudio.learn.settings import Settings
from cnnstudio.project.runs import RunLog

MOST_REPEATS = 20

_SEED = "seed"
# Not offered: another validation share would hold back other samples, every repeat starts from
# new weights, and the engine changes only the speed.
_FIXED = ("validation", "reset", "fine_tune", "engine")


@dataclass(frozen=True)
class Variation:
    run: RunLog
    option: Option
    block_id: int | None = None  # or else it is a training setting

    @property
    def is_seed(self) -> bool:
        return self.block_id is None and self.option.name == _SEED

    @property
    def name(self) -> str:
        owner = "" if self.block_id is None else self.run.network.name_of(self.block_id)
        return f"{owner} {self.option.name.replace('_', ' ')}".strip()

    def proposed(self) -> str:
        """A few values round the run's own, as they would be typed."""
        texts = list(dict.fromkeys(map(value_text, self._proposed())))
        return ("; " if any("," in text for text in texts) else ", ").join(texts)

    def values(self, text: str) -> list[Any]:
        """They are parted by commas, or by semicolons if a value has commas of its own."""
        named = {value_text(value).lower(): value for value in self._named()}
        parts = [part.strip() for part in re.split(";" if ";" in text else r"[,\s]", text)]
        if not 0 < len(parts := list(filter(None, parts))) <= MOST_REPEATS:
            raise StudioError(f"Give from 1 to {MOST_REPEATS} values, such as {self.proposed()}.")
        found = (
            named[part.lower()] if part.lower() in named else parse_value(part, self.option)
            for part in parts
        )
        return list(dict.fromkeys(found))

    def applied(self, value: Any) -> tuple[Network, Settings]:
        """With new weights. The settings keep their seed, which chooses what is held back."""
        network, change = self.run.network, {self.option.name: value}
        settings = self.run.settings.with_options(reset=False, fine_tune=False)
        if self.block_id is not None:
            network = network.with_options(self.block_id, **change)
        elif not self.is_seed:
            settings = settings.with_options(**change)
        blocks = (b if b.frozen else replace(b, weights=Weights()) for b in network.blocks)
        seed = value if self.is_seed else network.seed
        return replace(network, blocks=tuple(blocks), seed=seed), settings

    def _named(self) -> list[Any]:
        return [*self.option.choices, *((False, True) if bool in self.option.kinds else ())]

    def _proposed(self) -> list[Any]:
        run, option = self.run, self.option
        if self.is_seed:
            return list(range(5))
        owner = run.settings if self.block_id is None else run.network.block(self.block_id).layer
        own = getattr(owner, option.name)
        if self.block_id is None and own is None:
            automatic = {"learning_rate": run.settings.rate_at(0), "epochs": len(run.history)}
            own = automatic.get(option.name)
        if type(own) not in (int, float):
            return [own, *self._named()]
        near: tuple[float, ...]
        if type(own) is int:
            near = (own // 2, own, 2 * own) if own else (0, 1, 2)
        else:
            near = (own / 10, own, 10 * own) if 0 < own < 0.05 else (own / 2, own, 2 * own or 0.1)
        allowed = []
        for value in near:
            with suppress(StudioError):
                allowed.append(option.accept(value))
        return allowed


def variations(run: RunLog) -> list[Variation]:
    """The seed comes first."""
    names = dict.fromkeys([_SEED, "learning_rate", *Settings.options])
    found = [Variation(run, Settings.options[name]) for name in names if name not in _FIXED]
    for block in run.network.blocks:
        if not block.frozen:
            found += [Variation(run, option, block.id) for option in block.layer.options.values()]
    return found
