"""Makes the input of a graph network from TrackML events: hits as nodes, and doublets as edges.

    python trackml_graph.py EVENTS/ GRAPHS/

EVENTS is a folder of TrackML tables. Each event becomes a file in GRAPHS, with the arrays that
PyTorch Geometric's Data takes. The edges are the chain's `doublets`, between pixel layers;
change them with the settings of `sagitta inspect doublets`.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import sagitta
from numpy.typing import NDArray


def particle_of_each_hit(truth: sagitta.Product) -> NDArray[np.int64]:
    """The first particle in each hit's list, or -1 for noise."""
    counts = truth["n_particles"].astype(np.int64)
    first = np.cumsum(counts) - counts
    particle = np.full(len(counts), -1)
    particle[counts > 0] = truth["particles"][first[counts > 0]]
    return particle


def graph(event: sagitta.Batch, geometry: sagitta.Product) -> dict[str, Any]:
    hits, doublets = event["hits"], event["doublets"]
    x, y, z = hits["x"], hits["y"], hits["z"]
    edges = np.stack([doublets["inner"], doublets["outer"]]).astype(np.int64)
    inner, outer = particle_of_each_hit(event["hits.truth"])[edges]
    return {
        "x": np.stack([np.hypot(x, y), np.arctan2(y, x), z], axis=1),  # cm, rad, cm
        "hit_id": hits["id"],
        "layer": geometry["layer"][hits["module"]],
        "edge_index": edges,
        "y": (inner == outer) & (inner >= 0),
    }


def main(events: Path, graphs: Path) -> None:
    graphs.mkdir(exist_ok=True)
    # With one event in a batch, a doublet's indices are rows of the batch's hits.
    keep = ["hits", "hits.truth", "doublets"]
    with sagitta.Job("trackml", input=events, keep=keep, batch=1) as job:
        for event in job:
            arrays = graph(event, job.conditions["geometry"])
            path = graphs / f"event{event.source_ids[0]}.npz"
            np.savez(path, **arrays)
            nodes, labels = arrays["x"], arrays["y"]
            print(f"{path}: {len(nodes)} nodes, {len(labels)} edges, {labels.sum()} of them true")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]))
