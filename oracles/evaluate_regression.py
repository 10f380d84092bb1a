"""Freezes scikit-learn's regression metrics and SciPy's correlations."""

import warnings
from typing import Any

import numpy as np
from evaluation import Case, Row, case, figure, freeze
from scipy import stats
from sklearn import metrics

Spec = dict[str, Any]
AVERAGED = [
    "mean_squared_error",
    "root_mean_squared_error",
    "mean_absolute_error",
    "median_absolute_error",
    "mean_absolute_percentage_error",
    "r2_score",
    "explained_variance_score",
    "mean_pinball_loss",
    "d2_pinball_score",
    "d2_absolute_error_score",
]
LOGS = ["mean_squared_log_error", "root_mean_squared_log_error"]
VARIANCES = ["r2_score", "explained_variance_score"]
PAIR: Spec = {"task": "regression", "truth": ["y"], "prediction": ["p"]}


def specs(names: list[str], **arguments: Any) -> list[Spec]:
    return [{"name": name} | arguments for name in names]


def powers(*values: float) -> list[Spec]:
    return [m for power in values for m in specs(["mean_tweedie_deviance", "d2_tweedie_score"], power=power)]


QUANTILES = [m for a in (0, 0.1, 0.75, 1) for m in specs(["mean_pinball_loss", "d2_pinball_score"], alpha=a)]
UNFORCED = specs(VARIANCES, force_finite=False)
ANY_VALUES = specs([*AVERAGED, "max_error"]) + QUANTILES + UNFORCED
POSITIVE = specs([*LOGS, "mean_poisson_deviance", "mean_gamma_deviance"]) + powers(-1.5, 0, 1, 1.4, 2, 3)


def spelled(number: int, spec: Spec) -> Spec:
    written = spec | {"as": f"{spec['name']}_{number}"}
    if "multioutput" in spec:
        written["multioutput"] = [str(word) for word in np.atleast_1d(spec["multioutput"])]
    return written


def groups(by: Any) -> list[tuple[str | None, Any]]:
    names = [] if by is None else sorted(set(by))
    return [(None, slice(None)), *((f"g={name}", np.asarray(by) == name) for name in names)]


def answer(spec: Spec, y: Any, p: Any, w: Any, sliced: bool) -> Any:
    arguments = {key: value for key, value in spec.items() if key != "name"}
    if spec["name"] != "max_error":
        arguments["sample_weight"] = w
    try:
        return getattr(metrics, spec["name"])(y, p, **arguments)
    except (ValueError, ZeroDivisionError):
        if sliced:
            return np.nan
        raise


def scored(name: str, asked: list[Spec], y: Any, p: Any, w: Any = None, by: Any = None, lists: str = "") -> Case:
    """lists names the sides, y and p, that are one column of lists."""
    y, p = np.asarray(y), np.asarray(p)
    columns: dict[str, Any] = {}
    options: Spec = {"task": "regression", "metrics": [spelled(*entry) for entry in enumerate(asked)]}
    for option, side, values in (("truth", "y", y), ("prediction", "p", p)):
        whole = values.ndim == 1 or side in lists
        its = {side: values} if whole else {f"{side}{i}": column for i, column in enumerate(values.T)}
        columns, options[option] = columns | its, list(its)
    labels = [str(i) for i in range(y.shape[1])] if "y" in lists else options["truth"]
    if w is not None:
        columns["w"], options["weight"] = w, "w"
    if by is not None:
        columns["g"], options["by"] = by, ["g"]
    figures: list[Row] = []
    for group, rows in groups(by):
        weights = None if w is None else np.asarray(w)[rows]
        for spec, written in zip(asked, options["metrics"], strict=True):
            value = answer(spec, y[rows].astype(float), p[rows].astype(float), weights, group is not None)
            if spec.get("multioutput") == "raw_values":
                each = zip(labels, np.broadcast_to(value, len(labels)), strict=True)
                figures += [figure(written["as"], its, label, group) for label, its in each]
            else:
                figures.append(figure(written["as"], value, slice=group))
    return case(name, options, columns, figures)


def one_output(draw: np.random.Generator) -> list[Case]:
    y = draw.gamma(2, 3, 600).round(3) + 0.001
    p = (y * draw.lognormal(0, 0.3, 600)).round(3) + 0.001
    w, by = draw.random(600).round(3) * (draw.random(600) > 0.1), draw.choice(["a", "b", "c"], 600)
    counts, noise = draw.poisson(2, 60), draw.normal(size=(2, 200))
    steps, zeros = np.arange(10.0), np.zeros(10)
    median = specs(["median_absolute_error", "d2_absolute_error_score"])
    return [
        scored("positive", ANY_VALUES + POSITIVE, y, p, by=by),
        scored("weighted", ANY_VALUES + POSITIVE, y, p, w, by),
        scored("signed", ANY_VALUES + powers(0), noise[0, :41], noise[1, :41]),
        scored("negative truth and power", powers(-1), y[:50] - 2, p[:50]),
        scored("counts", ANY_VALUES + powers(1, 1.5), counts, draw.integers(1, 5, 60), draw.integers(0, 4, 60)),
        scored("ties", ANY_VALUES, counts, draw.integers(1, 5, 60)),
        scored("float32", ANY_VALUES, y[:30].astype(np.float32), p[:30].astype(np.float32)),
        scored("large mean", ANY_VALUES, 1e9 + noise[0], 1e9 + noise[0] + noise[1] / 3),
        scored("large weighted mean", ANY_VALUES, 1e9 + noise[0], 1e9 + noise[0] + noise[1] / 3, w[:200]),
        scored("large bias", specs(VARIANCES), noise[0], 1e9 + noise[0] + noise[1] / 3),
        scored("tiny logs", specs(LOGS), y[:20] * 1e-9, p[:20] * 1e-9, w[:20]),
        scored("zero truth", specs(["mean_absolute_percentage_error"]), [0.0], [1.0]),
        scored("one row", ANY_VALUES + POSITIVE, [3.0], [5.0]),
        scored("constant and right", ANY_VALUES, [2.0] * 4, [2.0] * 4),
        scored("constant and wrong", ANY_VALUES, [2.0] * 4, [2.0, 1, 2, 4]),
        scored("negative weights", specs(AVERAGED[:3] + VARIANCES), y[:3], p[:3], [-1.0, -2, -3]),
        scored("tenths", median, steps, zeros, [0.1] * 10),
        scored("seven tenths", median, steps, zeros, [0.7] * 10),
        scored("no weight after the middle", median, steps[:6], zeros[:6], [1.0, 1, 0, 0, 1, 1]),
        scored(
            "poor slices",
            ANY_VALUES + powers(0, 1),
            [1.0, 2, 2, 3, 4, 5, 7],
            p[:7],
            [1.0, 1, 1, 0, 0, 2, 1],
            list("abbccdd"),
        ),
    ]


def many_errors() -> list[Case]:
    """Only the errors near the median of so many rows are sorted."""

    def tiled(name: str, errors: list[Any], weights: list[float] | None = None, by: list[str] | None = None) -> Case:
        times = 45_000 // len(errors)
        y = np.array(errors * times, float)
        asked = specs(["median_absolute_error"], multioutput="raw_values")
        return scored(name, asked, y, 0 * y, weights and weights * times, by and by * times)

    return [
        tiled("a gap at the median", [0, 2, 3000, -1000], by=list("aabb")),
        tiled("medians at both ends", [[0, 9], [0, 1], [5, 9]]),
        tiled("close errors", [100.3, 100.1, 7, 100.2, 100.4, 900]),
        tiled("no weight in the gap", [1, 2, 30, 400, 5000], [0.5, 0.75, 0, 1, 0.25]),
        tiled("a weighted median", [1, 20, 300, 4000], [0.1, 0.2, 0.3, 0.7]),
    ]


def several_outputs(draw: np.random.Generator) -> list[Case]:
    y = (draw.gamma(2, 1, (40, 3)) * [1, 10, 100]).round(2)
    p = (y * draw.lognormal(0, 0.3, y.shape)).round(2)
    w, by = draw.random(40), draw.choice(["a", "b"], 40)
    modes = ("uniform_average", "raw_values", [0.5, 2, -1])
    asked = [m for mode in modes for m in specs(AVERAGED + LOGS, multioutput=mode)]
    asked += specs(VARIANCES, multioutput="variance_weighted")
    unforced = specs(VARIANCES, multioutput="variance_weighted", force_finite=False)
    return [
        scored("columns", asked, y, p),
        scored("lists", asked, y, p, w, by, lists="yp"),
        scored("columns against lists", asked, y, p, w, lists="p"),
        scored("lists against columns", asked, y, p, lists="y"),
        scored("one row of outputs", asked, y[:1], p[:1]),
        scored("one constant output", asked + unforced, y * [1, 0, 1], p),
        scored("constant outputs", asked, y * 0, p * [1, 0, 1]),
        scored("raw values of one output", specs(AVERAGED, multioutput="raw_values"), y[:, 0], p[:, 0]),
    ]


def defaults(draw: np.random.Generator) -> list[Case]:
    columns = dict(zip("ypq", draw.normal(size=(3, 30)), strict=True))
    usual = ["mean_absolute_error", "mean_squared_error", "root_mean_squared_error", "r2_score"]
    figures = [figure(name, getattr(metrics, name)(columns["y"], columns["p"])) for name in usual]
    # scikit-learn's mean of 0.1s is a little off, and it divides by the square of that error.
    constant = {"y": [0.1] * 3, "p": [0.1, 0.2, 0.3]}
    return [
        case("defaults", PAIR, columns, figures),
        case("inexact constant", PAIR | {"metrics": specs(VARIANCES)}, constant, [figure(n, 0) for n in VARIANCES]),
    ]


def refusals() -> list[Case]:
    def refused(error: str, asked: list[Spec], y: Any, p: Any, **options: Any) -> Case:
        columns = {"y": y, "p": p, "w": [1.0, -1.0]}
        return case(error, PAIR | {"metrics": asked} | options, columns, error=error)

    plain, lists, squared = [1.0, 2.0], [[1.0, 2.0], [3.0, 5.0]], ["mean_squared_error"]
    return [
        refused('row 2: column "y" holds -1, but mean_squared_log_error needs', specs(LOGS), [1.0, -1.0], plain),
        refused('row 1: column "p" holds -2', specs(LOGS), [1.0, -1.0], [-2.0, 1.0]),
        refused('"p" holds 0, but mean_poisson_deviance', specs(["mean_poisson_deviance"]), [0.0, 1.0], [1.0, 0.0]),
        refused("needs values of at least 0", powers(1.5), [1.0, -0.5], plain),
        refused('"y" holds 0, but mean_gamma_deviance', specs(["mean_gamma_deviance"]), [0.0, 1.0], plain),
        refused('"p" holds -1, but mean_tweedie_deviance', powers(-1), [-1.0, 1.0], [1.0, -1.0]),
        refused("must be at most 0 or at least 1", powers(0.5), plain, plain),
        refused("never varies", powers(0), [2.0, 2.0], plain),
        refused("no deviance to explain", powers(1.5), [2.0, 2.0], plain),
        refused("the weights sum to zero", specs(squared), plain, plain, weight="w"),
        refused('row 2: column "w" holds -1', specs(["median_absolute_error"]), plain, plain, weight="w"),
        refused("max_error: it scores one output", specs(["max_error"]), lists, lists),
        refused("mean_tweedie_deviance: it scores one output", powers(1), lists, lists),
        refused("multioutput sum to zero", specs(squared, multioutput=["1", "-1"]), lists, lists),
        refused("has 3 weights, but there are 2", specs(squared, multioutput=["1", "2", "3"]), lists, lists),
        refused("need more than one output", specs(squared, multioutput=["1"]), plain, plain),
        refused('has "variance_weighted"', specs(squared, multioutput=["variance_weighted"]), lists, lists),
        refused('row 2: column "y" lists 1 values', specs(squared), [[1.0, 2.0], [3.0]], lists),
        refused("lists 2 values, but the truth has 1", specs(squared), plain, lists),
        refused("holds an empty list", specs(squared), [[], [3.0]], lists),
        refused("truth has 2 columns, but the prediction has 1", specs(squared), plain, plain, truth=["y", "w"]),
    ]


def correlated(name: str, y: Any, p: Any, by: Any = None, option: str = "score") -> Case:
    columns: dict[str, Any] = {"y": y, "p": p}
    options: Spec = {"task": "similarity", "truth": ["y"], option: "p" if option == "score" else ["p"]}
    if by is not None:
        columns["g"], options["by"] = by, ["g"]
    figures = []
    for group, rows in groups(by):
        a, b = (np.asarray(side, float)[rows] for side in (y, p))
        for metric, function in (("pearson", stats.pearsonr), ("spearman", stats.spearmanr)):
            figures.append(figure(metric, function(a, b).statistic if len(a) > 1 else np.nan, slice=group))
    return case(name, options, columns, figures)


def compared(draw: np.random.Generator) -> Case:
    """The tolerances are four standard errors of the difference between two sets of resamples."""
    resamples, y = 4000, draw.integers(0, 26, 200) / 5
    old = (y / 5 + draw.normal(0, 0.3, 200)).round(2)
    runs = {"old": old, "new": (0.9 * old + y / 70 + draw.normal(0, 0.1, 200)).round(2)}

    def pearson(a: Any, b: Any, axis: int) -> Any:
        return stats.pearsonr(a, b, axis=axis).statistic

    def spearman(a: Any, b: Any, axis: int) -> Any:
        return pearson(stats.rankdata(a, axis=axis), stats.rankdata(b, axis=axis), axis)

    figures, baselines = [], {}
    for run, p in runs.items():
        for function, value in ((pearson, stats.pearsonr(y, p)[0]), (spearman, stats.spearmanr(y, p)[0])):
            found = stats.bootstrap((y, p), function, paired=True, method="percentile", n_resamples=resamples, rng=1)
            (low, high), drawn = found.confidence_interval, found.bootstrap_distribution
            row = figure(function.__name__, value) | {"run": run, "delta": None, "p_value": None}
            for end, near in (("ci_low", low), ("ci_high", high)):
                row[end] = {"near": near, "within": 0.07 * (high - low)}
            if run == "old":
                baselines[function] = value, drawn
            else:
                row["delta"] = delta = value - baselines[function][0]
                far = np.mean(abs(drawn - baselines[function][1] - delta) >= abs(delta))
                row["p_value"] = {"near": far, "within": 4 * np.sqrt(2 * far * (1 - far) / resamples)}
            figures.append(row)
    options = {"task": "similarity", "truth": ["y"], "baseline": "old", "bootstrap": resamples}
    options["runs"] = [{"key": run, "value": {"score": run}} for run in runs]
    return case("compared", options, {"y": y} | runs, figures)


def similarity(draw: np.random.Generator) -> list[Case]:
    y = draw.integers(0, 26, 500) / 5
    p, by = y / 5 + draw.normal(0, 0.3, 500), draw.choice(["a", "b", "c"], 500)
    options = {"task": "similarity", "truth": ["y"], "score": "p"}
    return [
        correlated("graded pairs", y, p.astype(np.float32), by=by),
        correlated("ties on both sides", y, p.round(1), option="prediction"),
        correlated("no ties", p[:50], draw.normal(size=50)),
        correlated("large mean", 1e9 + y[:80], 1e9 + p[:80]),
        correlated("yes or no", y[:40] > 2, p[:40]),
        correlated("reversed", [1, 2, 3], [9.0, 4.0, 1.0]),
        correlated("signed zeros", [0.0, -0.0, 1.0, -1.0], [-0.0, 2.0, 0.0, 1.0]),
        correlated("constant", [0.1] * 5, p[:5]),
        correlated("poor slices", [1, 2, 2, 3, 4], p[:5], by=list("abbcc")),
        case("one row", options, {"y": [1.0], "p": [2.0]}, error="at least two rows"),
        case("both", options | {"prediction": ["p"]}, {"y": y[:3], "p": p[:3]}, error="one column"),
        compared(np.random.default_rng(3)),
    ]


def main() -> None:
    warnings.simplefilter("ignore")
    draw = np.random.default_rng(9)
    freeze("regression", one_output(draw) + many_errors() + several_outputs(draw) + defaults(draw) + refusals())
    freeze("similarity", similarity(draw))


if __name__ == "__main__":
    main()
