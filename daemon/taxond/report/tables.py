"""The figures' names for people, and their values as text."""

import math

from taxond_core.evaluation.experiment import Result

SECTIONS = {
    "Ranking": {
        "precision_at_1": "precision at 1",
        "precision_at_5": "precision at 5",
        "right_in_top_5": "a label in the top 5",
        "calibration_error": "calibration error",
    },
    "At the threshold": {
        "coverage": "coverage",
        "assigned_precision": "precision",
        "assigned_depth": "mean depth",
        "hierarchical_f1": "hierarchical F1",
    },
    "Categories, as Mladenić and Grobelnik score them": {
        "category_precision": "precision",
        "category_recall": "recall",
        "category_f1": "F1",
        "category_f2": "F2",
    },
    "Keywords, likewise": {
        "keyword_precision": "precision",
        "keyword_recall": "recall",
        "keyword_f1": "F1",
        "keyword_f2": "F2",
    },
    "The classifiers' own view": {
        "own_precision_at_1": "precision at 1",
        "median_rank": "median rank",
        "median_probability": "median probability",
        "nodes_considered": "nodes considered",
        "fit_seconds": "seconds to fit",
    },
}


def rows(results: list[Result], columns: dict[str, str]) -> list[list[str]]:
    """A heading row, then one row a result."""
    return [["model", *columns.values()], *([str(r.options), *(_cell(r, name) for name in columns)] for r in results)]


def _cell(result: Result, name: str) -> str:
    value, digits = result.figures[name], 1 if name in ("median_rank", "fit_seconds", "assigned_depth") else 3
    if math.isnan(value):
        return "-"
    return f"{value:.{digits}f}" + (f" ±{result.errors[name]:.{digits}f}" if name in result.errors else "")
