"""Fills the histograms of one event file."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from .._event_file import UNFINISHED, EventFile, StoredProduct
from .._results import result_products
from ._axes import AXES
from ._events import PULLED, Events, Rows, find_products, read_events
from ._histograms import Mean, Measure, Rate, Spectrum, Width
from ._matching import (
    NOBODY,
    Array,
    Columns,
    Cuts,
    elect,
    isolation,
    items_of_rows,
    match_vertices,
    residuals,
    row_of_items,
    select,
    true_parameters,
)
from ._residuals import Residuals, measure_residuals

RESOLVED = ("pt", "tip", "zip", "phi", "eta")


@dataclass
class Results:
    """`measures` are keyed by what is measured, and by the axis; "all" has a single bin."""

    n_events: int = 0
    n_skipped: int = 0
    notes: list[str] = field(default_factory=list)
    measures: dict[tuple[str, str], Measure] = field(default_factory=dict)
    residuals: Residuals = field(default_factory=Residuals)

    def fill(self, kind: type[Rate | Width | Mean], name: str, y: Array, **axes: Array) -> None:
        """Without axes, fills the overall figure."""
        for axis, x in (axes or {"all": np.zeros(y.size)}).items():
            measure = self.measures.get((name, axis)) or kind(AXES[axis].bins)
            assert isinstance(measure, kind)
            measure.fill(x, y)
            self.measures[name, axis] = measure

    def count(self, name: str, **axes: Array) -> None:
        for axis, x in axes.items():
            spectrum = self.measures.setdefault((name, axis), Spectrum(AXES[axis].bins))
            assert isinstance(spectrum, Spectrum)
            spectrum.fill(x)

    def fill_pulls(self, name: str, pulls: Array) -> None:
        self.count(f"{name}_pull", pull=pulls)
        self.fill(Width, f"{name}_pull", pulls)

    def fill_within(
        self, cuts: Cuts, kind: type[Rate | Width | Mean], name: str, y: Array, true: Columns
    ) -> None:
        """Each plot leaves out the cut on its own axis."""
        is_hard, is_central = true["pt"] > cuts.pt_min, np.abs(true["eta"]) < cuts.eta_max
        self.fill(kind, name, y[is_hard & is_central])
        self.fill(kind, name, y[is_central], true_pt=true["pt"][is_central])
        self.fill(kind, name, y[is_hard], true_eta=true["eta"][is_hard])


class _Particles:
    def __init__(self, particles: Rows, seen: Rows, cuts: Cuts) -> None:
        self.rows, self.seen = particles, seen
        self.true = true_parameters(particles.columns)
        is_charged = particles["charge"] != 0
        self.is_primary = is_charged & (particles["is_primary"] != 0)
        self.is_reconstructable = is_charged & (seen["n_layers"] >= cuts.layers_min)
        self.is_wanted = self.is_primary & self.is_reconstructable


def _measure_acceptance(results: Results, particles: _Particles, cuts: Cuts) -> None:
    rows = particles.is_primary
    true = select(particles.true, rows)
    results.fill_within(cuts, Rate, "acceptance", particles.is_reconstructable[rows], true)
    results.fill_within(cuts, Mean, "layers", particles.seen["n_layers"][rows], true)


def _match(tracks: Rows, links: Rows, purity: float) -> tuple[Array, Array, Array]:
    """For each track: whether it can be judged, its particle, and the hits that the two share."""
    track = row_of_items(tracks["n_hits"])
    n_known = tracks["n_hits"].astype(np.int64)
    if "is_unknown" in links.columns:
        n_known -= np.bincount(track[links["is_unknown"][tracks.items] != 0], minlength=tracks.size)
    link, hit = items_of_rows(links.item_offsets, tracks.items)
    owners, shared = elect(track[hit], links.items[link], n_known, purity)
    is_judged = n_known >= 2
    return is_judged, np.where(is_judged, owners, NOBODY), shared


def _measure_fakes(results: Results, tracks: Columns, owners: Array) -> None:
    is_duplicate = owners != NOBODY
    is_duplicate[np.unique(owners, return_index=True)[1]] = False
    for name, flags in (("fakes", owners == NOBODY), ("duplicates", is_duplicate)):
        results.fill(Rate, name, flags)
        results.fill(Rate, name, flags, **{axis: tracks[axis] for axis in ("pt", "eta", "n_hits")})


def _measure_efficiency(results: Results, particles: _Particles, found: Array, cuts: Cuts) -> None:
    is_found = np.zeros(particles.rows.size, bool)
    is_found[found] = True
    true, rows = particles.true, particles.is_wanted
    results.fill_within(cuts, Rate, "efficiency", is_found[rows], select(true, rows))
    rows = particles.is_reconstructable & _is_within(true, cuts)
    radius = np.hypot(particles.rows["vx"][rows], particles.rows["vy"][rows])
    results.fill(Rate, "efficiency", is_found[rows], radius=radius)


def _is_within(true: Columns, cuts: Cuts) -> Array:
    within: Array = (true["pt"] > cuts.pt_min) & (np.abs(true["eta"]) < cuts.eta_max)
    return within


def _measure_fits(results: Results, tracks: Columns, true: Columns, cuts: Cuts) -> None:
    residual, rows = residuals(tracks, true), _is_within(true, cuts)
    for name in RESOLVED:
        results.fill_within(cuts, Width, f"{name}_resolution", residual[name], true)
    for name in PULLED:
        if f"var_{name}" in tracks:
            results.fill_pulls(name, (residual[name] / np.sqrt(tracks[f"var_{name}"]))[rows])
    results.fill(Rate, "wrong_charge", (tracks["charge"] != true["charge"])[rows])


def _judge_tracks(
    results: Results, tracks: Rows, links: Rows, particles: _Particles, cuts: Cuts
) -> None:
    is_judged, owners, shared = _match(tracks, links, cuts.purity)
    if "is_unknown" in links.columns:
        results.fill(Rate, "unknown_hits", links["is_unknown"] != 0)
        results.fill(Rate, "unjudged", ~is_judged)
    _measure_fakes(results, select(tracks.columns, is_judged), owners[is_judged])
    rows = np.flatnonzero(owners != NOBODY)
    rows = rows[shared[rows] > cuts.completeness * particles.seen["n_hits"][owners[rows]]]
    _measure_efficiency(results, particles, owners[rows], cuts)
    rows = rows[particles.is_wanted[owners[rows]]]
    _measure_fits(results, select(tracks.columns, rows), select(particles.true, owners[rows]), cuts)


def _judge_vertices(results: Results, events: Events, particles: _Particles | None) -> None:
    vertices, collisions = events.products["vertices"], events.products["collisions"]
    owners = match_vertices(vertices.columns, collisions.columns)
    is_real = owners != NOBODY
    results.fill(Rate, "vertex_fakes", ~is_real)
    results.fill(Rate, "vertex_fakes", ~is_real, n_tracks=vertices["n_tracks"])

    is_found = np.isin(np.arange(collisions.size), owners)
    gap = isolation(collisions.columns)
    results.fill(Rate, "vertex_efficiency", is_found)
    results.fill(Rate, "vertex_efficiency", is_found[gap < np.inf], gap=gap[gap < np.inf])
    if particles and "collision" in particles.rows.columns:
        parents = particles.rows["collision"][particles.is_wanted]
        sizes = np.bincount(parents[parents != NOBODY], minlength=collisions.size)
        results.fill(Rate, "vertex_efficiency", is_found, n_particles=sizes)

    real = select(vertices.columns, is_real)
    residual = real["z"] - collisions["z"][owners[is_real]]
    results.fill(Width, "vertex_resolution", residual)
    results.fill(Width, "vertex_resolution", residual, n_tracks=real["n_tracks"])
    results.fill_pulls("vertex", residual / real["z_error"])
    if events.knows_hard_collision:
        results.fill(Rate, "hard_first", _is_hard_first(vertices, collisions))


def _is_hard_first(vertices: Rows, collisions: Rows) -> Array:
    """For each event that has a collision: whether the first vertex is at the hard one."""
    first_vertices, hard = (
        select(rows.columns, rows.offsets[:-1][np.diff(rows.offsets) > 0])
        for rows in (vertices, collisions)
    )
    return np.isin(np.arange(hard["z"].size), match_vertices(first_vertices, hard))


def _measure_spectra(results: Results, events: Events) -> None:
    if tracks := events.products.get("tracks"):
        results.fill(Mean, "tracks", np.diff(tracks.offsets)[events.is_done])
        axes = ("pt", "eta", "phi", "n_hits", "chi2")
        results.count("tracks", **{axis: tracks[axis] for axis in axes})
        results.fill(Mean, "track_hits", tracks["n_hits"])
        results.fill(Mean, "track_hits", tracks["n_hits"], eta=tracks["eta"])
    if vertices := events.products.get("vertices"):
        results.fill(Mean, "vertices", np.diff(vertices.offsets)[events.is_done])
        results.count("vertices", z=vertices["z"])


def _measure_events(results: Results, events: Events, cuts: Cuts) -> None:
    products, particles = events.products, None
    results.n_events += int(np.count_nonzero(events.is_done))
    results.n_skipped += int(np.count_nonzero(~events.is_done))
    _measure_spectra(results, events)
    if "particle_hits" in products:
        particles = _Particles(products["particles"], products["particle_hits"], cuts)
        _measure_acceptance(results, particles, cuts)
    if particles and "tracks" in products and "truth_links" in products:
        _judge_tracks(results, products["tracks"], products["truth_links"], particles, cuts)
    if "vertices" in products and "collisions" in products:
        _judge_vertices(results, events, particles)


def _advise_on_truth(file: EventFile) -> str:
    truth = ["particles", "hits.truth", "hits.seen"]
    if re.search('plugin = "(hit_truth|simulate_pixels)"', file.chain):  # as in the demo
        truth = ["particles", "particles.collisions", "hit_truth", "hit_truth.seen"]
    labels = ",".join(dict.fromkeys([*file.products, *truth]))
    return (
        "lacks the truth, so its tracks are not judged. If the run simulates its events, or its "
        f"input has the truth, repeat it with --keep {labels}, or have its stream keep those"
    )


def _describe_products(file: EventFile, products: dict[str, StoredProduct]) -> list[str]:
    if file.n_events == 0 and not file.histograms:
        return ["has no events"]
    if "tracks" not in products:
        if file.histograms or any(product.schema != "tracks" for product in result_products(file)):
            return []  # they have plots of their own
        return [f"has no product 'tracks' to plot; it keeps {', '.join(file.products) or 'none'}"]
    notes = []
    if products["tracks"].n_rows == 0:
        notes.append("has no track in any event")
    if products["tracks"].label != "tracks":
        notes.append(f"has its tracks in '{products['tracks'].label}'")
    if not {"truth_links", "particle_hits"} <= set(products):
        notes.append(_advise_on_truth(file))
    return notes


def _describe_gaps(file: EventFile, results: Results) -> list[str]:
    """What the figures leave out."""

    def counts(name: str) -> tuple[int, int]:
        rate = results.measures.get((name, "all"))
        return rate.counts() if isinstance(rate, Rate) else (0, 0)

    notes = [UNFINISHED] if file.is_unfinished else []
    if results.n_skipped:
        notes.append(
            f"has {results.n_skipped} of {file.n_events} events skipped, which count in no figure; "
            f"the first because: {next(iter(file.skip_reasons.values()))}"
        )
    if label := re.search(r'^filter = "(.+)";', file.chain, re.MULTILINE):
        notes.append(f"holds only the events that passed the filter '{label[1]}'")
    if stream := re.search("^stream (.+)", file.record, re.MULTILINE):
        notes.append(f"holds only the events of the stream '{stream[1]}'")
    elif "\npaths" in file.chain and "\nstreams" not in file.chain and "paths" in file.products:
        notes.append("holds only the events that a path accepted")
    (unknown, n_hits), (unjudged, n_tracks) = counts("unknown_hits"), counts("unjudged")
    if unknown:
        notes.append(
            f"has no truth for {unknown} of {n_hits} hits. Layers are counted and tracks matched "
            f"on the others, which leaves {unjudged} of {n_tracks} tracks unjudged"
        )
    measured = {name for name, _ in results.measures}
    if "vertex_fakes" in measured and "hard_first" not in measured:
        notes.append("has no table of collisions, so they are taken from the particles' ids")
    if {"efficiency", "vertices"} <= measured and "vertex_fakes" not in measured:
        notes.append("lacks particles.collisions, so its vertices are not judged")
    return notes


def measure(path: Path, cuts: Cuts) -> Results:
    results = Results()
    # A track with a variance or a pT of 0 has an infinite residual, and counts in the tail.
    with EventFile(path) as file, np.errstate(all="ignore"):
        products = find_products(file)
        for events in read_events(file, products):
            _measure_events(results, events, cuts)
        results.residuals = measure_residuals(file, cuts.pt_min)
        results.notes = _describe_products(file, products) + _describe_gaps(file, results)
    return results
