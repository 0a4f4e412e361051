"""The public way to the PyMC model, which imports PyMC only when called."""

from typing import TYPE_CHECKING, Any, Literal

from bayes_lda.data.training import prepare, read
from bayes_lda.data.validation import as_features, label_positions
from bayes_lda.decisions import as_proportions
from bayes_lda.inference.posterior import check_width
from bayes_lda.inference.priors import LKJPrior
from bayes_lda.inference.scaled_prior import scale_prior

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
        ``"rows"`` observes ``y`` as a categorical and ``x`` as a multivariate normal, and so gives
        predictive draws. ``"moments"`` has the same density up to a constant, at a cost that does
        not grow with the rows.
    parameter_prior : LKJPrior, optional
    priors : sequence, or mapping by label, optional
        Fixes ``pi``.
    """
    prior = LKJPrior() if parameter_prior is None else parameter_prior
    if not isinstance(prior, LKJPrior):
        raise ValueError(f"parameter_prior must be an LKJPrior here; got {prior!r}.")
    if likelihood not in ("rows", "moments"):
        raise ValueError(f"likelihood must be 'rows' or 'moments'; got {likelihood!r}.")
    moments, names = read(X, y, None)
    check_width("gibbs", len(names))
    training, observed = prepare(moments, names)
    proportions = None if priors is None else as_proportions(priors, training.classes)
    rows = None
    if likelihood == "rows":
        values = training.relations.recover(as_features(X))
        rows = values, label_positions(y, training.classes, len(values))

    from bayes_lda.inference.model import labelled_model, model_data

    data = model_data(observed, scale_prior(prior, training), training.scaling.scale)
    return labelled_model(data, prior.sd_dist, training, proportions, rows)
