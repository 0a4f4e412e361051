"""The migration from format 1, which stored the records of version 0.1 field by field."""

from typing import Any

import numpy as np

from bayes_lda.draws.linear import score_vectors
from bayes_lda.estimators.file.settings import decode
from bayes_lda.support.kinds import KINDS

type Record = dict[str, Any]


def migrate(document: Any, tree: Any) -> tuple[Record, dict[str, Record]]:
    """Return the contents and the groups of arrays that the current format would hold."""
    saved = _plain(document, tree["bayes_lda"])
    parameters, state = saved["settings"], saved["state"]
    training, batches = state["_training"], state["_moments"]
    density, posterior, constants = _draws(state["_rules"])
    groups = {"posterior": posterior, "density": constants, "training": _training(training)}
    contents = {
        "estimator": saved["estimator"],
        "parameters": parameters,
        "density": density,
        "n_components": state["_n_features_out"],
        "classes": state["classes_"],
        "columns": {
            "names": training["scaling"]["names"],
            "text_names": "feature_names_in_" in state,
            "rounding": (batches or training["moments"])["rounding"],
        },
    }
    if batches is not None:
        groups["batches"], contents["batch_classes"] = _moments(batches), batches["classes"]
    if saved["estimator"] == "PluginLDA":
        method = KINDS["plug-in"](*(parameters[n] for n in ("covariance", "solver", "shrinkage")))
        chosen = {"solver": state["solver_"], "shrinkage": state["shrinkage_"]}
        return contents | {"method": method, "chosen": chosen, "diagnostics": None}, groups
    run = state["_posterior"]
    groups["sample_stats"] = run["stats"]
    method = KINDS["external"](state["seed_"])
    if run["prior"] is not None:
        sizes = (parameters[name] for name in ("chains", "draws", "tune", "target_accept"))
        method = KINDS["posterior"](run["prior"], "auto", *sizes, state["seed_"])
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


def _moments(moments: Record) -> Record:
    return {"counts": moments["counts"], "means": moments["means"], "scatter_root": moments["root"]}


def _training(training: Record) -> Record:
    scaling, weights = training["scaling"], training["relations"]["weights"]
    ignored = np.delete(np.arange(len(scaling["names"])), scaling["kept"])
    # Each relation was solved for its last ignored column of weight -1.
    determined = np.array([ignored[row[ignored] == -1][-1] for row in weights], dtype=int)
    constants = np.zeros(len(scaling["names"]))
    constants[ignored] = training["ignored_centre"]
    constants[determined] = 0
    return _moments(training["moments"]) | {
        **{name: scaling[name] for name in ("kept", "centre", "scale")},
        "observed_means": training["observed_means"],
        "relation_weights": weights,
        "relation_totals": training["relations"]["totals"],
        "determined": determined,
        "constants": constants,
    }


def _draws(rules: Record) -> tuple[str, Record, Record]:
    """The density's kind, variables and constants. Format 1 held them in standard units."""
    centre, scale, spread = (
        rules["scaling"]["centre"],
        rules["scaling"]["scale"],
        rules["covariance"],
    )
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
