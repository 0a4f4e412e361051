"""Convert between rules and ArviZ's ``DataTree``, which has the user's units and names."""

from typing import Any

import numpy as np

from bayes_lda.arrays import Floats
from bayes_lda.covariance import CovarianceDraws
from bayes_lda.data.training import Training
from bayes_lda.inference.posterior import Posterior, from_draws
from bayes_lda.printing import listing
from bayes_lda.rules import Rules

_SAMPLE = ("chain", "draw")
_MATRIX = ("feature", "feature_bis")


def to_idata(rules: Rules, posterior: Posterior, training: Training) -> Any:
    import xarray as xr

    scaling, classes, names = rules.scaling, training.classes, rules.scaling.kept_names
    shape = posterior.diagnostics.chains, posterior.diagnostics.draws
    coef, intercept = rules.in_user_units()
    variables: dict[str, tuple[tuple[str, ...], Floats]] = {
        "pi": (("class",), rules.proportions.copy()),
        "mu": (("class", "feature"), scaling.centre + scaling.scale * rules.means),
        "coef": (("score", "feature"), coef),
        "intercept": (("score",), intercept),
    }
    sample = {dim: np.arange(size) for dim, size in zip(_SAMPLE, shape, strict=True)}
    coords = {**sample, "class": classes, "feature": names, "score": classes[-coef.shape[1] :]}
    groups = {}
    if isinstance(covariance := rules.covariance, CovarianceDraws):
        variables["sigma"] = (("feature",), covariance.sds * scaling.scale)
        matrices = covariance.matrices * np.outer(scaling.scale, scaling.scale)
        if covariance.stride == 1:
            variables["Sigma"], coords["feature_bis"] = (_MATRIX, matrices), names
        else:
            chain, draw = np.divmod(np.arange(0, len(rules), covariance.stride), shape[1])
            groups["posterior_thinned"] = xr.Dataset(
                {"Sigma": (("sample", *_MATRIX), matrices)},
                {"chain": ("sample", chain), "draw": ("sample", draw)}
                | dict.fromkeys(_MATRIX, names),
            )
    by_chain = {
        name: ((*_SAMPLE, *dims), values.reshape(*shape, *values.shape[1:]))
        for name, (dims, values) in variables.items()
    }
    groups = {"posterior": xr.Dataset(by_chain, coords), **groups}
    if posterior.stats:
        stats = {name: (_SAMPLE, values) for name, values in posterior.stats.items()}
        groups["sample_stats"] = xr.Dataset(stats, sample)
    return xr.DataTree.from_dict(groups)


def from_idata(idata: Any, training: Training) -> tuple[Rules, Posterior]:
    """Read the user's own draws of ``pi``, ``mu`` and ``Sigma``."""
    scaling, (n_classes, p) = training.scaling, training.moments.means.shape
    if "posterior" not in getattr(idata, "children", ()):
        raise ValueError("idata must be a DataTree with a posterior group, as pm.sample returns.")
    posterior, draws = idata["posterior"].to_dataset(), []
    labels = {"class": training.classes.tolist(), "feature": scaling.kept_names}
    for dim, expected in labels.items():
        if dim in posterior.coords and (found := posterior[dim].values.tolist()) != expected:
            raise ValueError(f"idata has {dim} {listing(found)}; X and y give {listing(expected)}.")
    for name, shape in {"pi": (n_classes,), "mu": (n_classes, p), "Sigma": (p, p)}.items():
        if name not in posterior or posterior[name].ndim != 2 + len(shape):
            raise ValueError(f"The posterior needs a variable {name!r} of shape {shape} a draw.")
        values = np.concatenate(posterior[name].transpose(*_SAMPLE, ...).values)
        if values.shape[1:] != shape:
            raise ValueError(f"{name!r} has shape {values.shape[1:]}; X and y give {shape}.")
        if not np.isfinite(values).all():
            raise ValueError(f"{name!r} has draws that are not finite. Was sampling interrupted?")
        draws.append(values)
    pi, mu, covariances = draws
    recorded = idata["sample_stats"].data_vars if "sample_stats" in idata.children else {}
    stats = {
        str(name): values.values
        for name, values in recorded.items()
        if values.dims == _SAMPLE and values.dtype.kind in "fiub"
    }
    return from_draws(
        training,
        pi,
        (mu - scaling.centre) / scaling.scale,
        covariances / np.outer(scaling.scale, scaling.scale),
        stats,
        "external",
        posterior.sizes["chain"],
        prior=None,
    )
