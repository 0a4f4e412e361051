"""The migration from format 1, which stored the records of version 0.1 field by field."""

from dataclasses import replace
from typing import Any

import numpy as np

from bayes_lda.draws.linear import score_vectors
from bayes_lda.estimators.file.settings import decode
from bayes_lda.inference.sampling import RUN_LIMITS
from bayes_lda.support.kinds import KINDS

type Record = dict[str, Any]


def migrate(document: Any, tree: Any) -> tuple[Record, dict[str, Record]]:
    """Return the contents and the groups of arrays that the current format would hold."""
    saved = _plain(document, tree["bayes_lda"])
    parameters = saved["settings"]
    state = saved["state"]
    training = state["_training"]
    batches = state["_moments"]
    density, posterior, constants = _draws(state["_rules"])
    groups = {"posterior": posterior, "density": constants, "training": _training(training)}
    contents = {
        "estimator": saved["estimator"],
        "parameters": parameters,
        "density": density,
        "n_components": state["_n_features_out"],
        "widening": 1.0,
        "training": _described(training["moments"], state),
        "batches": batches and _described(batches, state),
    }
    if batches is not None:
        groups["batches"] = _moments(batches)
    elif not np.array_equal(training["observed_means"], training["moments"]["means"]):
        groups["training"]["gap_covariance"] = np.full((1, 1), np.nan)
    if saved["estimator"] == "PluginLDA":
        method = KINDS["plug-in"](*(parameters[n] for n in ("covariance", "solver", "shrinkage")))
        chosen = {"solver": state["solver_"], "shrinkage": state["shrinkage_"]}
        return contents | {"method": method, "chosen": chosen, "diagnostics": None}, groups
    run = state["_posterior"]
    groups["sample_stats"] = run["stats"]
    method = KINDS["external"](state["seed_"])
    if isinstance(run["prior"], KINDS["LKJPrior"]):
        run["prior"] = replace(run["prior"], axes="features")  # the only axes of version 0.1
    if run["prior"] is not None:
        # These sizes only guide the refits of loo. Version 0.1 set no limit on them.
        sizes = (min(parameters[name], most) for name, most in RUN_LIMITS.items())
        target_accept, seed = parameters["target_accept"], state["seed_"]
        method = KINDS["posterior"](run["prior"], "auto", *sizes, target_accept, seed)
    chosen = {"parameter_prior": run["prior"]}
    return contents | {
        "method": method,
        "chosen": chosen,
        "diagnostics": run["diagnostics"],
    }, groups


def _plain(value: Any, arrays: Any) -> Any:
    """Decode format 1's JSON, with every record but the priors as a dict of its fields."""
    match value:
        case list():
            return [_plain(part, arrays) for part in value]
        case {"record": name, "fields": parts}:
            fields = {key: _plain(part, arrays) for key, part in parts.items()}
            return KINDS[name](**fields) if name.endswith("Prior") else fields
        case {"mapping": pairs}:
            return dict(_plain(pairs, arrays))
        case {"array": name}:
            return np.array(arrays[name].values)
        case {"tuple": items}:
            return tuple(_plain(items, arrays))
    return decode(value)


def _described(moments: Record, state: Record) -> Record:
    columns = state["_training"]["scaling"]["names"]
    n = moments["counts"].sum()
    naming = "none" if columns == [f"x{j}" for j in range(len(columns))] else "other"
    return {
        "columns": columns,
        "naming": "text" if "feature_names_in_" in state else naming,
        "rounding": np.full(len(columns), moments["rounding"]),
        "levels": {},
        "drops_first": False,
        "ordered_labels": False,
        "classes": moments["classes"],
        "expected_classes": None,
        "weights": [round(n), n, n, True],
    }


def _moments(moments: Record) -> Record:
    return {"counts": moments["counts"], "means": moments["means"], "scatter_root": moments["root"]}


def _training(training: Record) -> Record:
    scaling = training["scaling"]
    weights = training["relations"]["weights"]
    ignored = np.delete(np.arange(len(scaling["names"])), scaling["kept"])
    # Each relation was solved for its last ignored column of weight -1.
    determined = np.array([ignored[row[ignored] == -1][-1] for row in weights], dtype=int)
    stand_ins = np.zeros(len(scaling["names"]))
    stand_ins[ignored] = training["ignored_centre"]
    stand_ins[determined] = 0
    return _moments(training["moments"]) | {
        **{name: scaling[name] for name in ("kept", "centre", "scale")},
        "observed_means": training["observed_means"],
        "relation_weights": weights,
        "relation_totals": training["relations"]["totals"],
        "determined": determined,
        "constant": np.setdiff1d(ignored, determined),
        "stand_ins": stand_ins,
        "gap_covariance": np.empty((0, 0)),
    }


def _draws(rules: Record) -> tuple[str, Record, Record]:
    """The density's kind, variables and constants. Format 1 held them in standard units."""
    centre = rules["scaling"]["centre"]
    scale = rules["scaling"]["scale"]
    spread = rules["covariance"]
    variables = {
        "pi": rules["proportions"],
        "mu": centre + scale * rules["means"],
        "coef": score_vectors(rules["coef"]) / scale,
    }
    if "matrices" in spread:
        variables["sigma"] = spread["sds"] * scale
        variables["Sigma"] = spread["matrices"] * np.outer(scale, scale)
        return "normal, sampled", variables, {"stride": spread["stride"]}
    if "mixing" in spread:
        prior_scale = {"scale_root": spread["scale"]["root"], "strength": spread["scale"]["ridge"]}
        return "normal, conjugate", variables, spread | prior_scale
    constants = {"covariance_root": spread["root"], "ridge": spread["ridge"]}
    return "normal, point estimate", variables, constants
