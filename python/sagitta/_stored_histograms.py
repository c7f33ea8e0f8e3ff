"""The histograms of an event file, with what its accounts tell of them."""

import configparser
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ._errors import Error
from ._event_file import EventFile, StoredProduct


@dataclass(frozen=True)
class Histogram:
    label: str
    axis_title: str
    edges: NDArray[np.float64]  # finite
    counts: NDArray[np.uint64]  # with the underflow and the overflow
    path: str  # whose events it sees; empty for all
    recipe: dict[str, str]  # its account, apart from its names and path; empty if unknown

    @property
    def title(self) -> str:
        return f"{self.label}, on the path {self.path}" if self.path else self.label


def _account(file: EventFile, label: str) -> dict[str, str]:
    accounts = configparser.ConfigParser(interpolation=None, delimiters="=", strict=False)
    try:
        accounts.read_string(file.accounts)
        return dict(accounts[accounts[f"product {label}"]["account"]])
    except (configparser.Error, KeyError):
        return {}


def _read(file: EventFile, product: StoredProduct) -> Histogram:
    table = product.read(columns=("low", "high", "count"))
    edges = table["low"][1:].astype(np.float64)
    if len(edges) < 2 or not (np.isfinite(edges).all() and (edges[:-1] < edges[1:]).all()):
        raise Error(f"{file.path} is damaged, at histograms/{product.label}: its edges do not rise")
    recipe = _account(file, product.label)
    path = recipe.get("setting.path", "").strip('"')
    for key in ("label", "module", "setting.path"):
        recipe.pop(key, None)
    unit = product.columns["low"].unit
    title = f"{product.description} [{unit}]" if unit else product.description
    return Histogram(product.label, title, edges, table["count"], path, recipe)


def read_histograms(file: EventFile) -> list[Histogram]:
    return [_read(file, product) for product in file.histograms.values()]
