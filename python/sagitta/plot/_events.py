"""Finds tracks, vertices and their truth in an event file, and reads them some events at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from .._errors import Error
from .._event_file import EventFile, StoredProduct
from ._matching import NOBODY, Array, Columns, row_of_items

ROWS_AT_ONCE = 500_000
PULLED = ("qpt", "tip", "zip", "phi", "cot")

# In a particle_id of TrackML or ACTS, the bits from here up number the collision, from 1.
COLLISION_SHIFT = np.uint64(52)

# For each schema, the columns that are needed, and those that are read if they are there.
COLUMNS = {
    "tracks": (
        "n_hits hits pt eta phi tip zip charge chi2",
        " ".join(f"var_{name}" for name in PULLED),
    ),
    "vertices": ("z z_error n_tracks", ""),
    "particles": ("charge px py pz vx vy vz is_primary", "collision id"),
    "truth_links": ("n_particles particles", "is_unknown"),
    "particle_hits": ("n_hits n_layers", ""),
    "collisions": ("z", ""),
}


@dataclass
class Rows:
    """A product's rows in some events. `columns` has the `event` of each, and no list."""

    offsets: Array
    columns: Columns
    item_offsets: Array = field(default_factory=lambda: np.zeros(1, np.int64))
    items: Array = field(default_factory=lambda: np.zeros(0, np.int64))

    def __getitem__(self, name: str) -> Array:
        return self.columns[name]

    @property
    def size(self) -> int:
        return int(self.offsets[-1])


@dataclass
class Events:
    """Products by schema. Indices into the truth count from the first of these events."""

    is_done: Array
    products: dict[str, Rows]
    knows_hard_collision: bool = True


def _choose(
    file: EventFile, schema: str, *labels: str, n_rows: int | None = None
) -> StoredProduct | None:
    """The first of `labels` that has this schema and size, or else the only product that has."""
    fitting = {
        label: product
        for label, product in file.products.items()
        if product.schema == schema
        and n_rows in (None, product.n_rows)
        and set(COLUMNS[schema][0].split()) <= set(product.columns)
    }
    named = [fitting[label] for label in labels if label in fitting]
    return named[0] if named else next(iter(fitting.values())) if len(fitting) == 1 else None


def _find_links(file: EventFile, hits: str) -> StoredProduct | None:
    """The truth of the hits. That of digis has the same schema, so go by size, or else by label."""
    usual = (f"{hits}.truth", "hit_truth")
    kept = file.products.get(hits)
    links = _choose(file, "truth_links", *usual, n_rows=kept.n_rows if kept else None)
    return links if links and (kept or links.label in usual) else None


def find_products(file: EventFile) -> dict[str, StoredProduct]:
    """The products to plot, by schema."""
    tracks = _choose(file, "tracks", "tracks")
    links = _find_links(file, tracks.columns["hits"].refers_to if tracks else "hits")
    label = links.columns["particles"].refers_to if links else "particles"
    particles = _choose(file, "particles", label)
    if links and not (particles and particles.label == label):
        links = None
    found = {
        "tracks": tracks,
        "vertices": _choose(file, "vertices", "vertices"),
        "particles": particles,
        "truth_links": links,
        "collisions": _choose(file, "collisions", f"{label}.collisions"),
    }
    if particles:
        usual = ("hits.seen", "hit_truth.seen")
        found["particle_hits"] = _choose(file, "particle_hits", *usual, n_rows=particles.n_rows)
    return {schema: product for schema, product in found.items() if product}


def _read(product: StoredProduct, first: int, end: int) -> Rows:
    names = [name for name in " ".join(COLUMNS[product.schema]).split() if name in product.columns]
    product.check_units(names)
    table = product.read(first, end, names)
    rows = Rows(table.offsets, {"event": row_of_items(np.diff(table.offsets))})
    for name in names:
        if table.item_offsets is not None and product.columns[name].counted_by:
            rows.item_offsets, rows.items = table.item_offsets, table[name]
        else:
            rows.columns[name] = table[name]
    return rows


def _resolve(place: str, indices: Array, event: Array, target: Rows) -> Array:
    """Turns indices that count within their event into indices that count from the first event."""
    rows: Array = indices.astype(np.int64)
    if np.any((rows < 0) | (rows >= np.diff(target.offsets)[event])):
        raise Error(f"{place}: an index points beyond its event")
    return rows + target.offsets[event]


def _infer_collisions(particles: Rows, n_events: int) -> Rows | None:
    """TrackML and ACTS list no collisions. Each is put at its primaries' median z."""
    if "id" not in particles.columns:
        return None
    number = (particles["id"].astype(np.uint64) >> COLLISION_SHIFT).astype(np.int64)
    rows = np.flatnonzero((number > 0) & (particles["is_primary"] != 0))
    if rows.size == 0:
        return None
    rows = rows[np.lexsort((particles["vz"][rows], number[rows], particles["event"][rows]))]
    keys = particles["event"][rows] * (number.max() + 1) + number[rows]
    _, first, counts = np.unique(keys, return_index=True, return_counts=True)
    particles.columns["collision"] = np.full(particles.size, NOBODY)
    particles["collision"][rows] = row_of_items(counts)
    middle = rows[first + counts // 2]
    event = particles["event"][middle]
    offsets = np.searchsorted(event, np.arange(n_events + 1))
    return Rows(offsets, {"event": event, "z": particles["vz"][middle]})


def _link(file: EventFile, products: dict[str, StoredProduct], events: Events) -> None:
    read = events.products

    def place(schema: str) -> str:
        return f"{file.path} is damaged, at {products[schema].label}"

    for schema, target in (("tracks", "truth_links"), ("truth_links", "particles")):
        if schema in read and target in read:
            rows = read[schema]
            event = rows["event"][row_of_items(np.diff(rows.item_offsets))]
            rows.items = _resolve(place(schema), rows.items, event, read[target])
    if "particles" not in read:
        return
    particles = read["particles"]
    if "particle_hits" in read and np.any(read["particle_hits"].offsets != particles.offsets):
        raise Error(f"{place('particle_hits')}: its rows are not those of the particles")
    parents = particles.columns.pop("collision", None)
    if "collisions" in read and parents is not None:
        particles.columns["collision"] = _resolve(
            place("particles"), parents, particles["event"], read["collisions"]
        )
    elif "collisions" not in read and (found := _infer_collisions(particles, events.is_done.size)):
        read["collisions"], events.knows_hard_collision = found, False


def read_events(file: EventFile, products: dict[str, StoredProduct]) -> Iterator[Events]:
    """Each step holds about ROWS_AT_ONCE rows, or one event."""
    sizes = {product.label: 1 for product in products.values()}
    for first, end in file.ranges(sizes, ROWS_AT_ONCE):
        events = Events(
            file.events(first, end)["status"] == 0,
            {schema: _read(product, first, end) for schema, product in products.items()},
        )
        _link(file, products, events)
        yield events
