"""Uses Sagitta in one process with other packages that carry native libraries.

Usage: python one_process.py MODULE...    (sagitta, h5py, torch and ROOT, in the order of import)
Each works as soon as it is imported, since libraries are loaded late, and again beside all others.
"""

import importlib
import os
import sys
import tempfile
from typing import Any


def open_job(sagitta: Any, output: str) -> Any:
    settings = {"particles.pileup": 5}
    return sagitta.Job("demo", events=3, batch=1, threads=2, set=settings, output=output)


def use_alone(name: str) -> None:
    module = importlib.import_module(name)
    if name == "sagitta":
        assert open_job(module, "alone.h5").finish()["events"] == 3
    elif name == "h5py":
        with module.File("own.h5", "w") as file:
            assert file.create_dataset("x", data=[1, 2], compression="gzip")[1] == 2
    elif name == "torch":
        assert (module.ones(300, 300) @ module.ones(300, 300)).mean() == 300
    else:
        assert name == "ROOT"
        assert module.RDataFrame(4).Define("x", "2. * rdfentry_").Sum("x").GetValue() == 12


def use_together() -> None:
    import h5py
    import numpy as np
    import ROOT
    import sagitta
    import torch
    from sagitta.export import main as export

    # The others work while the job has its file open, and its threads running.
    pt: list[float] = []
    filled = ROOT.TH1D("filled", "", 10, 0, 5)
    with open_job(sagitta, "together.h5") as job, h5py.File("alone.h5") as earlier:
        for batch in job:
            for value in torch.tensor(batch["tracks"]["pt"]).tolist():
                pt.append(value)
                filled.Fill(value)
        assert len(pt) > 30 and earlier["tracks/pt"][:].tolist() == pt
    with h5py.File("together.h5") as file:
        assert file["tracks/pt"][:].tolist() == pt

    chain = {"spectrum": {"plugin": "histogram", "from": "tracks", "column": "pt"}}
    chain["spectrum"] |= {"bins": 10, "min": 0, "max": 5}
    sagitta.Job("pixel", input="together.h5", reuse="tracks", modules=chain, output="a.h5").finish()
    assert export(["a.h5", "--output", "a.root"]) == 0
    with ROOT.TFile.Open("a.root") as file:
        columns = ROOT.RDataFrame(file["Events"]).AsNumpy(["Track_pt"])
        assert np.concatenate([np.asarray(event) for event in columns["Track_pt"]]).tolist() == pt
        stored = file["spectrum"]
        assert all(stored.GetBinContent(k) == filled.GetBinContent(k) for k in range(12))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in sys.argv[1:]:
            use_alone(name)
        use_together()
