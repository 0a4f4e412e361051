"""Classical linear discriminant analysis."""

from numbers import Real
from typing import Any, Literal

from bayes_lda.data.moments import Moments
from bayes_lda.data.training import Training
from bayes_lda.estimators.base import BaseLDA
from bayes_lda.estimators.fitting import check_choice
from bayes_lda.inference.plugin import (
    MAX_LSQR_FEATURES,
    SOLVERS,
    check_means_identified,
    choose_solver,
    ledoit_wolf_shrinkage,
    plugin_rules,
)


class PluginLDA(BaseLDA):
    """The closed-form rule, from the class means and the pooled covariance.

    Parameters
    ----------
    priors : sequence, or mapping by label, optional
        Class proportions; by default those of the training rows. They move only the intercepts.
    covariance : {"unbiased", "mle"}
        Divide the scatter by rows - classes, as MASS does, or by rows, as scikit-learn does.
    solver : {"auto", "svd", "lsqr", "eigen"}
        All give one answer. ``"svd"`` factorises the rows, and suits wide or ill-conditioned data;
        ``"lsqr"`` solves the normal equations; ``"eigen"`` maximises Fisher's ratio.
    shrinkage : float or "auto", optional
        From 0 to 1: how far to shrink the covariance towards its diagonal. ``"auto"`` takes the
        Ledoit-Wolf intensity.
    n_components : int, optional
        How many of Fisher's axes ``transform`` returns; by default all.

    Attributes
    ----------
    solver_ : str
        The solver that ran.
    shrinkage_ : float
        The intensity used.
    """

    solver_: str
    shrinkage_: float

    def __init__(
        self,
        priors: Any = None,
        covariance: Literal["unbiased", "mle"] = "unbiased",
        solver: Literal["auto", "svd", "lsqr", "eigen"] = "auto",
        shrinkage: float | Literal["auto"] | None = None,
        n_components: int | None = None,
    ) -> None:
        self.priors = priors
        self.covariance = covariance
        self.solver = solver
        self.shrinkage = shrinkage
        self.n_components = n_components

    def _check_settings(self, n_features: int) -> None:
        check_choice("covariance", self.covariance, ("unbiased", "mle"))
        check_choice("solver", self.solver, ("auto", *SOLVERS))
        amount: Any = self.shrinkage
        if not (0 <= float(amount) <= 1 if isinstance(amount, Real) else amount in (None, "auto")):
            raise ValueError(f"shrinkage must be None, 'auto' or from 0 to 1; got {amount!r}.")
        if self.solver == "lsqr" and n_features > MAX_LSQR_FEATURES:
            raise ValueError(
                f"solver='lsqr' forms the covariance, and is limited to {MAX_LSQR_FEATURES:,} "
                f"features; X has {n_features:,}. Use solver='auto'."
            )

    def _estimate(self, training: Training, observed: Moments) -> dict[str, Any]:
        moments = training.moments
        if len(observed.gaps):
            check_means_identified(observed, training.scaling.kept_names)
        divisor = moments.dof if self.covariance == "unbiased" else moments.n
        auto = self.shrinkage == "auto"
        shrinkage = ledoit_wolf_shrinkage(moments) if auto else float(self.shrinkage or 0)
        solver = choose_solver(training) if self.solver == "auto" else self.solver
        rules = plugin_rules(training, divisor, shrinkage, solver)
        return {"_rules": rules, "solver_": solver, "shrinkage_": shrinkage}
