"""Run every example, and refresh the figures and the tables that the docs take from them."""

import shutil

from examples import (
    biomarker_panel,
    credit_default,
    extended_model,
    forensic_glass,
    growing_sample,
    imbalanced_decisions,
    many_classes,
    messy_table,
    which_model,
)
from examples.common import DOCS, OUTPUT, publish

if __name__ == "__main__":
    for example in (credit_default, growing_sample, many_classes, messy_table, extended_model):
        example.main(OUTPUT)
    for example in (biomarker_panel, forensic_glass):
        example.main(OUTPUT)
    rates = imbalanced_decisions.main(OUTPUT)
    publish("decisions.md", "rates", rates.rename_axis("Rule").reset_index())
    scores = which_model.main(OUTPUT).map("{:.3f}".format)
    publish("models.md", "scores", scores.rename_axis("Model").reset_index())
    pages = "".join(page.read_text() for page in DOCS.glob("*.md"))
    for figure in OUTPUT.glob("*.png"):
        if f"figures/{figure.name}" in pages:
            shutil.copy(figure, DOCS / "figures")
