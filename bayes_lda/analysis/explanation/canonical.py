"""The discriminant report: what separates the classes, and how well (eq. 16)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from bayes_lda.analysis.pipelines import Fitted
from bayes_lda.data.training import Training
from bayes_lda.draws.base import Draws
from bayes_lda.draws.fisher import FisherAxes, principal_axes
from bayes_lda.draws.linear import LinearDraws
from bayes_lda.draws.sampled import SampledDraws
from bayes_lda.support.arrays import Floats
from bayes_lda.support.covariance import FactoredCovariance
from bayes_lda.support.intervals import Interval, check_prob, widened_bounds
from bayes_lda.support.printing import Printable, Section, number, percent

_MOST_FEATURES = 15
_BY_FEATURE = ("standardised", "structure")


@dataclass(frozen=True, repr=False, eq=False)
class Canonical(Printable):
    """Fisher's axes, described. Each table has one column for each axis.

    Attributes
    ----------
    eigenvalues : Series
        Of the between-class scatter relative to the within-class scatter.
    correlations : Series
        Canonical correlations.
    wilks_lambda : float
        The share of generalised variance that the classes leave unexplained.
    p_values : Series
        Bartlett's test that this axis and those after it separate nothing, from the sample alone.
        NaN with too few rows, with Student tails, or after a step that selects features.
    scalings : DataFrame
        Coefficients in the user's units; the axes have unit variance within classes.
    standardised : DataFrame
        Coefficients for features in within-class sds.
    structure : DataFrame
        Within-class correlations of features with axes.
    centroids : DataFrame
    intervals : DataFrame
        For a posterior of normal LDA, credible intervals on the axes that the data determine well
        enough for them to cover. It may be empty.
    notes : list of str
        Why any intervals are missing.
    prob : float
    """

    eigenvalues: pd.Series
    correlations: pd.Series
    wilks_lambda: float
    p_values: pd.Series
    scalings: pd.DataFrame
    standardised: pd.DataFrame
    structure: pd.DataFrame
    centroids: pd.DataFrame
    intervals: pd.DataFrame
    notes: list[str]
    prob: float

    def _sections(self) -> list[Section]:
        axes = {
            "eigenvalue": self.eigenvalues,
            "share": self.eigenvalues / self.eigenvalues.sum(),
            "correlation": self.correlations,
            "p_value": self.p_values,
        }
        intervals: list[Section] = [f"{percent(self.prob)} credible intervals", self.intervals]
        features = self.standardised.index
        if len(features) > _MOST_FEATURES:
            shown = _largest(self.standardised)[1].index
            of, statistic = (self.intervals.index.get_level_values(n) for n in ("of", "statistic"))
            intervals[1] = self.intervals[of.isin(shown) | ~statistic.isin(_BY_FEATURE)]
        return [
            f"Wilks' lambda {number(self.wilks_lambda)}",
            pd.DataFrame(axes),
            *_largest(self.standardised, "Standardised coefficients"),
            *_largest(self.structure, "Structure (correlation with the axis)"),
            *("Centroids", self.centroids),
            *([] if self.intervals.empty else intervals),
            *self.notes,
        ]


def _largest(table: pd.DataFrame, title: str = "") -> tuple[str, pd.DataFrame]:
    """A long table's features, by their largest size on the first two axes."""
    if len(table) <= _MOST_FEATURES:
        return title, table
    sizes = table.iloc[:, :2].abs().max(axis=1)
    shown = table.iloc[np.argsort(-sizes.to_numpy(), kind="stable")[:_MOST_FEATURES]]
    return f"{title}: the {_MOST_FEATURES} largest of {len(table):,}", shown


def canonical(fit: Any, *, prob: float = 0.95) -> Canonical:
    """Report on Fisher's axes. For a posterior, they are those of its mean parameters.

    Parameters
    ----------
    fit : any fitted estimator of this package, or a pipeline or search that ends in one
        With class covariances the axes are those of their plain average.
    prob : float

    Returns
    -------
    Canonical

    References
    ----------
    Fisher (1936), "The use of multiple measurements in taxonomic problems", Annals of Eugenics 7.

    Examples
    --------
    >>> bl.canonical(bl.PluginLDA().fit(X, y)).eigenvalues.round(2).tolist()
    [32.19, 0.29]
    """
    check_prob(prob)
    fitted = Fitted.of(fit)
    fit = fitted.fit
    training, axes, moments = fit.training, fit.axes, fit.training.moments
    sds, n = np.sqrt(fit.draws.covariance.variances), moments.n
    ratio = 1.0 if getattr(fit.method, "covariance", None) == "mle" else n / moments.dof
    centred = fit.draws.mean_means - axes.origin
    values = _tables(ratio * axes.variances, axes.scalings, axes.loadings, sds, centred)

    names = [f"LD{i + 1}" for i in range(len(axes.variances))]
    features = training.names
    index = {"standardised": features, "structure": features, "centroids": training.classes}
    tables = {name: pd.DataFrame(values[name].T, labels, names) for name, labels in index.items()}
    sample, information = _sample_eigenvalues(training)
    p_values = _bartlett(sample, information, training)
    # Student moments are weighted, and selected features lucky. The test's law is not theirs.
    if fit.draws.typical_degrees or fitted.saw_labels:
        p_values[:] = np.nan
    rows = []
    if obstacle := _obstacle(fitted, sample):
        notes = [f"No intervals: {obstacle}."]
    else:
        doubts = _doubts(sample, training)
        notes = [f"No intervals for {names[i]}: {doubt}." for i, doubt in doubts.items()]
        assert fit.draws.with_density is not None
        draws = _drawn_tables(fit.draws.with_density, training, axes, ratio)
        # With fewer rows their bias, about features / rows, rivals their error, sqrt(2 / rows).
        if n < (least := 2 * moments.n_features**2) and len(doubts) < len(names):
            del draws["eigenvalue"], draws["correlation"]
            notes.append(f"No intervals for eigenvalues or correlations: they need {least:,} rows.")
        for i in (i for i in range(len(names)) if i not in doubts):
            for name, drawn in draws.items():
                widening = fit.estimate.widening if name == "standardised" else 1.0
                ends = widened_bounds(drawn[:, i].T, prob, widening)
                bounds = Interval.around(values[name][i], ends, prob)
                table = bounds.to_frame().assign(axis=names[i], statistic=name)
                rows.append(table.assign(of=index.get(name, "")))
    columns = ["axis", "statistic", "of", "estimate", "lower", "upper"]
    intervals = pd.concat(rows) if rows else pd.DataFrame(columns=columns)
    return Canonical(
        eigenvalues=pd.Series(values["eigenvalue"][:, 0], names),
        correlations=pd.Series(values["correlation"][:, 0], names),
        wilks_lambda=float(np.prod(1 / (1 + values["eigenvalue"]))),
        p_values=pd.Series(p_values, names),
        scalings=pd.DataFrame((axes.scalings / training.units.scale).T, features, names),
        intervals=intervals.set_index(columns[:3]),
        notes=notes,
        prob=prob,
        **tables,
    )


def _tables(
    eigenvalues: Floats, scalings: Floats, loadings: Floats, sds: Floats, centred: Floats
) -> dict[str, Floats]:
    """Each statistic, shaped (..., axes, entries)."""
    return {
        "eigenvalue": eigenvalues[..., None],
        "correlation": np.sqrt(eigenvalues / (1 + eigenvalues))[..., None],
        "standardised": scalings * sds[..., None, :],
        "structure": loadings / sds[..., None, :],
        "centroids": scalings @ centred.mT,
    }


def _drawn_tables(
    draws: Draws, training: Training, axes: FisherAxes, ratio: float
) -> dict[str, Floats]:
    """The statistics of each draw's own axes, signed to agree with the fit's."""
    means, scale = draws.means, training.units.scale
    factors = np.linalg.cholesky(draws.variables()["Sigma"][1]) / scale[:, None]
    variances, directions = principal_axes(np.linalg.solve(factors, means.mT).mT, training.shares)
    loadings = directions @ factors.mT
    signs = np.sign(np.vecdot(loadings, axes.scalings))[..., None]
    scalings = np.linalg.solve(factors.mT, directions.mT).mT
    centred = means - (training.shares @ means)[:, None]
    return _tables(
        ratio * variances,
        signs * scalings,
        signs * loadings,
        np.linalg.norm(factors, axis=2),
        centred,
    )


def _sample_eigenvalues(training: Training) -> tuple[Floats, float]:
    """Of the class means' scatter, relative to the covariance with which they are known.

    Also returns the mean share of a complete row's information that the gaps leave.
    """
    moments, lost = training.moments, training.gap_covariance
    if training.rank < moments.n_features or np.isnan(lost).any():
        return np.full(min(len(moments.counts) - 1, moments.n_features), np.nan), 1.0
    covariance = FactoredCovariance(moments.root / np.sqrt(moments.n))
    whitened = covariance.power(moments.means, -0.5)
    information = 1.0
    if lost.size:
        whitened_loss = covariance.power(covariance.power(lost, -0.5).T, -0.5)
        kept_shares, directions = np.linalg.eigh(np.eye(len(lost)) - whitened_loss)
        whitened = whitened @ directions * np.sqrt(np.maximum(kept_shares, 0))
        information = float(kept_shares.mean())
    return principal_axes(whitened, training.shares)[0], information


def _bartlett(eigenvalues: Floats, information: float, training: Training) -> Floats:
    """Bartlett's (1947) test, "Multivariate analysis", JRSS Supplement 9(2)."""
    moments = training.moments
    n_classes, p = moments.means.shape
    # A covariance entry needs two cells of a row, so gaps cost it twice over.
    share = information**2
    rows = max(share * moments.n - 1 - (p + n_classes) / 2, 0)
    statistics = rows * np.log1p(eigenvalues / share)[::-1].cumsum()[::-1]
    before = np.arange(len(eigenvalues))
    return chdtrc((p - before) * (n_classes - 1 - before), statistics)


def _obstacle(fitted: Fitted, eigenvalues: Floats) -> str | None:
    """Why no axis has intervals, if none can."""
    draws, moments = fitted.fit.draws, fitted.fit.training.moments
    least = max(10 * moments.n_features, 30)
    if not draws.is_posterior:
        return "a plug-in fit has no posterior"
    if not isinstance(draws, LinearDraws):
        return "they are for normal classes with one covariance"
    if fitted.saw_labels:
        return "an earlier step may have chosen the features by these same labels"
    if moments.n < least:
        return (
            f"{moments.n_features:,} features need {least:,} rows, and there are {moments.n:,.0f}"
        )
    if not isinstance(draws, SampledDraws):
        return "the conjugate prior draws no whole covariance. LKJPrior does"
    return "the rows leave the covariance singular" if np.isnan(eigenvalues).any() else None


def _doubts(eigenvalues: Floats, training: Training) -> dict[int, str]:
    """The axes that do not stand clear of noise and of their neighbours, and which it is.

    Noise inflates an eigenvalue by about (features + classes) / rows, and turns its axis. Credible
    intervals cover where that is small beside the gaps on either side.
    """
    (n_classes, p), n = training.moments.means.shape, training.moments.n
    roots = np.sqrt(n * eigenvalues)
    gaps = -np.diff(roots, append=0) / np.sqrt(1 + eigenvalues / 2)
    separate = np.minimum(gaps, np.append(np.inf, gaps[:-1])) > 4
    clear = roots > 3 + 1.5 * np.sqrt(p + n_classes)
    return {
        int(i): "its eigenvalue is too near another's" if clear[i] else "it is not clear of noise"
        for i in np.flatnonzero(~(separate & clear))
    }
