"""The examples and the docs' snippets run, and say what the docs say that they do."""

import re
from pathlib import Path

import pytest

import bayes_lda
from examples import credit_default, growing_sample, imbalanced_decisions, many_classes, messy_table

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


def test_the_api_page_has_every_public_name():
    listed = set(re.findall(r"^::: bayes_lda\.(\w+)$", (ROOT / "docs/api.md").read_text(), re.M))
    assert listed == set(bayes_lda.__all__) - {"ConvergenceWarning", "DataWarning"}


@pytest.mark.parametrize(
    ("run", "figures", "finding"),
    [
        # NUTS has its own tests, and compiling two more models would add minutes.
        (lambda folder: credit_default.main(folder, "gibbs"), 4, "963   1  28   8"),
        (imbalanced_decisions.main, 1, "cannot tell them apart"),
        (growing_sample.main, 1, "log_loss"),
        (many_classes.main, 2, "Wilks' lambda"),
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
