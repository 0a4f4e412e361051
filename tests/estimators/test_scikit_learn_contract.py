import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

from bayes_lda import BayesianLDA, BayesianQDA, LKJPrior, PanelSelector, PluginLDA, PluginQDA
from tests.helpers import small_stack

ESTIMATORS = [
    PluginLDA(),
    PluginQDA(pooling=0.5, shrinkage="auto"),
    BayesianLDA(draws=20),
    BayesianLDA(tails="student", draws=20),
    BayesianQDA(draws=20),
    small_stack(draws=20),
    PanelSelector(2),
]

# The checks use short runs, and tables that are often degenerate.
pytestmark = pytest.mark.filterwarnings(
    "ignore::bayes_lda.DataWarning", "ignore::bayes_lda.ConvergenceWarning"
)


def expected_failures(_):
    reason = "Its table has a column that is constant within each class, which is refused by name."
    return dict.fromkeys(
        ["check_sample_weights_shape", "check_sample_weights_not_overwritten"], reason
    )


@estimator_checks.parametrize_with_checks(ESTIMATORS, expected_failed_checks=expected_failures)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_dataframe_column_names_consistency,
        estimator_checks.check_set_output_transform,
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_set_output_transform_polars,
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_get_feature_names_out_error,
    ],
)
def test_frame_and_output_checks(estimator, check):
    check(type(estimator).__name__, estimator)


def test_parallel_search_over_a_pipeline_on_polars_repeats_a_serial_one(iris):
    X, y = pl.from_pandas(iris[0]), iris[1]
    pipeline = make_pipeline(StandardScaler(), BayesianLDA(draws=400))
    grid = {"bayesianlda__parameter_prior": [LKJPrior(eta=1), LKJPrior(eta=50)]}
    serial, parallel = (
        GridSearchCV(pipeline, grid, cv=2, scoring="neg_log_loss", n_jobs=jobs).fit(X, y)
        for jobs in (1, 2)
    )
    assert_allclose(parallel.cv_results_["mean_test_score"], serial.cv_results_["mean_test_score"])
    assert parallel.score(X, y) > -0.1
