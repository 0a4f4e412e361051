"""One class against the rest, which is how curves and cut-offs see the scores."""

from dataclasses import dataclass
from typing import Any, Self

from bayes_lda.analysis.performance.design import Design
from bayes_lda.analysis.performance.scores import Scores, against_rest
from bayes_lda.data.weights import WeightSums
from bayes_lda.draws.decisions import positive_position
from bayes_lda.support.arrays import Floats, Mask


@dataclass(frozen=True, eq=False)
class OneClass:
    """For the rows that have weight: their scores for ``positive``, and whether they are of it."""

    scores: Floats
    truth: Mask
    positive: Any
    design: Design

    @classmethod
    def of(cls, scored: Scores, positive: Any) -> Self:
        k = scored_position(scored, positive)
        counted = scored.weights > 0
        truth = scored.codes[counted] == k
        label = scored.classes.tolist()[k]
        if truth.all() or not truth.any():
            raise ValueError(f"y needs rows both of class {label!r} and of the others.")
        return cls(against_rest(scored, k)[counted], truth, label, design_of(scored))


def scored_position(scored: Scores, positive: Any) -> int:
    """The position of the class to score: by default the scores' own, or the second of two."""
    k = positive_position(scored.classes, scored.positive if positive is None else positive)
    if scored.positive is not None and scored.classes[k] != scored.positive:
        raise ValueError(
            f"These scores were given as higher for class {scored.positive!r}. To study "
            f"{positive!r}, give from_scores the scores that are higher for it, with positive=."
        )
    return k


def design_of(scored: Scores) -> Design:
    """That of the rows that have weight."""
    weights = scored.weights
    are_counts = WeightSums.of(weights, len(weights)).whole
    return Design(weights, are_counts, scored.groups, scored.worth)[weights > 0]
