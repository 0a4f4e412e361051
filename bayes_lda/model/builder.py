"""The public way to the PyMC model, which imports PyMC only when called."""

from functools import partial
from typing import TYPE_CHECKING, Any, Literal

from bayes_lda.data.distributed import paired
from bayes_lda.data.labels import label_positions
from bayes_lda.data.training import prepare, read_table
from bayes_lda.data.validation import check_choice
from bayes_lda.draws.decisions import as_proportions
from bayes_lda.model.priors import (
    MAX_LKJ_FEATURES,
    SMALL_CLASS,
    TAILS,
    LKJPrior,
    check_class_covariances,
    check_classes,
    check_pooling,
)
from bayes_lda.model.robust import robust
from bayes_lda.model.scaling import model_needs, scale_prior

if TYPE_CHECKING:
    import pymc as pm


def build_model(
    X: Any,
    y: Any,
    *,
    likelihood: Literal["rows", "moments"] = "rows",
    parameter_prior: LKJPrior | None = None,
    priors: Any = None,
    tails: Literal["normal", "student"] = "normal",
    pooling: float = 1.0,
) -> "pm.Model":
    """Return the plain PyMC model, to inspect, extend or sample yourself.

    Its ``pi``, ``mu`` and ``Sigma`` have your units and names. An estimator's ``from_idata``
    turns their draws into a fit.

    Parameters
    ----------
    X : array or frame of shape (rows, features)
    y : array of shape (rows,)
    likelihood : {"rows", "moments"}
        ``"rows"`` observes ``y`` as a categorical and each complete row of ``x`` in its own class,
        and so gives predictive draws. ``"moments"``, for normal tails, has the same density up to
        a constant, at a cost that does not grow with the rows.
    parameter_prior : LKJPrior, optional
    priors : sequence, or mapping by label, optional
        Fixes ``pi``.
    tails : {"normal", "student"}
        Student tails add the variable ``degrees_of_freedom``.
    pooling : float
        As for ``BayesianQDA``. Below 1, ``Sigma`` has a matrix for each class, about
        ``Sigma_shared``.

    Returns
    -------
    pymc.Model

    Examples
    --------
    >>> bl.build_model(X, y).free_RVs
    [pi, mu, Sigma]
    """
    prior = LKJPrior() if parameter_prior is None else parameter_prior
    if not isinstance(prior, LKJPrior):
        raise ValueError(f"parameter_prior must be an LKJPrior here; got {prior!r}.")
    check_choice("likelihood", likelihood, ("rows", "moments"))
    check_choice("tails", tails, TAILS)
    check_pooling(pooling)
    if likelihood == "rows":
        X, y, _ = paired(X, y)
    elif tails == "student":
        raise ValueError("Moments do not suffice for Student tails: use likelihood='rows'.")
    needs = model_needs(pooling, tails, partial(_check_size, pooling=pooling))
    training = prepare(read_table(X, y, needs=needs), SMALL_CLASS)
    training = robust(training) if tails == "student" else training
    proportions = None if priors is None else as_proportions(priors, training)
    rows = None
    if likelihood == "rows":
        values = training.read(X)
        rows = values, label_positions(y, training.classes, len(values))

    from bayes_lda.model.labelled import labelled_model

    model = scale_prior(prior, training, pooling, tails)
    return labelled_model(training, model, proportions, rows)


def _check_size(n_classes: int, n_features: int, pooling: float) -> None:
    check_classes(n_classes, n_features)
    if pooling < 1:
        check_class_covariances(n_classes, n_features)
    if n_features > MAX_LKJ_FEATURES:
        raise ValueError(f"X has {n_features:,} features; the LKJ limit is {MAX_LKJ_FEATURES}.")
