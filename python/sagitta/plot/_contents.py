"""What the page shows: the quantities, the rows of its table, its plots and its definitions."""

from dataclasses import dataclass

from ._matching import VERTEX_DISTANCE, Cuts


@dataclass(frozen=True)
class Quantity:
    words: str  # for the page
    label: str = ""  # for matplotlib, if it differs
    unit: str = ""
    scale: float = 1
    is_of_primaries: bool = False  # the cuts on true pT and eta apply


def _rate(words: str, is_of_primaries: bool = False) -> Quantity:
    return Quantity(words, "", "%", 100, is_of_primaries)


def _resolution(words: str, symbol: str, unit: str, scale: float) -> Quantity:
    return Quantity(f"{words} resolution", f"${symbol}$ resolution", unit, scale, True)


def _pull(words: str, symbol: str) -> Quantity:
    return Quantity(f"{words} pull", f"${symbol}$", is_of_primaries=True)


QUANTITIES = {
    "tracks": Quantity("Tracks per event", "Tracks"),
    "track_hits": Quantity("Hits per track"),
    "layers": Quantity("Layers per particle", is_of_primaries=True),
    "acceptance": _rate("Acceptance", True),
    "efficiency": _rate("Efficiency", True),
    "fakes": _rate("Fake rate"),
    "duplicates": _rate("Duplicate rate"),
    "wrong_charge": _rate("Wrong charge", True),
    "pt_resolution": _resolution("pT", r"p_\mathrm{T}", "%", 100),
    "tip_resolution": _resolution("d0", "d_0", "µm", 1e4),
    "zip_resolution": _resolution("z0", "z_0", "µm", 1e4),
    "phi_resolution": _resolution("φ", r"\phi", "mrad", 1e3),
    "eta_resolution": _resolution("η", r"\eta", "10⁻³", 1e3),
    "qpt_pull": _pull("q/pT", r"q/p_\mathrm{T}"),
    "tip_pull": _pull("d0", "d_0"),
    "zip_pull": _pull("z0", "z_0"),
    "phi_pull": _pull("φ", r"\phi"),
    "cot_pull": _pull("cot θ", r"\cot\theta"),
    "vertices": Quantity("Vertices per event", "Vertices"),
    "vertex_efficiency": _rate("Vertex efficiency"),
    "vertex_fakes": _rate("Vertex fake rate"),
    "hard_first": _rate("Hard collision first"),
    "vertex_resolution": Quantity("Vertex z resolution", "Vertex $z$ resolution", "µm", 1e4),
    "vertex_pull": Quantity("Vertex z pull", "Vertex $z$"),
}

HEADLINES = [name for name in QUANTITIES if not name.endswith("_pull")]


def _plots(names: str, axes: str) -> list[tuple[str, str]]:
    return [(name, axis) for name in names.split() for axis in axes.split()]


SECTIONS = {
    "Acceptance": [*_plots("acceptance", "true_pt true_eta"), ("layers", "true_eta")],
    "Efficiency": _plots("efficiency", "true_pt true_eta radius"),
    "Fakes": _plots("fakes", "pt eta n_hits"),
    "Duplicates": _plots("duplicates", "pt eta n_hits"),
    "Resolutions": [
        plot
        for axis in ("true_pt", "true_eta")
        for plot in _plots("pt_resolution tip_resolution zip_resolution", axis)
    ],
    "Pulls": _plots("qpt_pull tip_pull zip_pull phi_pull cot_pull", "pull"),
    "Tracks": [*_plots("tracks", "pt eta phi n_hits chi2"), ("track_hits", "eta")],
    "Vertices": [
        *_plots("vertex_efficiency", "n_particles gap"),
        *_plots("vertex_fakes vertex_resolution", "n_tracks"),
        ("vertex_pull", "pull"),
        ("vertices", "z"),
    ],
}


def definitions(cuts: Cuts) -> dict[str, str]:
    whole = f" that has more than {100 * cuts.completeness:g} % of its hits"
    return {
        "Primary": "A charged particle that is born in a collision; in the tables of TrackML and "
        "ACTS, within 1 mm of the beam.",
        "Reconstructable": f"Charged, with hits in {cuts.layers_min} or more layers.",
        "Matched": f"A track is matched to the particle behind more than {100 * cuts.purity:g} % "
        "of its hits. Hits that the truth does not cover are left out, and a track with fewer than "
        "two others is not judged.",
        "Acceptance": "The share of primaries that are reconstructable.",
        "Efficiency": "The share of reconstructable primaries with a matched track"
        f"{whole if cuts.completeness else ''}. Against the radius of birth, secondaries count too.",
        "Fake rate": "The share of judged tracks that are not matched.",
        "Duplicate rate": "The share of judged tracks whose particle has an earlier track.",
        "Resolution": "The 68th percentile of |fitted − true|, for the tracks that count towards "
        "the efficiency. That of pT is relative. d0 and z0 are the columns tip and zip.",
        "Pull": "(fitted − true) / error. Its width is the same percentile, and 1 if the errors "
        "are right.",
        "Residual": "A hit less the track that is fitted without it, along an axis of its module. "
        f"It counts for tracks above {cuts.pt_min:g} GeV in pT, and for all in a telescope. Its "
        "width is half the range from 16 to 84 %.",
        "Cuts": f"Figures of primaries are for a true pT above {cuts.pt_min:g} GeV and |η| below "
        f"{cuts.eta_max:g}. A plot leaves out the cut on its own axis. Fake and duplicate rates "
        "have no cuts.",
        "Vertex efficiency": "The share of all collisions that are the nearest to a vertex, within "
        f"{1e4 * VERTEX_DISTANCE:g} µm in z. The closest such vertex is real, and every other "
        "vertex is fake.",
        "Hard collision first": "The share of events whose first vertex is that close to the hard "
        "collision.",
        "Intervals": "68 %: Clopper–Pearson for rates, from the ranks for percentiles, and the "
        "standard error for means.",
        "Bins": "A rate or a mean is drawn where a bin has 5 entries, and a resolution where it has "
        "10. What lies beyond an axis counts in its outermost bin.",
    }
