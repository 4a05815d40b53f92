"""How many of the links that people picked a model finds: recall and nDCG (Järvelin and Kekäläinen 2002)."""

import numpy as np

from evaluation.recommending.keys import MISSING


def recall_and_ndcg(shown: np.ndarray, picked: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Both scores for each anchor, at the depth of ``shown``. Every picked link is worth the same.

    Parameters
    ----------
    shown, picked : ndarray of shape (n_anchors, k) and (n_anchors, any)
        The keys of distinct articles, best first, padded with -1. Every anchor has a picked link.

    Examples
    --------
    >>> recall, ndcg = recall_and_ndcg(np.array([[7, 8], [1, -1]]), np.array([[8, 9], [1, -1]]))
    >>> recall.tolist(), ndcg.round(3).tolist()
    ([0.5, 1.0], [0.387, 1.0])
    """
    hits = (shown[:, :, None] == picked[:, None, :]).any(axis=2) & (shown != MISSING)
    wanted = (picked != MISSING).sum(axis=1)
    discounts = 1 / np.log2(np.arange(shown.shape[1]) + 2)
    ideal = discounts.cumsum()[np.minimum(wanted, len(discounts)) - 1]
    return hits.sum(axis=1) / wanted, hits @ discounts / ideal
