"""Rows that belong together, as a subject's do, and folds that keep them so."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

from bayes_lda.support.arrays import Indices
from bayes_lda.support.printing import listing

type Split = tuple[Indices, Indices]


def as_groups(groups: Any, n_rows: int) -> Indices | None:
    """Number the groups from zero, in the order in which they appear."""
    if groups is None:
        return None
    if np.shape(groups) != (n_rows,):
        raise ValueError(f"groups must have shape ({n_rows},); got {np.shape(groups)}.")
    codes, distinct = pd.factorize(np.asarray(groups, dtype=object))
    if (codes < 0).any():
        raise ValueError(
            f"groups is missing at row positions {listing(np.flatnonzero(codes < 0))}."
        )
    if len(distinct) < 2:
        raise ValueError("groups names one group, and there must be at least two.")
    return codes


def stratified_splits(count: int, codes: Indices, groups: Indices | None, seed: int) -> list[Split]:
    """The training and test rows of ``count`` shuffled folds, or of as many as there can be."""
    most = np.bincount(codes).max()
    most = most if groups is None else min(most, groups.max() + 1)
    kind = StratifiedKFold if groups is None else StratifiedGroupKFold
    splitter = kind(max(min(count, most), 2), shuffle=True, random_state=seed % 2**32)
    with warnings.catch_warnings():
        # A class of fewer rows than folds is still scored in full.
        warnings.filterwarnings("ignore", "The least populated class")
        return [split for split in splitter.split(codes, codes, groups) if len(split[1])]
