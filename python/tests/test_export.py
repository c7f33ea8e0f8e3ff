import awkward as ak
import h5py
import numpy as np
import pyarrow.parquet as pq
import pytest
import uproot
from sagitta import Error, UsageError, _event_file, export
from sagitta.export import _common, _root

TYPES = ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8"]
DEMO_NAMES = {
    "hits": ("Hit", None),
    "tracks": ("Track", "TrackHit"),
    "vertices": ("Vertex", "VertexTrack"),
    "calo_hits": ("CaloHit", None),
    "pf_clusters": ("PfCluster", "PfClusterCell"),
    "particles": ("Particle", None),
    "particles.collisions": ("ParticlesCollision", None),
    "hit_truth": ("HitTruth", "HitTruthParticle"),
    "hit_truth.seen": ("HitTruthSeen", None),
    "validation": ("Validation", None),
    "validation.owners": ("ValidationOwner", None),
}
OWN_NAMES = {
    "my-jet": ("MyJet", "MyJetPart"),
    "my_jets": ("MyJet2", None),
    "status": ("Status", None),
}


def extremes(kind, count):
    limits = np.finfo(kind) if kind[0] == "f" else np.iinfo(kind)
    return np.resize(np.array([limits.min, limits.max, 1], kind), count)


def write_own_file(path, rows):
    """A user's products: every type, a list, labels that clash, and a product without columns."""
    offsets = np.cumsum([0, *rows], dtype=np.uint64)
    n_rows = int(offsets[-1])
    with h5py.File(path, "w") as file:
        file.attrs.update(format_version=1, program_version="0.1.0", chain="# µ")
        file["events/id"] = np.arange(len(rows), dtype=np.uint64) + 7
        file["events/source_id"] = extremes("u8", len(rows))
        file["events/status"] = status = (np.array(rows) == 0).astype(np.uint8)
        reasons = [f"event {e + 7}: é{'!' * 300}" for e in np.flatnonzero(status)]
        file["events/skip_reason"] = np.array(reasons, h5py.string_dtype())
        for label in OWN_NAMES:
            file[f"{label}/offsets"] = offsets
        for kind in TYPES:
            file[f"my_jets/{kind}"] = extremes(kind, n_rows)
        file["my-jet/n"] = counts = np.arange(n_rows, dtype=np.uint32) % 3
        file["my-jet/parts"] = np.arange(counts.sum(), dtype=np.float64)
        file["my-jet/parts"].attrs.update(counted_by="n", unit="µm", description="d" * 300)
    return path


def convert(source, output):
    assert export.main([str(source), "--output", str(output)]) == 0
    return output


def assert_same(nested, stored):
    flat = ak.to_numpy(ak.ravel(nested), allow_missing=False)
    assert flat.dtype == stored.dtype
    assert flat.tobytes() == stored[:].tobytes()


def stored_columns(group):
    return {name: data for name, data in group.items() if name != "offsets"}


def check_collection(branches, group, name, list_name):
    rows = np.diff(group["offsets"][:]).tolist()
    assert branches[f"n{name}"].tolist() == rows
    for column, data in stored_columns(group).items():
        if "counted_by" not in data.attrs:
            widened = data[:].astype("i2") if data.dtype == "i1" else data
            assert_same(branches[f"{name}_{column}"], widened)
            assert ak.num(branches[f"{name}_{column}"]).tolist() == rows
            continue
        counts = branches[f"{name}_{data.attrs['counted_by']}"].tolist()
        owners = [[row for row, n in enumerate(event) for _ in range(n)] for event in counts]
        assert_same(branches[f"{list_name}_{column}"], data)
        assert ak.num(branches[f"{list_name}_{column}"]).tolist() == [*map(len, owners)]
        assert branches[f"{list_name}_{name[0].lower()}{name[1:]}Idx"].tolist() == owners


def check_root(source, output, names):
    with h5py.File(source) as file, uproot.open(convert(source, output)) as root:
        assert root["Events"].classname == "TTree"
        assert set(file) - {"events", "conditions"} == set(names)
        events = root["Events"].arrays()
        for branch, column in (("event", "id"), ("source_id", "source_id"), ("status", "status")):
            assert_same(events[branch], file["events"][column])
        for label, (name, list_name) in names.items():
            check_collection(events, file[label], name, list_name)
        skipped = root["Skipped"].arrays()
        assert skipped.event.tolist() == events.event[events.status != 0].tolist()
        assert skipped.reason.tolist() == list(file["events/skip_reason"].asstr())
        assert root["chain"] == file.attrs["chain"]


def check_parquet(source, output, names):
    events = ak.from_arrow(pq.read_table(convert(source, output)))
    with h5py.File(source) as file:
        for field, column in (("event", "id"), ("source_id", "source_id"), ("status", "status")):
            assert_same(events[field], file["events"][column])
        reasons = iter(file["events/skip_reason"].asstr())
        assert events.skip_reason.tolist() == [next(reasons) if s else None for s in events.status]
        for label in names:
            rows = np.diff(file[label]["offsets"][:]).tolist()
            if label == "status":
                assert events.status2.tolist() == rows
                continue
            assert ak.num(events[label]).tolist() == rows
            for column, data in stored_columns(file[label]).items():
                assert_same(events[label][column], data)
                if "counted_by" in data.attrs:
                    counts = events[label][data.attrs["counted_by"]]
                    assert ak.num(events[label][column], axis=2).tolist() == counts.tolist()
        assert pq.read_schema(output).metadata[b"chain"].decode() == file.attrs["chain"]


FORMATS = pytest.mark.parametrize(
    ("name", "check"), [("a.root", check_root), ("a.parquet", check_parquet)]
)


@FORMATS
def test_every_value_of_the_demo_comes_back(demo_file, tmp_path, monkeypatch, name, check):
    monkeypatch.setattr(_common, "BYTES_AT_ONCE", 600_000)
    check(demo_file, tmp_path / name, DEMO_NAMES)


@FORMATS
@pytest.mark.parametrize("rows", [[], [0, 0], [0, 3, 1, 0, 0, 40, 2, 2, 2, 5, 1, 0]])
def test_own_products_and_empty_events(tmp_path, monkeypatch, name, check, rows):
    monkeypatch.setattr(_common, "BYTES_AT_ONCE", 250)
    monkeypatch.setattr(_event_file, "_EVENTS_AT_ONCE", 5)
    check(write_own_file(tmp_path / "own.h5", rows), tmp_path / name, OWN_NAMES)


def test_ranges_are_bounded_by_bytes(tmp_path, monkeypatch):
    monkeypatch.setattr(_common, "BYTES_AT_ONCE", 250)  # a row has about 54
    source = write_own_file(tmp_path / "own.h5", [1, 3, 1, 40, 2, 2, 2])
    groups = pq.read_metadata(convert(source, tmp_path / "a.parquet")).to_dict()["row_groups"]
    assert [group["num_rows"] for group in groups] == [2, 1, 1, 2, 1]


def test_root_has_titles_and_conditions(demo_file, tmp_path):
    with (
        h5py.File(demo_file) as file,
        uproot.open(convert(demo_file, tmp_path / "a:b.root").open("rb")) as root,
    ):
        events = root["Events"]
        assert events["Track_pt"].title == f"{file['tracks/pt'].attrs['description']} [GeV]"
        assert events["TrackHit_hits"].title.endswith("(index into Hit)")
        assert events["Track_pt"].count_branch.name == "nTrack"
        conditions = root["Conditions"].arrays()
        check_collection(conditions, file["conditions/geometry"], "Geometry", None)
        check_collection(conditions, file["conditions/calo_cells"], "CaloCell", "CaloCellNeighbour")


def test_parquet_has_units_and_names_what_it_leaves_out(demo_file, tmp_path, capsys):
    row = pq.read_schema(convert(demo_file, tmp_path / "a.parquet")).field("tracks").type.value_type
    assert row.field("pt").metadata[b"unit"] == b"GeV"
    assert row.field("hits").metadata[b"refers_to"] == b"hits"
    assert "conditions (beam_spot, " in capsys.readouterr().err


def replaced(name, values):
    def damage(file):
        file[name][...] = values

    return damage


@pytest.mark.parametrize(
    ("damage", "kind", "message"),
    [
        (lambda file: file.attrs.modify("format_version", 99), Error, "format version 99"),
        (lambda file: file.attrs.pop("format_version"), UsageError, "not an event file"),
        (lambda file: file.pop("events/status"), Error, "damaged"),
        (lambda file: file.pop("my-jet/n"), Error, "at my-jet: .* count column n"),
        (replaced("my_jets/offsets", [0, 9, 5]), Error, "my_jets/offsets: the offsets fall"),
        (replaced("my_jets/offsets", [0, 2, 6]), Error, "has 5 entries, not 6"),
        (replaced("my-jet/n", 0), Error, "counts do not add up"),
        (replaced("events/status", 1), Error, "has no skip_reason"),
    ],
)
def test_a_bad_file_is_refused_and_leaves_nothing(tmp_path, damage, kind, message):
    source = write_own_file(tmp_path / "own.h5", [2, 3])
    with h5py.File(source, "r+") as file:
        damage(file)
    for name in ("a.root", "a.parquet"):
        with pytest.raises(Error, match=message) as caught:
            convert(source, tmp_path / name)
        assert caught.type is kind
    assert list(tmp_path.iterdir()) == [source]


def test_a_flipped_bit_or_a_cut_is_noticed(demo_file, tmp_path):
    with h5py.File(demo_file) as file:
        place = file["tracks/pt"].id.get_chunk_info(0).byte_offset
    data = bytearray(demo_file.read_bytes())
    data[place] ^= 1
    for content, message in ((data, "damaged, at tracks/pt"), (data[:place], "is damaged")):
        (tmp_path / "bad.h5").write_bytes(content)
        with pytest.raises(Error, match=message):
            convert(tmp_path / "bad.h5", tmp_path / "a.parquet")


def test_bad_usage(demo_file, tmp_path):
    (tmp_path / "text.h5").write_text("hello")
    for source, output, message in (
        (tmp_path / "none.h5", "a.root", "does not exist"),
        (tmp_path / "text.h5", "a.root", "not HDF5"),
        (tmp_path, "a.root", "not a regular file"),
        (demo_file, "a.csv", "must end in .root or .parquet"),
    ):
        with pytest.raises(UsageError, match=message):
            convert(source, tmp_path / output)


def test_the_command_needs_no_library_and_replaces_only_by_force(
    sagitta_python, tmp_path, monkeypatch
):
    monkeypatch.setenv("SAGITTA_LIBRARY", str(tmp_path / "none"))
    output = tmp_path / "a.parquet"
    output.write_text("precious")
    command = ["export", write_own_file(tmp_path / "own.h5", [2]), "--output", output]
    refusal = sagitta_python(*command, status=2).stderr
    assert refusal == f"sagitta: {output} already exists; --force replaces it\n"
    assert output.read_text() == "precious"
    sagitta_python(*command, "--force")
    assert pq.read_metadata(output).num_rows == 1


def test_the_s_of_a_particle_is_no_plural():
    names = {"k0s": "K0s", "good_k0s": "GoodK0s", "ks": "Ks", "ds": "Ds", "psi2s": "Psi2s"}
    names |= {"v0s": "V0", "pi0s": "Pi0", "tracks": "Track", "seeds": "Seed", "lambdas": "Lambda"}
    assert {label: _root._camel_singular(label) for label in names} == names


def test_jets_and_a_product_of_the_user(jets_file, tmp_path):
    for name in ("out.root", "out.parquet"):
        assert export.main([str(jets_file), "--output", str(tmp_path / name)]) == 0
    table = ak.from_parquet(tmp_path / "out.parquet")
    with h5py.File(jets_file) as file, uproot.open(tmp_path / "out.root") as root:
        for branch, label, column in (("Jet_pt", "jets", "pt"), ("Tag_weight", "tags", "weight")):
            expected = file[label][column][:].tolist()
            assert ak.flatten(root["Events"][branch].array()).tolist() == expected != []
            assert ak.flatten(table[label][column]).tolist() == expected
