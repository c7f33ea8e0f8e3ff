"""Runs examples/python, and the Python of doc/python.md."""

import csv
import gzip
import re
import runpy
import shutil
from pathlib import Path

import h5py
import numpy as np
import pyhepmc
import pytest
from sagitta import Job, export

TOP = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def on_the_cpu(monkeypatch):
    """A build with the GPU emulator would otherwise take minutes."""
    monkeypatch.setitem(Job.__init__.__kwdefaults__, "device", "cpu")


def run_example(name, monkeypatch, *arguments):
    monkeypatch.setattr("sys.argv", [name, *map(str, arguments)])
    runpy.run_path(str(TOP / "examples/python" / name), run_name="__main__")


def test_the_graph_of_a_trackml_event(samples, tmp_path, monkeypatch):
    folder = samples / "trackml-small"
    run_example("trackml_graph.py", monkeypatch, folder, tmp_path)
    with gzip.open(folder / "event000000001-truth.csv.gz", "rt") as table:
        particle = {int(row["hit_id"]): int(row["particle_id"]) for row in csv.DictReader(table)}
    with np.load(tmp_path / "event1.npz") as graph:
        ends = graph["hit_id"][graph["edge_index"]].T.tolist()
        assert graph["y"].tolist() == [particle[a] == particle[b] != 0 for a, b in ends]
        assert graph["y"].sum() > 100
        inner, outer = graph["x"][graph["edge_index"], 0]
        assert np.all(outer > inner)


def collision(number, units, gev, cm):
    """At z = 2 cm: two muons, a neutrino, and a K-short that decays 1 cm away."""

    def particle(pdg, status, mass, *momentum):
        energy = np.linalg.norm([mass, *momentum])
        return pyhepmc.GenParticle(np.multiply([*momentum, energy], gev), pdg, status)

    def add_vertex(position, incoming, outgoing):
        vertex = pyhepmc.GenVertex(np.multiply([*position, 0], cm))
        for one in incoming:
            vertex.add_particle_in(one)
        for one in outgoing:
            vertex.add_particle_out(one)
        event.add_vertex(vertex)

    event = pyhepmc.GenEvent(*units)
    event.event_number = number
    kaon = particle(310, 2, 0.498, 2, 0, 0)
    leptons = [(13, 1, 0.106, 3, 4, 1), (-13, 1, 0.106, -1.2, 1.6, -1), (12, 1, 0, 0, -9, 0)]
    beams = [particle(2212, 4, 0.938, 0, 0, pz) for pz in (7000, -7000)]
    add_vertex((0, 0, 2), beams, [*(particle(*lepton) for lepton in leptons), kaon])
    add_vertex((1, 0, 2), [kaon], [particle(q * 211, 1, 0.14, 1, q * 0.2, 0) for q in (1, -1)])
    return event


def test_a_hepmc_file_in_any_units(tmp_path, monkeypatch, capsys):
    units = pyhepmc.Units
    with pyhepmc.open(tmp_path / "events.hepmc3", "w") as file:
        file.write(collision(11, (units.GEV, units.MM), 1, 10))
        file.write(collision(12, (units.MEV, units.CM), 1000, 1))
    run_example("simulate_hepmc.py", monkeypatch, tmp_path / "events.hepmc3", tmp_path / "out.h5")
    assert "found 4 of 4" in capsys.readouterr().out
    with h5py.File(tmp_path / "out.h5") as file:
        particles, tracks = file["particles"], file["tracks"]
        assert file["events/source_id"][:].tolist() == [11, 12]
        assert particles["charge"][:].tolist() == [-1, 1, 0, 1, -1] * 2
        assert particles["is_primary"][:].tolist() == [1, 1, 1, 0, 0] * 2
        assert particles["vx"][:].tolist() == [0, 0, 0, 1, 1] * 2
        muons = tracks["pt"][:] > 1.5
        signed_pt = np.sort(tracks["charge"][muons] * tracks["pt"][muons])
        assert signed_pt == pytest.approx([-5, -5, 2, 2], rel=0.15)
        assert tracks["zip"][muons] == pytest.approx(2, abs=0.03)


def test_the_network_tells_fakes_from_real_tracks(tmp_path, monkeypatch):
    for name in ("track_network.py", "track_network.cfg"):
        shutil.copy(TOP / "examples/python" / name, tmp_path)
    run_example(tmp_path / "track_network.py", monkeypatch, "--events", 4, "--device", "cpu")
    batch = next(Job(tmp_path / "track_network.cfg", events=3, batch=3))
    scores, is_real = batch["network"]["score"], batch["validation.owners"]["particle"] >= 0
    assert np.mean(scores[is_real][:, None] > scores[~is_real]) > 0.75


def test_the_manual_of_producers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    page = (TOP / "doc/python-producers.md").read_text()
    for code in re.findall(r"^```python[^\n]*\n(.*?)^```", page, re.DOTALL | re.MULTILINE):
        exec(code, names)  # noqa: S102
    tracks, momenta = names["batch"].values()
    assert momenta["p"] == pytest.approx(tracks["pt"] * np.cosh(tracks["eta"]))


def test_the_manual(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    page = (TOP / "doc/python.md").read_text()
    for language, code in re.findall(r"^```(\w+)[^\n]*\n(.*?)^```", page, re.DOTALL | re.MULTILINE):
        if language == "python":
            exec(code, names)  # noqa: S102
        for arguments in re.findall("^sagitta export (.*)", code, re.MULTILINE):
            assert export.main(arguments.split()) == 0
    assert names["muons"]["pt"] == pytest.approx([5], rel=0.15)
    assert names["hits_of_tracks"].tolist() == names["events"].tracks.hits.tolist()
    assert names["from_hits"].tolist() == names["events"].tracks.pt.tolist()
