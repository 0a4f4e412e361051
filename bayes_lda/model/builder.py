"""The public way to the PyMC model, which imports PyMC only when called."""

from typing import TYPE_CHECKING, Any, Literal

from bayes_lda.data.distributed import paired
from bayes_lda.data.labels import label_positions
from bayes_lda.data.reduction import Needs
from bayes_lda.data.training import prepare, read_table
from bayes_lda.data.validation import check_choice
from bayes_lda.draws.decisions import as_proportions
from bayes_lda.model.priors import MAX_LKJ_FEATURES, SMALL_CLASS, LKJPrior, check_classes
from bayes_lda.model.scaling import scale_prior

if TYPE_CHECKING:
    import pymc as pm


def build_model(
    X: Any,
    y: Any,
    *,
    likelihood: Literal["rows", "moments"] = "rows",
    parameter_prior: LKJPrior | None = None,
    priors: Any = None,
) -> "pm.Model":
    """Return the plain PyMC model, to inspect, extend or sample yourself.

    Its ``pi``, ``mu`` and ``Sigma`` have your units and names. ``BayesianLDA.from_idata`` turns
    their draws into a fitted estimator.

    Parameters
    ----------
    X : array or frame of shape (rows, features)
    y : array of shape (rows,)
    likelihood : {"rows", "moments"}
        ``"rows"`` observes ``y`` as a categorical and each complete row of ``x`` as a normal in its
        own class, and so gives predictive draws. ``"moments"`` has the same density up to a
        constant, at a cost that does not grow with the rows.
    parameter_prior : LKJPrior, optional
    priors : sequence, or mapping by label, optional
        Fixes ``pi``.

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
    if likelihood == "rows":
        X, y, _ = paired(X, y)
    training = prepare(read_table(X, y, needs=Needs(check_size=_check_size)), SMALL_CLASS)
    proportions = None if priors is None else as_proportions(priors, training)
    rows = None
    if likelihood == "rows":
        values = training.read(X)
        rows = values, label_positions(y, training.classes, len(values))

    from bayes_lda.model.labelled import labelled_model

    return labelled_model(training, scale_prior(prior, training), proportions, rows)


def _check_size(n_classes: int, n_features: int) -> None:
    check_classes(n_classes, n_features)
    if n_features > MAX_LKJ_FEATURES:
        raise ValueError(f"X has {n_features:,} features; the LKJ limit is {MAX_LKJ_FEATURES}.")
