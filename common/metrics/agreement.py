"""How well predicted scores follow the true ones."""

import numpy as np
from numpy.typing import ArrayLike


def agreement(predicted: ArrayLike, truth: ArrayLike) -> dict[str, float]:
    """PLCC, SROCC and MAE, with no fitted mapping. A constant has no correlation: 0."""
    from scipy import stats

    a, b = np.asarray(predicted, float), np.asarray(truth, float)
    varied = np.ptp(a) > 0 and np.ptp(b) > 0
    plcc, srocc = (float(test(a, b).statistic) if varied else 0.0 for test in (stats.pearsonr, stats.spearmanr))
    return {"PLCC": plcc, "SROCC": srocc, "MAE": float(np.abs(a - b).mean())}
