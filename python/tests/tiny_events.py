"""Writes event files by hand, with answers that can be counted on paper."""

import h5py
import numpy as np

SCHEMAS = {
    "hits.truth": "truth_links",
    "hits.seen": "particle_hits",
    "particles.collisions": "collisions",
}
# Of each product with a list: the list, its count, and the product that it points into.
LISTS = {
    "tracks": ("hits", "n_hits", "hits"),
    "hits.truth": ("particles", "n_particles", "particles"),
}
DEFAULTS = {
    "tracks": {"hits": [], "pt": 2.0, "eta": 0.0, "phi": 0.0, "tip": 0.0, "zip": 0.0, "charge": 1}
    | {"chi2": 1.0, "var_tip": 1e-4},
    "particles": {"px": 2.0, "py": 0.0, "pz": 0.0, "vx": 0.0, "vy": 0.0, "vz": 0.0}
    | {"charge": 1, "is_primary": 1, "collision": 0},
    "hits.truth": {"particles": [], "is_unknown": 0},
    "hits.seen": {"n_hits": 4, "n_layers": 4},
    "vertices": {"z": 0.0, "z_error": 0.01, "n_tracks": 2},
    "particles.collisions": {"z": 0.0},
}


def write_product(file, label, events):
    group = file.create_group(label)
    group.attrs.update(schema=SCHEMAS.get(label, label), kind="per_event")
    group["offsets"] = np.cumsum([0, *map(len, events)]).astype(np.uint64)
    rows = [DEFAULTS[label] | row for event in events for row in event]
    for name, default in (rows[0] if rows else DEFAULTS[label]).items():
        values = [row[name] for row in rows]
        if isinstance(default, list):
            _, count, target = LISTS[label]
            group[count] = np.array([len(items) for items in values], np.uint32)
            group[name] = np.array([item for items in values for item in items], np.uint32)
            group[name].attrs.update(counted_by=count, refers_to=target)
        else:
            is_real = isinstance(DEFAULTS[label].get(name), float)
            group[name] = np.array(values, np.float32 if is_real else np.int64)


def write_events(path, events, labels=None, skip_reason="too large", chain=""):
    """An event maps labels to rows, and a row gives what differs from DEFAULTS. None is skipped."""
    with h5py.File(path, "w") as file:
        file.attrs.update(format_version=1, program_version="0", chain=chain)
        file["events/id"] = file["events/source_id"] = np.arange(len(events), dtype=np.uint64)
        file["events/status"] = np.array([event is None for event in events], np.uint8)
        file["events/skip_reason"] = np.array(
            [skip_reason] * events.count(None), h5py.string_dtype()
        )
        for label in labels or events[0]:
            write_product(file, label, [(event or {}).get(label, []) for event in events])
    return path


def clean_event(particles, tracks):
    """Particle k leaves hits 4k to 4k + 3, and track k has them."""
    return {
        "particles": particles,
        "hits.seen": [{} for _ in particles],
        "hits.truth": [{"particles": [hit // 4]} for hit in range(4 * len(particles))],
        "tracks": [{"hits": [*range(4 * k, 4 * k + 4)]} | row for k, row in enumerate(tracks)],
    }
