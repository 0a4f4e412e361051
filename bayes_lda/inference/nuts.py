"""Sample the PyMC model with nutpie, compiling each shape of model once a process."""

from contextlib import suppress
from typing import Any

import numpy as np
import nutpie

from bayes_lda.data.training import Training
from bayes_lda.draws.base import Draws
from bayes_lda.draws.curved import CurvedDraws
from bayes_lda.draws.sampled import SampledDraws
from bayes_lda.inference.compiled import Compiled
from bayes_lda.model.arrays import model_data
from bayes_lda.model.parts import Model
from bayes_lda.model.whitened import preconditioners, whitened_model
from bayes_lda.support.arrays import Floats
from bayes_lda.support.progress import progress_bar

_STATS = ("diverging", "depth", "maxdepth_reached", "energy", "n_steps", "step_size", "logp")

# Compiled models cannot be pickled, so they live here and never on an estimator.
_compiled: dict[tuple[Any, ...], Compiled] = {}


def sample_nuts(
    training: Training, model: Model, settings: dict[str, Any], pi: Floats
) -> tuple[Draws, dict[str, np.ndarray]]:
    """Return the draws, with ``pi`` as their proportions, and the sampler's statistics."""
    units = training.units
    data = model_data(training, model) | preconditioners(training, model)
    compiled = _compile(data, model, units.scale)
    trace = _run(compiled.for_nutpie(data), settings)
    stats = {name: trace["sample_stats"][name].values for name in _STATS}
    drawn = compiled.expand(np.concatenate(trace["posterior"]["point"].values), data)
    axes = units.scale[:, None] * model.covariance.axes

    def matrices(name: str) -> Floats:
        factors = axes @ drawn[name]
        return factors @ factors.mT

    mu, shared = units.centre + drawn["means"] @ axes.T, matrices("factor")
    if model.is_linear:
        return SampledDraws.of(units, pi, mu, shared), stats
    if model.class_dof is None:
        return CurvedDraws(units, pi, mu, shared[:, None], None, drawn["degrees"]), stats
    return CurvedDraws(
        units, pi, mu, matrices("class_factors"), shared, drawn.get("degrees")
    ), stats


def _compile(data: dict[str, np.ndarray], model: Model, unit: Floats) -> Compiled:
    key = (data["prior_scale"].shape, model.student, *data)
    sd_dist = model.stated.sd_dist
    if sd_dist is None and key in _compiled:
        return _compiled[key]
    with progress_bar("Compiling the model", 1, delay=0):
        # Starting points are drawn from the data that the model was built on. Whitened variables
        # start near zero and tau near its prior's mode, which depends on the shape alone.
        compiled = Compiled(whitened_model(data, sd_dist, unit, model.student))
        compiled.warm_up(data)
    if sd_dist is None:  # a user's distribution is part of the graph
        _compiled[key] = compiled
    return compiled


def _run(compiled: Any, settings: dict[str, Any]) -> Any:
    total = settings["chains"] * (settings["tune"] + settings["draws"])
    with progress_bar("NUTS sampling", total) as bar:
        # A blocking call would swallow Ctrl-C and return chains padded with NaN.
        sampler = nutpie.sample(
            compiled,
            blocking=False,
            cores=1,
            save_warmup=False,
            progress_bar=False,
            progress_callback=lambda chains: bar.update(
                sum(chain.finished_draws for chain in chains) - bar.n
            ),
            **settings,
        )
        try:
            return sampler.wait()
        except BaseException:
            with suppress(Exception):  # it may have stopped by itself; keep the first error
                sampler.cancel()
            raise
