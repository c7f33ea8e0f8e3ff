"""The template in Python, and a user's own schema that shares its name with an installed one."""

import subprocess
import sys

import h5py
import numpy as np
import pytest
from sagitta import Job

SMALL = ["--device", "cpu", "--events", "3", "--set", "particles.pileup=3"]


def test_the_template_works(sagitta_program, tmp_path):
    sagitta_program("new-plugin", "jets", "--language", "python", cwd=tmp_path)
    subprocess.run([sys.executable, "test_producer.py"], check=True, cwd=tmp_path / "jets")
    options = [*SMALL, "--batch", "3", "--output", "out.h5"]
    sagitta_program("run", "jets/example.cfg", *options, cwd=tmp_path)
    with h5py.File(tmp_path / "out.h5") as file:
        tracks, rows = file["tracks"], file["jets"]
        for event in range(3):
            pt, eta = (
                tracks[c][slice(*tracks["offsets"][event : event + 2])] for c in ("pt", "eta")
            )
            own = slice(*rows["offsets"][event : event + 2])
            hard = np.flatnonzero(pt >= 2)
            assert len(hard) > 0
            assert rows["track"][own].tolist() == hard.tolist()
            assert rows["p"][own] == pytest.approx(pt[hard] * np.cosh(eta[hard]))


READER = """
#include <sagitta/kernels/team.h>
#define COLUMNS(X, View) X(View, int32_t, pt, .unit = "MeV") X(View, float, score, .unit = "1")
SG_SCHEMA(Mine, COLUMNS, .name = "candidates");
typedef struct { MineIn candidates; Mine best; } Module;
SG_INLINE void produce(const Module *self, SgTeam *team) {
    const SgBest best = SG_MAX(team, i, self->candidates.rows.count, self->candidates.score[i]);
    sg_add_row(team, &self->best.rows);
    self->best.pt[0] = self->candidates.pt[best.index];
    self->best.score[0] = best.value;
}
static const SgPort inputs[] = {SG_INPUT(Module, candidates, Mine), {0}};
static const SgPort outputs[] = {SG_OUTPUT(Module, best, Mine), {0}};
SG_PRODUCER(Module, produce, .name = "select", .inputs = inputs, .outputs = outputs);
"""


def test_a_feed_has_the_users_schema(sagitta_program, tmp_path, monkeypatch):
    flags = sagitta_program("--cflags").stdout.strip()
    command = f"cc {flags} -fPIC -shared -o select.so -xc -"
    subprocess.run(command, shell=True, check=True, input=READER, text=True, cwd=tmp_path)
    monkeypatch.setenv("SAGITTA_PLUGIN_PATH", str(tmp_path))
    chain = tmp_path / "best.cfg"
    chain.write_text('modules = { best = { plugin = "select"; }; }; keep = [ "best" ];')
    feed = {"candidates": {"pt": [700, 900, 800], "score": [0.1, 0.2, 0.9]}}
    assert next(Job(chain, feed=feed, device="cpu"))["best"]["pt"].tolist() == [800]


JETS = """
import sagitta
class Jets(sagitta.Producer):
    inputs = {"tracks": "tracks"}
    columns = {"pt": "int32"}
    def produce(self, tracks): ...
"""


def test_a_feed_replaces_a_producer_with_an_installed_name(tmp_path):
    (tmp_path / "mine.py").write_text(JETS)
    chain = tmp_path / "mine.cfg"
    chain.write_text('modules = { jets = { python = "mine.py:Jets"; }; }; keep = [ "jets" ];')
    jets = next(Job(chain, feed={"jets": {"pt": [3]}}, device="cpu"))["jets"]
    assert jets["pt"].tolist() == [3]
    assert jets["pt"].dtype == np.int32
