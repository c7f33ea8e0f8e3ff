"""Plots of other detectors: the manual's layout study, and the samples of TrackML and ACTS."""

import gzip
import os
import re
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
from sagitta.plot._contents import SECTIONS
from sagitta.plot._matching import Cuts
from sagitta.plot._measure import measure

MANUAL = Path(__file__).parents[2] / "doc" / "other-detectors.md"


def write_barrels(folder):
    """Six barrels in an ACTS table, numbered like the pixels of the Open Data Detector."""
    names = ["geometry_id,volume_id,boundary_id,layer_id,module_id,cx,cy,cz"]
    names += [f"rot_{axis}{local}" for axis in "xyz" for local in "uvw"]
    rows = [",".join([*names, "bounds_type", *(f"bound_param{k}" for k in range(4))])]
    for layer, r in enumerate([32, 70, 115, 170, 260, 360], 1):
        half_u, half_v = 1.1 * r * np.pi / 24, 30
        for phi in np.arange(24) * np.pi / 12:
            s, c = np.sin(phi + 0.06), np.cos(phi + 0.06)
            for z in np.arange(-15, 16, 2) * half_v:
                ids = [len(rows), 13, 0, 2 * layer, len(rows)]
                place = [*ids, r * np.cos(phi), r * np.sin(phi), z]
                frame = [-s, 0, c, c, 0, s, 0, 1, 0, 6, -half_u, -half_v, half_u, half_v]
                rows.append(",".join(f"{number:.7g}" for number in place + frame))
    folder.mkdir()
    (folder / "detectors.csv.gz").write_bytes(gzip.compress("\n".join(rows).encode()))


def test_the_layout_study_of_the_manual(program, tmp_path):
    if "SAGITTA_TEST_DATA" in os.environ:
        (tmp_path / "odd").symlink_to(Path(os.environ["SAGITTA_TEST_DATA"], "acts-odd").absolute())
    else:
        write_barrels(tmp_path / "odd")
    section = MANUAL.read_text(encoding="utf-8").split("## Comparing layouts")[1]
    commands = section.split("```")[1].split("\n", 1)[1]
    # An emulated GPU would take minutes.
    on_cpu = 'sagitta() { command sagitta "$@" $([ "$1" != run ] || echo --device=cpu); }\n'
    path = os.pathsep.join(
        [str(program.parent), str(Path(sys.executable).parent), os.environ["PATH"]]
    )
    done = subprocess.run(
        ["bash", "-ec", on_cpu + commands],
        cwd=tmp_path,
        env=os.environ | {"PATH": path},
        capture_output=True,
        encoding="utf-8",
        check=False,
    )
    assert done.returncode == 0 and "Warning" not in done.stderr, done.stderr

    def figures(name):
        cells = re.search(f"^{name} +(.*)", done.stdout, re.MULTILINE)[1]
        return [float(cell.split()[0]) for cell in re.split("   +", cells)]

    with h5py.File(tmp_path / "odd.h5") as odd, h5py.File(tmp_path / "fewer.h5") as fewer:
        assert np.array_equal(odd["particles/px"], fewer["particles/px"])
    whole, less = figures("Layers per particle")
    assert whole - less == pytest.approx(1, abs=0.05)
    # The first hit is twice as far from the beam, and scattering there has twice the lever.
    whole, less = figures("d0 resolution, µm")
    assert 1.5 < less / whole < 2.6
    assert min(figures("Efficiency, %")) > 97 and max(figures("Fake rate, %")) < 1
    pictures = re.findall('<img id="(.*?)"', (tmp_path / "layouts.html").read_text("utf-8"))
    assert pictures == [f"{name}-{axis}" for plots in SECTIONS.values() for name, axis in plots]


@pytest.mark.parametrize("event", ["trackml-barrel/event000001000", "trackml-full/event000021000"])
def test_trackml_agrees_with_the_scorer(sagitta_program, samples, tmp_path, event):
    scorer = samples.parent / "tools" / "score.py"
    if not scorer.exists():
        pytest.skip("the samples have no scorer beside them")
    path = tmp_path / "tracks.h5"
    sagitta_program(
        "run", "trackml", "--device=cpu", "--input", (samples / event).parent, "--output", path
    )
    report = subprocess.check_output([sys.executable, scorer, "trackml", samples / event, path])
    scored = {name: float(text) for name, text in re.findall(r"(\w+) +(\d\.\d+)", report.decode())}
    # It asks for four hits, where the plots count layers.
    with h5py.File(path, "r+") as file:
        file["hits.seen/n_layers"][:] = file["hits.seen/n_hits"][:]

    def figure(name, eta_max):
        results = measure(path, Cuts(eta_max=eta_max, layers_min=4, purity=0.5, completeness=0.5))
        return results.measures[name, "all"].total().value[0]

    assert figure("efficiency", 99) == pytest.approx(scored["efficiency_high_pt"], abs=1e-4)
    assert figure("fakes", 99) == pytest.approx(scored["fake_rate"], abs=1e-4)
    assert figure("duplicates", 99) == pytest.approx(scored["duplicate_rate"], abs=1e-4)
    assert figure("pt_resolution", 2.5) == pytest.approx(scored["resolution_pt_central"], rel=0.02)
