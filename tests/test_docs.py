"""The examples and the docs' snippets run, and say what the docs say that they do."""

import doctest
import inspect
import re
from pathlib import Path

import pytest

import bayes_lda
from examples import (
    biomarker_panel,
    credit_default,
    forensic_glass,
    growing_sample,
    imbalanced_decisions,
    many_classes,
    messy_table,
    which_model,
)

ROOT = Path(__file__).parents[1]
SNIPPET = re.compile(r"^```python\n(.*?)^```", re.S | re.M)
PAGES = [
    p
    for p in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if SNIPPET.search(p.read_text())
]


@pytest.mark.filterwarnings("ignore::FutureWarning")  # ArviZ's own use of xarray
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_snippets_run_and_their_fits_converge(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(compile("\n".join(SNIPPET.findall(page.read_text())), page.name, "exec"), names)
    assert names["fit"].diagnostics_.ok


def public_calls():
    """The functions, estimators and priors, and the methods that this package defines on them."""
    for module in (bayes_lda, bayes_lda.plots):
        for item in (getattr(module, name) for name in module.__all__):
            if inspect.isfunction(item) or hasattr(item, "kind"):
                yield item
            for name, method in inspect.getmembers(item, inspect.isroutine):
                ours = (getattr(method, "__module__", None) or "").startswith("bayes_lda")
                if (
                    inspect.isclass(item)
                    and ours
                    and name[0] != "_"
                    and name not in ("hold", "around")
                ):
                    yield method


@pytest.fixture(scope="module")
def assumed_names():
    names = {}
    exec(SNIPPET.search((ROOT / "docs/api.md").read_text())[1], names)
    return names


@pytest.mark.filterwarnings("ignore:PyTensor could not link to a BLAS")
@pytest.mark.parametrize("call", dict.fromkeys(public_calls()), ids=lambda call: call.__qualname__)
def test_each_public_call_is_described_and_its_example_runs(
    call, assumed_names, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    text = inspect.getdoc(call)
    for name in inspect.signature(call).parameters.keys() - {"self"}:
        assert re.search(rf"\b{name}\b", text.partition("Parameters\n")[2])
    assert "Returns\n" in text or inspect.isclass(call) or call.__name__ == "save"
    example = doctest.DocTestParser().get_doctest(text, dict(assumed_names), "example", None, None)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert (failed, attempted > 0) == (0, True)


def test_the_api_page_has_every_public_name():
    listed = set(re.findall(r"^::: bayes_lda\.(\w+)$", (ROOT / "docs/api.md").read_text(), re.M))
    assert listed == set(bayes_lda.__all__) - {"ConvergenceWarning", "DataWarning"}


@pytest.mark.parametrize(
    ("run", "figures", "finding"),
    [
        # NUTS has its own tests, and compiling two more models would add minutes.
        (lambda folder: credit_default.main(folder, "gibbs"), 4, "963   1  28   8"),
        (imbalanced_decisions.main, 1, "cannot tell them apart"),
        (biomarker_panel.main, 1, "positive='Impaired'"),
        (forensic_glass.main, 1, "Likelihood ratio of headlamp"),
        (growing_sample.main, 1, "log_loss"),
        (many_classes.main, 2, "Wilks' lambda"),
        (which_model.main, 1, "Try Bayesian"),
    ],
)
def test_examples_save_their_figures(run, figures, finding, tmp_path, capsys):
    run(tmp_path)
    assert len(list(tmp_path.glob("*.png"))) == figures
    assert finding in capsys.readouterr().out


def test_an_example_repeats_exactly(tmp_path, capsys):
    results = []
    for _ in range(2):
        messy_table.main(tmp_path)
        results.append((capsys.readouterr().out, (tmp_path / "penguins.png").read_bytes()))
    assert results[0] == results[1]
    assert "'body_mass_kg' (determined by 'body_mass_g')" in results[0][0]
