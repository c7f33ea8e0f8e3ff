"""Jets and missing momentum of CMS's particle-flow candidates, against FastJet's and CMS's own."""

import csv
import gzip

import numpy as np
import pytest
import sagitta


def events_of(path):
    events = {}
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt") as file:
        for row in csv.DictReader(file):
            events.setdefault(row["event"], []).append(row)
    return events


def run(samples, tmp_path, module):
    events = events_of(samples / "cms-jets/candidates.csv.gz")
    columns = "pt", "eta", "phi", "mass"
    feed = [
        {"candidates": {name: [float(row[name]) for row in rows] for name in columns}}
        for rows in events.values()
    ]
    chain = tmp_path / "chain.cfg"
    chain.write_text(f'modules = {{ out = {{ particles = "candidates"; {module} }}; }};')
    job = sagitta.Job(chain, feed=feed, keep=["out"])
    found = [event for batch in job for event in batch["out"].to_awkward().tolist()]
    return dict(zip(events, found, strict=True))


@pytest.mark.parametrize(("radius", "name"), [(0.4, "jets-04"), (0.8, "jets-08")])
def test_jets_are_fastjets(samples, tmp_path, radius, name):
    found = run(samples, tmp_path, f'plugin = "jets"; radius = {radius};')
    for event, rows in events_of(samples / f"cms-jets/{name}.csv.gz").items():
        expected = [sorted(map(int, row["constituents"].split())) for row in rows]
        assert [jet["constituents"] for jet in found[event]] == expected
        for column in "pt", "eta", "mass":
            values = [jet[column] for jet in found[event]]
            assert values == pytest.approx([float(row[column]) for row in rows], 1e-4, 1e-3)


def test_missing_momentum_is_cmss(samples, tmp_path):
    found = run(samples, tmp_path, 'plugin = "sums";')
    for event, (row,) in events_of(samples / "cms-jets/met.csv").items():
        (sums,) = found[event]
        theirs = float(row["pt"]) * np.exp(1j * float(row["phi"]))
        assert abs(sums["met"] * np.exp(1j * sums["met_phi"]) - theirs) < 0.4
        assert sums["sum_pt"] == pytest.approx(float(row["sum_et"]), 0.002)
