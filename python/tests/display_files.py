"""Small event files for the display's tests, with every value known."""

import h5py
import numpy as np

HOSTILE = (
    "</script><script>window.ran=1</script><!--<script>\"'`&amp;$data ${x}\\\u2028"
    "<img src=x onerror='window.ran=1'><b>"
)
HOSTILE_NAME = HOSTILE.replace("/", "")  # for files and labels, which cannot hold a slash
BIG_ID = 2**63 - 1
BEAM = np.array([1, -2, 30], np.float32)


def add_product(parent, label, schema, offsets, columns, *, lists=(), links=None, text=""):
    """`lists` is the count column followed by the columns that it counts."""
    group = parent.create_group(label)
    group.attrs.update(schema=schema, kind="per_event", description=text)
    group["offsets"] = np.array(offsets, np.uint64)
    for position, (name, values) in enumerate(columns.items()):
        group[name] = values if isinstance(values, np.ndarray) else np.array(values, np.float32)
        unit = "cm" if text and name in ("x", "y", "z") else text  # any other is refused
        group[name].attrs.update(position=position, unit=unit, description=text)
        if name in lists[1:]:
            group[name].attrs["counted_by"] = lists[0]
        if name in (links or {}):
            group[name].attrs["refers_to"] = links[name]


def new_file(path, ids, status=None, reasons=(), text=""):
    file = h5py.File(path, "w")
    file.attrs.update(format_version=1, program_version=text, chain=text)
    file["events/id"] = file["events/source_id"] = np.array(ids, np.uint64)
    file["events/status"] = np.array(status or [0] * len(ids), np.uint8)
    file["events"].create_dataset("skip_reason", data=list(reasons), dtype=h5py.string_dtype())
    file.create_group("conditions")
    return file


def write_hostile(folder):
    """Markup in every text, and ids that a double cannot hold. The second event is skipped."""
    path = folder / f"{HOSTILE_NAME}.h5"
    with new_file(path, [2**64 - 2, 2**64 - 1], [0, 2], [HOSTILE], HOSTILE) as file:
        hits = {"x": [5], "y": [0], "z": [5], "id": np.array([BIG_ID]), HOSTILE_NAME: [7]}
        add_product(file, HOSTILE_NAME, "hits", [0, 1, 1], hits, text=HOSTILE)
        add_product(file, "__proto__", "hits", [0, 1, 1], {**hits, "__proto__": [1]})
        add_product(file, f"other{HOSTILE_NAME}", HOSTILE, [0, 1, 1], {"a": [1]})
    return path


def helix_point(track, tesla, s):
    """From the circle's centre, which is not how the page computes it."""
    pt, eta, phi, tip, zip_, charge = track
    radius = charge * pt / (0.00299792458 * tesla)  # positive if clockwise
    centre = (tip + radius) * np.array([np.sin(phi), -np.cos(phi)])
    heading = phi - s / radius
    return (
        *(centre - radius * np.array([np.sin(heading), -np.cos(heading)])),
        zip_ + s * np.sinh(eta),
    )


def sloping_field(x, y, z):
    """In the detector's frame. It is linear, so that a grid of its corners holds it exactly."""
    return np.array([0.2 + 0.002 * x, -0.3 + 0.002 * y, 2 - 0.004 * z])


def flown_points(track, step=0.02):
    """After 9, 18, 28 and 38 cm of flight in the sloping field, by small steps."""
    pt, eta, phi, _, _, charge = track
    point = np.array(helix_point(track, 2, 0))
    heading = np.array([np.cos(phi), np.sin(phi), np.sinh(eta)]) / np.cosh(eta)
    kick = step * 0.00299792458 * charge / (pt * np.cosh(eta))
    path = [point]
    for _ in range(round(38 / step)):
        field = sloping_field(*(path[-1] + heading * step / 2 + BEAM))
        midway = heading + np.cross(heading, field) * kick / 2
        path.append(path[-1] + midway * step)
        heading = heading + np.cross(midway, field) * kick
    return [path[round(length / step)] for length in (9, 18, 28, 38)]


def add_sloping_map(conditions):
    ends = (-100, 100)
    tesla = np.ravel([sloping_field(x, y, z) for z in ends for y in ends for x in ends])
    grid = {"n_values": np.array([24], np.uint32), "tesla": tesla.astype(np.float32)}
    for axis in "xyz":
        grid |= {f"n_{axis}": np.array([2], np.uint32), axis: [-100], f"step_{axis}": [200]}
    add_product(conditions, "map", "field_map", [0, 1], grid, lists=("n_values", "tesla"))


def write_helices(path, tesla, mapped=False):
    """One event of exact hits, under a user's labels, with the beam far off centre."""
    tracks = [
        (0.3, 0.5, 0.4, 0.8, -3, 1),
        (0.3, -1.0, 2.5, 0.8, 2, -1),
        (2.0, 0.1, -1.5, -0.5, 0, 1),
        (1e6, 1.2, -3.0, 0.1, 5, -1),
        (0.05, 0.2, 1.0, -0.2, 1, 1),  # turns by 260 degrees in 2 T
    ]
    points = np.array([helix_point(t, tesla, s) for t in tracks for s in (9, 18, 28, 38)])
    if mapped:
        points = np.concatenate([flown_points(track) for track in tracks])
    columns = dict(zip(("pt", "eta", "phi", "tip", "zip", "charge"), zip(*tracks)))
    columns |= {"n_hits": np.full(5, 4, np.uint32), "hits": np.arange(20, dtype=np.uint32)}
    module = {name: [0] for name in ("z", "u_x", "u_z", "v_x", "v_y")}
    module |= {"x": [41], "y": [-2], "u_y": [1], "v_z": [1], "half_u": [1], "half_v": [60]}
    with new_file(path, [0]) as file:
        add_product(file, "points", "hits", [0, 20], dict(zip("xyz", points.T.astype(np.float32))))
        add_product(
            file,
            "mine",
            "tracks",
            [0, 5],
            columns,
            lists=("n_hits", "hits"),
            links={"hits": "points"},
        )
        conditions = file["conditions"]
        add_product(conditions, "magnet", "field", [0, 1], {"tesla": [tesla]})
        add_product(conditions, "beam", "beam_spot", [0, 1], dict(zip("xyz", BEAM[:, None])))
        if mapped:
            add_sloping_map(conditions)
        add_product(conditions, "modules", "geometry", [0, 1], {**module, "in_barrel": [1]})
    return path


def write_telescope(path):
    """A track that starts along z in a field along y, and crosses a wedge of fanning strips."""
    radius = 1 / 0.00299792458
    z = np.array([0, 10, 20, 30], np.float32)
    x = np.sqrt(radius**2 - z**2) - radius
    hits = {"x": x, "y": [0, 0, 0, 0], "z": z, "module": np.array([0, 0, 1, 0], np.uint32)}
    hits |= {"local_x": [3] * 4, "local_y": [0] * 4, "var_x": [3] * 4, "var_y": [16 / 3] * 4}
    track = {name: [0] for name in ("phi", "tip")} | {"pt": [1e-6], "eta": [14.5], "zip": [1e5]}
    track |= {"charge": [1], "n_hits": np.array([4], np.uint32), "hits": np.arange(4, dtype="u4")}
    state = {name: [0] for name in ("x", "y", "z", "dx", "dy")} | {"dz": [1], "qop": [1]}
    modules = {name: [0, 0] for name in ("in_barrel", "x", "y", "u_y", "u_z", "v_x", "v_z")}
    modules |= {"z": [0, 30], "u_x": [1, 1], "v_y": [1, 1], "half_u": [9, 9], "half_v": [9, 9]}
    sensors = {"half_u_low": [9, 9], "half_u_high": [9, 9], "is_strip": [0, 1], "axis": [0, 2]}
    sensors |= {"focus_u": [0, 0], "focus_v": [0, -4]}
    with new_file(path, [0]) as file:
        add_product(file, "hits", "hits", [0, 4], hits)
        listed = {"lists": ("n_hits", "hits"), "links": {"hits": "hits"}}
        add_product(file, "tracks", "tracks", [0, 1], track, **listed)
        add_product(file, "tracks.states", "track_states", [0, 1], state)
        file["tracks.states"].attrs["rows_of"] = "tracks"
        add_product(file["conditions"], "geometry", "geometry", [0, 2], modules)
        add_product(file["conditions"], "sensors", "sensors", [0, 2], sensors)
        add_sloping_map(file["conditions"])
        file["conditions/map/tesla"][:] = [0, 1, 0] * 8
    return path
