"""The real labelled series, each as ((train series, labels), (test series, labels))."""

import numpy as np


def uea(real_data, name):
    def read(part):
        rows = (real_data / f"uea/{name}/{name}_{part}.ts").read_text().split("@data")[1].split()
        cells = [row.split(":") for row in rows]
        return [np.array([d.split(",") for d in c[:-1]], float).T.copy() for c in cells], [
            c[-1] for c in cells
        ]

    return read("TRAIN"), read("TEST")


def handover(real_data, session):
    """The left arm at every row. The earlier half of each class trains."""
    data = dict(np.load(real_data / f"baxter-handover/handover_{session}.npz"))
    series = np.split(data["position"][:, 2:9].astype(float), data["offsets"][1:-1])
    labels = data["labels"]
    early = np.array(
        [
            (labels[:i] == label).sum() < (labels == label).sum() // 2
            for i, label in enumerate(labels)
        ]
    )
    return [
        ([series[i].copy() for i in np.flatnonzero(part)], labels[part].tolist())
        for part in (early, ~early)
    ]
