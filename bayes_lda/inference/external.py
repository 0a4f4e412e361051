"""Draws of the user's own model."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayes_lda.data.reduction import Needs
from bayes_lda.data.training import Training
from bayes_lda.data.units import Units
from bayes_lda.draws.base import MATRIX, Draws, Variables
from bayes_lda.draws.curved import CurvedDraws
from bayes_lda.draws.sampled import SampledDraws
from bayes_lda.inference.diagnostics import diagnose
from bayes_lda.inference.method import Estimate, Method
from bayes_lda.model.priors import SMALL_CLASS
from bayes_lda.support.arrays import Floats
from bayes_lda.support.printing import listing

SAMPLE = ("chain", "draw")


@dataclass(frozen=True)
class External(Method):
    """Stands for a model that the package cannot sample again."""

    kind = "external"
    can_refit = False
    small_class = SMALL_CLASS

    seed: int

    @property
    def needs(self) -> Needs:
        return Needs(sample=True)

    def estimate(self, training: Training) -> Estimate:
        raise ValueError("Your own model is not refitted here.")


def posterior_of(idata: Any) -> Any:
    if "posterior" not in getattr(idata, "children", ()):
        raise ValueError("idata must be a DataTree with a posterior group, as pm.sample returns.")
    return idata["posterior"].to_dataset()


def read_idata(idata: Any, training: Training, by_class: bool, student: bool) -> Estimate:
    """Read the density's parameters, keep every other variable, and diagnose them all."""
    posterior = posterior_of(idata)
    if "score" in posterior.data_vars or ("score" in posterior.dims and "coef" not in posterior):
        posterior = posterior.rename(score="own_score")  # idata_ has a dimension of that name
    labels = {"class": training.classes.tolist(), "feature": training.names}
    labels["feature_bis"] = training.names
    for dim, expected in labels.items():
        if dim in posterior.coords and (found := posterior[dim].values.tolist()) != expected:
            raise ValueError(f"idata has {dim} {listing(found)}; X and y give {listing(expected)}.")
    wanted = {"pi": ("class",), "mu": ("class", "feature"), "Sigma": ("class",) * by_class + MATRIX}
    if student:
        wanted["degrees_of_freedom"] = ()
    own = {name: _parameter(posterior, name, dims, labels) for name, dims in wanted.items()}
    draws = _draws(training.units, **own)

    extras: Variables = {}
    for name, values in posterior.drop_vars(wanted).data_vars.items():
        if set(SAMPLE) <= set(values.dims) and values.dtype.kind in "fiub":
            dims = tuple(dim for dim in values.dims if dim not in SAMPLE)
            extras[str(name)] = dims, _joined(values, dims)
    # A variable of the user's named sigma or coef is diagnosed in place of ours, then gives way.
    everything = draws.variables() | extras
    extras = {name: value for name, value in extras.items() if name not in draws.variables()}
    extra_dims = {dim for dims, _ in extras.values() for dim in dims if dim in posterior.coords}

    recorded = idata["sample_stats"].data_vars if "sample_stats" in idata.children else {}
    stats = {
        str(name): values.values
        for name, values in recorded.items()
        if values.dims == SAMPLE and values.dtype.kind in "fiub"
    }
    chains = posterior.sizes["chain"]
    return Estimate(
        draws=draws,
        chosen={"parameter_prior": None, "pooling": np.nan if by_class else 1.0},
        diagnostics=diagnose(
            draws, training.names, stats, "external", chains, variables=everything
        ),
        stats=stats,
        extras=extras,
        labels={dim: posterior[dim].values for dim in extra_dims},
    )


def _draws(
    units: Units, pi: Floats, mu: Floats, Sigma: Floats, degrees_of_freedom: Floats | None = None
) -> Draws:
    if Sigma.ndim == 3 and degrees_of_freedom is None:
        return SampledDraws.of(units, pi, mu, Sigma)
    if degrees_of_freedom is not None and degrees_of_freedom.min() <= 2:
        raise ValueError(
            "degrees_of_freedom must stay above 2, for the classes to have covariances."
        )
    Sigma = Sigma if Sigma.ndim == 4 else Sigma[:, None]
    return CurvedDraws(units, pi, mu, Sigma, None, degrees_of_freedom)


def _parameter(
    posterior: Any, name: str, wanted: tuple[str, ...], labels: dict[str, list[Any]]
) -> Floats:
    """A parameter's draws, with its dimensions found by name, by labels, or else by position."""
    shape = tuple(len(labels[dim]) for dim in wanted)
    if name not in posterior or posterior[name].ndim != 2 + len(shape):
        raise ValueError(f"The posterior needs a variable {name!r} of shape {shape} a draw.")
    dims = [dim for dim in posterior[name].dims if dim not in SAMPLE]
    if name == "mu":
        is_class, is_feature = (
            [dim == role or _has_labels(posterior, dim, labels[role]) for dim in dims]
            for role in wanted
        )
        dims = dims[::-1] if (is_class[1] or is_feature[0]) and not is_class[0] else dims
    for dim, role in zip(dims, wanted, strict=False):
        found = posterior[dim].values.tolist()
        if found != labels[role] and set(found) == set(labels[role]):
            raise ValueError(
                f"idata has {dim} {listing(found)}; X and y give {listing(labels[role])}."
            )
    values = _joined(posterior[name], tuple(dims))
    if values.shape[1:] != shape:
        raise ValueError(f"{name!r} has shape {values.shape[1:]}; X and y give {shape}.")
    if not np.isfinite(values).all():
        raise ValueError(f"{name!r} has draws that are not finite. Was sampling interrupted?")
    return values.astype(float, copy=False)


def _has_labels(posterior: Any, dim: str, labels: list[Any]) -> bool:
    """Whether a dimension bears these labels. Default numbering from zero says nothing."""
    return posterior[dim].values.tolist() == labels != list(range(len(labels)))


def _joined(values: Any, dims: tuple[str, ...]) -> Floats:
    by_chain = values.transpose(*SAMPLE, *dims).values
    return by_chain.reshape(-1, *by_chain.shape[2:]).copy()
