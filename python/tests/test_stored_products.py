"""Stored products and conditions are not paired with others that do not match them."""

import shutil

import h5py
import numpy as np
import pytest
import sagitta

CPU = {"device": "cpu", "threads": 1}
TRUTH = ["particles", "particles.collisions", "hit_truth", "hit_truth.seen"]
CUT = {"clusters.charge_cut": [18000]}
VALIDATE = {"validation.plugin": "validate"}


def copy_without_accounts(folder, keep):
    """As release 1.0 left a file that it made from another: nothing tells what made the truth."""
    first, copy = folder / "first.h5", folder / "copy.h5"
    light = {"particles.pileup": 2}
    sagitta.Job("demo", events=2, set=light, keep=keep, output=first, **CPU).finish()
    sagitta.Job("pixel", input=first, keep=keep, output=copy, **CPU).finish()
    with h5py.File(copy, "r+") as file:
        del file.attrs["accounts"]
        for group in file.values():
            group.attrs.pop("rows_of", None)
    return copy


def test_copied_truth_stays_with_its_hits(tmp_path):
    copy = copy_without_accounts(tmp_path, ["digis", "hits", *TRUTH])
    report = sagitta.Job("pixel", input=copy, set=VALIDATE, keep="validation", **CPU).finish()
    assert report["tallies"]["validation/efficiency_high_pt"] > 0.9
    for keep in (["validation"], ["hits", "hit_truth"]):
        with pytest.raises(sagitta.UsageError, match="charge_cut of module 'clusters'"):
            sagitta.Job("pixel", input=copy, set=VALIDATE | CUT, keep=keep, **CPU)


def test_truth_of_unknown_hits_is_refused(tmp_path):
    copy = copy_without_accounts(tmp_path, ["digis", *TRUTH])
    with pytest.raises(sagitta.UsageError, match="'hit_truth' must match 'hits' row for row"):
        sagitta.Job("pixel", input=copy, set=VALIDATE | CUT, keep="validation", **CPU)


def test_stored_field_outranks_an_installed_map(sagitta_program, samples, tmp_path):
    """The map of `trackml` has 2 T."""
    chain, made = tmp_path / "3T.cfg", tmp_path / "3T.h5"
    detector = samples / "trackml-small/detectors.csv.gz"
    sagitta_program("adapt", "--input", detector, "--field", 3, "--output", chain)
    job = sagitta.Job(chain, events=1, set={"particles.pileup": 2}, output=made, **CPU)
    (first,) = job
    job = sagitta.Job("trackml", input=made, **CPU)
    (again,) = job
    assert "field_map" not in job.conditions
    hardest = [np.sort(batch["tracks"]["pt"])[-20:] for batch in (first, again)]
    assert np.median(hardest[1] / hardest[0]) == pytest.approx(1, abs=0.05)

    own_field = {"field.plugin": "uniform_field", "field.tesla": 3}
    with pytest.raises(sagitta.UsageError, match="`field` is 3 T, but the `field_map` has 1.99"):
        sagitta.Job("trackml", input=made, set=own_field, **CPU)


def test_field_of_a_later_input_counts(tmp_path):
    light = {"events": 1, "keep": "hits", **CPU}
    files = {tesla: tmp_path / f"{tesla}.h5" for tesla in (3.8112, 2)}
    for tesla, path in files.items():
        settings = {"particles.pileup": 1, "field.tesla": tesla, "pixel_sensors.hall_mobility": 0}
        sagitta.Job("demo", set=settings, output=path, **light).finish()
    usual, weak = files.values()
    bare, in_gauss = (shutil.copy(usual, tmp_path / name) for name in ("bare.h5", "gauss.h5"))
    with h5py.File(bare, "r+") as file:
        del file["conditions/field"]
    with h5py.File(in_gauss, "r+") as file:
        file["conditions/field/tesla"].attrs["unit"] = "kG"

    assert sagitta.Job("pixel", input=[bare, usual], **CPU).finish()["events"] == 2
    with pytest.raises(sagitta.UsageError, match="the first input has no 'field'"):
        sagitta.Job("pixel", input=[bare, weak], **CPU)
    sagitta.Job("pixel", input=[bare, weak], set={"field.tesla": 2}, **CPU).finish()
    with pytest.raises(sagitta.UsageError, match="'field' has other columns or units"):
        sagitta.Job("pixel", input=[usual, in_gauss], **CPU)
