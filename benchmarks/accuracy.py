"""The default model on each test split, through `taxond classify --train`."""

import json

import numpy as np
from benchmarks.common import SETS, load, row, table, unlabelled

from harness import json_lines, taxond

COLUMNS = (
    "precision at 1",
    "calibration error",
    "assigned nodes right",
    "coverage",
    "mean depth",
    "second level or deeper",
)


def judge(answers, pages):
    """Output records against the pages' labels, which are paths."""
    first = [(answer["ranking"] or [{"id": None, "probability": 0}])[0] for answer in answers]
    right = np.array([node["id"] in page["labels"] for node, page in zip(first, pages, strict=True)])
    said = np.array([node["probability"] for node in first])
    assigned = [(node, page) for answer, page in zip(answers, pages, strict=True) for node in answer["nodes"]]
    return (
        right.mean(),
        np.abs(np.bincount(np.minimum(said * 10, 9).astype(int), said - right)).sum() / len(pages),
        np.mean(
            [any(f"{label}/".startswith(node["id"] + "/") for label in page["labels"]) for node, page in assigned]
            or np.nan
        ),
        np.mean([bool(answer["nodes"]) for answer in answers]),
        np.mean([len(node["path"]) for node, _ in assigned] or np.nan),
        np.mean([any(len(node["path"]) > 1 for node in answer["nodes"]) for answer in answers]),
    )


def main(data):
    table("set", *COLUMNS)
    for name in SETS:
        test = load(data, name, "test")
        asked = "\n".join(map(json.dumps, unlabelled(test)))
        answers = json_lines(taxond("classify", "--train", data / name / "train.jsonl.gz", "-", stdin=asked).stdout)
        row(name, *judge(answers, test))
