"""A PyMC model as two compiled functions, whose data can be changed.

nutpie's own compiling wraps these in native code that it cannot cache, which takes ten seconds in
every process. Called from Python they load from PyTensor's cache in one, but share a single core.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor
from nutpie.compiled_pyfunc import from_pyfunc
from pymc.pytensorf import join_nonshared_inputs, rewrite_pregrad
from pytensor.graph import graph_replace

from bayes_lda.support.arrays import Floats

type Data = dict[str, np.ndarray]


class Compiled:
    """The log density with its gradient, and the named results, at a point of free coordinates."""

    def __init__(self, model: pm.Model) -> None:
        with pytensor.config.change_flags(mode="FAST_COMPILE"):  # it is used once
            start = model.initial_point()
        self.start = np.concatenate([np.ravel(start[value.name]) for value in model.value_vars])
        results = [*model.deterministics, *(own for own in model.free_RVs if not own.ndim)]
        self.names = [result.name for result in results]
        graphs = [rewrite_pregrad(model.logp()), *model.replace_rvs_by_values(results)]
        graphs, point = join_nonshared_inputs(start, graphs, model.value_vars)

        self.inputs = {own.name: own.type() for own in model.data_vars}
        swaps = {model[name]: own for name, own in self.inputs.items()}
        density, *outputs = graph_replace(graphs, swaps, strict=False)
        with model:  # PyMC reads from it whether to compile checks of the parameters
            self.density = self._function(point, [density, pytensor.grad(density, point)])
            self.results = self._function(point, outputs)

    def warm_up(self, data: Data) -> None:
        """Numba compiles at the first call, which Ctrl-C can stop only on the main thread."""
        self.density(self.start, *self._arguments(data))

    def for_nutpie(self, data: Data) -> Any:
        """A model whose one variable is the ``point``."""
        arguments, size = self._arguments(data), len(self.start)

        def density(point: Floats) -> tuple[float, Floats]:
            value, gradient = self.density(point, *arguments)
            # NUTS retreats from a point that has no density, but would follow a NaN gradient.
            return (float(value) if np.isfinite(gradient.sum()) else -np.inf), gradient

        return from_pyfunc(
            size,
            make_logp_fn=lambda: density,
            make_expand_fn=lambda *_: lambda point: {"point": point},
            expanded_dtypes=[np.dtype(float)],
            expanded_shapes=[(size,)],
            expanded_names=["point"],
            make_initial_point_fn=self._jittered,
        )

    def expand(self, points: Floats, data: Data) -> Data:
        """The model's deterministics and scalar variables, at each of the points."""
        arguments = self._arguments(data)
        by_point = [self.results(point, *arguments) for point in np.ascontiguousarray(points)]
        return dict(zip(self.names, map(np.array, zip(*by_point, strict=True)), strict=True))

    def _function(self, point: Any, outputs: list[Any]) -> Any:
        inputs = [point, *self.inputs.values()]
        function = pm.compile(inputs, outputs, mode="NUMBA", on_unused_input="ignore")
        return function.vm.jit_fn  # unlike its wrapper, it has no state for threads to share

    def _arguments(self, data: Data) -> list[np.ndarray]:
        return [np.array(data[name], own.dtype, order="C") for name, own in self.inputs.items()]

    def _jittered(self, seed: int) -> Floats:
        return self.start + np.random.default_rng(seed).uniform(-1, 1, len(self.start))
