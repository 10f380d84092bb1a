"""Freezes scikit-learn's areas, curves and losses for the evaluate stage."""

import warnings
from typing import Any

import numpy as np
from evaluation import Case, Row, case, figure, freeze
from sklearn import calibration, metrics

Metric = dict[str, Any]
CURVES = {
    "roc_curve": ("fpr", "tpr", "threshold"),
    "precision_recall_curve": ("precision", "recall", "threshold"),
    "det_curve": ("fpr", "fnr", "threshold"),
    "calibration_curve": ("prob_true", "prob_pred"),
}


def metric(name: str, **arguments: Any) -> Metric:
    return {"name": name, "as": "_".join([name, *map(str, arguments.values())])} | arguments


def spelled(m: Metric) -> Metric:
    texts = ("pos_label", "normalize", "scale_by_half")
    return {key: str(value).lower() if key in texts else value for key, value in m.items()}


def answer(m: Metric, truth: Any, score: Any, weight: Any, labels: Any = None) -> Any:
    arguments = {key: None if value == "none" else value for key, value in m.items() if key not in ("name", "as")}
    if weight is not None:
        arguments["sample_weight"] = weight
    if m["name"] == "auc":
        if arguments.pop("curve", "roc") == "roc":
            return metrics.auc(*metrics.roc_curve(truth, score, **arguments)[:2])
        return metrics.auc(*metrics.precision_recall_curve(truth, score, **arguments)[1::-1])
    if labels is not None and m["name"] in ("log_loss", "brier_score_loss", "hinge_loss", "top_k_accuracy_score"):
        arguments["labels"] = labels
    return getattr(calibration if m["name"] == "calibration_curve" else metrics, m["name"])(truth, score, **arguments)


def points(m: Metric, arrays: Any, **cells: Any) -> list[Row]:
    return [
        cells
        | {name: values[i] if i < len(values) else None for name, values in zip(CURVES[m["name"]], arrays, strict=True)}
        for i in range(len(arrays[0]))
    ]


def scored(
    name: str,
    asked: list[Metric],
    truth: Any,
    score: Any,
    weight: Any = None,
    labels: Any = None,
    by: Any = None,
    stored: dict[str, Any] | None = None,
    options: dict[str, Any] | None = None,
) -> Case:
    """Stored and options replace columns and options with other spellings of the same."""
    truth, score, weight = np.asarray(truth), np.asarray(score), None if weight is None else np.asarray(weight, float)
    figures: list[Row] = []
    outputs: dict[str, list[Row]] = {m["as"]: [] for m in asked if m["name"] in CURVES}
    groups: list[tuple[str | None, Any]] = [(None, slice(None))]
    for group, rows in groups + ([] if by is None else [(f"g={value}", by == value) for value in np.unique(by)]):
        for m in asked:
            found = answer(m, truth[rows], score[rows], None if weight is None else weight[rows], labels)
            if m["name"] in CURVES:
                outputs[m["as"]] += points(m, found, slice=group)
            elif np.ndim(found):
                figures += [figure(m["as"], value, str(its), group) for its, value in zip(labels, found, strict=True)]
            else:
                figures.append(figure(m["as"], found, slice=group))
    columns = {"y": truth, "s": score, "w": weight, "g": by} | (stored or {})
    spec = {"task": "classification", "truth": ["y"], "score": "s", "metrics": [spelled(m) for m in asked]}
    extra = {"weight": None if weight is None else "w", "by": None if by is None else ["g"]}
    extra["labels"] = None if labels is None else [str(its) for its in labels]
    spec |= {key: value for key, value in extra.items() if value is not None} | (options or {})
    return case(name, spec, {key: value for key, value in columns.items() if value is not None}, figures, outputs)


def curves(**arguments: Any) -> list[Metric]:
    return [metric(name, drop_intermediate=drop, **arguments) for name in list(CURVES)[:3] for drop in (True, False)]


def calibrations(**arguments: Any) -> list[Metric]:
    return [
        metric("calibration_curve", n_bins=bins, strategy=strategy, **arguments)
        for bins in (1, 3, 5, 10, 49)
        for strategy in ("uniform", "quantile")
    ]


AREAS = [
    metric("roc_auc_score"),
    metric("average_precision_score"),
    metric("auc"),
    metric("auc", curve="precision_recall"),
]
PARTIAL = [metric("roc_auc_score", max_fpr=end) for end in (0.01, 0.25, 0.5, 1)]
LOSSES = [
    metric("log_loss"),
    metric("log_loss", normalize=False),
    metric("brier_score_loss"),
    metric("brier_score_loss", scale_by_half=False),
    metric("brier_score_loss", scale_by_half=True),
    metric("hinge_loss"),
    metric("top_k_accuracy_score"),
    metric("top_k_accuracy_score", k=1),
    metric("top_k_accuracy_score", k=1, normalize=False),
]


def binary(draw: np.random.Generator) -> list[Case]:
    y = draw.integers(2, size=99)
    p = np.clip(draw.normal(0.35 + 0.3 * y, 0.25), 0, 1)
    tied, w, g = p.round(1), draw.integers(9, size=99) / 4, draw.integers(3, size=99)
    words, every = np.array(["ham", "spam"])[y], AREAS + PARTIAL + LOSSES + curves()
    named = [metric(name, pos_label="ham") for name in ("average_precision_score", "brier_score_loss", "auc")]
    by_rule = [
        metric(name)
        for name in ("roc_auc_score", "average_precision_score", "log_loss", "brier_score_loss", "hinge_loss")
    ]
    one_class = [*AREAS, metric("brier_score_loss"), *curves()[:4], metric("calibration_curve")]
    four = [0.1, 0.4, 0.35, 0.8]
    pair = {"s": np.stack([p, 1 - p], 1)}
    return [
        scored("binary", every + calibrations(), y, p),
        scored("ties and slices", every + calibrations(), y, tied, by=g),
        scored("weights", every, y, tied, w),
        scored("any weights", AREAS + PARTIAL + LOSSES + curves()[1::2], y, p, draw.random(99), by=g),
        scored("booleans", every, y == 1, tied),
        scored("numbers as text", AREAS + LOSSES, y, p, stored={"y": y.astype(str)}),
        scored("decisions", AREAS + LOSSES[5:], 2 * y - 1, (6 * p - 3).round()),
        scored(
            "words", [AREAS[0], LOSSES[0], *named, *curves(pos_label="ham"), *calibrations(pos_label="spam")], words, p
        ),
        scored("each metric's own positive label", by_rule, y + 1, p),
        scored("one class of several", curves(pos_label=2)[:4], g, tied),
        scored(
            "a list of two",
            AREAS + LOSSES[:5] + curves(),
            y,
            p,
            labels=[0, 1],
            stored=pair,
            options={"labels": ["1", "0"]},
        ),
        scored("all tied", every + calibrations(), [0, 1, 0, 1], [0.5] * 4),
        scored("perfect", every, [0, 0, 1, 1], [0.0, 0.0, 1.0, 1.0]),
        scored("perfectly wrong", every, [1, 1, 0, 0], [0.0, 1e-20, 1.0, 0.9]),
        scored("no positives", one_class, [0] * 4, four),
        scored("no negatives", one_class, [1] * 4, four),
        scored(
            "a slice of one class",
            [AREAS[0], *LOSSES[:2]],
            [1, 1, 2, 1],
            four,
            labels=[1, 2],
            by=np.array([0, 0, 1, 1]),
            options={"labels": None},
        ),
        scored("a negative weight", [AREAS[1], *LOSSES], [0, 0, 1, 1], four, [1, 1, 3, -1]),
        scored("weights that add up to 0", [LOSSES[1], LOSSES[8]], [0, 0, 1, 1], four, [1, 1, 1, -3]),
        scored("float32", AREAS + curves(), y, p.astype(np.float32)),
    ]


def multiclass(draw: np.random.Generator) -> list[Case]:
    labels, codes, w = ["ant", "bee", "cat", "dog"], draw.integers(4, size=120), draw.random(120).round(1)
    counts = draw.integers(1, 5, size=(120, 4)) + 2 * np.eye(4)[codes]
    y, p = np.array(labels)[codes], counts / counts.sum(1, keepdims=True)
    averages = ("macro", "weighted", "micro", "none")
    ovr = [metric("roc_auc_score", multi_class="ovr", average=average) for average in averages]
    ovo = [metric("roc_auc_score", multi_class="ovo", average=average) for average in averages[:2]]
    precisions = [metric("average_precision_score", average=average) for average in (*averages, "samples")]
    every, order = ovr + precisions + LOSSES + [metric("top_k_accuracy_score", k=9)], [2, 0, 3, 1]
    flags = (draw.random((120, 4)) < 2 * p).astype(int)
    mixed = (flags.sum(1) % 4 > 0) * w
    areas = [metric("roc_auc_score", average=average) for average in (*averages, "samples")] + precisions + PARTIAL[1:2]
    columns = {name: flags[:, i] for i, name in enumerate(labels)}
    sets = [[labels[i] for i in np.flatnonzero(row)] for row in flags]
    each = metric("roc_curve")
    return [
        scored("multiclass", every + ovo, y, p, labels=labels, by=draw.integers(2, size=120)),
        scored("multiclass weights", every, y, p, w, labels),
        scored(
            "labels in another order",
            every + ovo,
            y,
            p,
            labels=labels,
            stored={"s": p[:, order]},
            options={"labels": [labels[i] for i in order]},
        ),
        scored("a class with no rows", LOSSES, y[codes < 3], p[codes < 3], labels=labels),
        scored("rows that do not add up to 1", LOSSES, y, p / 2, labels=labels),
        scored("multilabel", areas, flags, p, labels=labels),
        scored(
            "multilabel columns",
            areas,
            flags,
            p,
            mixed,
            labels,
            stored=columns,
            options={"truth": labels, "labels": None},
        ),
        scored("multilabel sets", areas, flags, p, labels=labels, stored={"y": sets}),
        scored("a label that is never true", areas, flags * [1, 1, 0, 1], p, labels=labels),
        case(
            "a curve for each class",
            {"task": "classification", "truth": ["y"], "score": "s", "labels": labels, "metrics": [each]},
            {"y": y, "s": p},
            outputs={
                "roc_curve": [
                    row
                    for i, its in enumerate(labels)
                    for row in points(each, metrics.roc_curve(y == its, p[:, i]), label=its)
                ]
            },
        ),
    ]


def compared(draw: np.random.Generator) -> list[Case]:
    """Two models' probabilities, each in the order that its column records, in slices."""
    labels, codes, by = np.array(["ant", "bee", "cat"]), draw.integers(3, size=90), draw.integers(2, size=90)
    y, orders = labels[codes], {"old": [2, 0, 1], "new": [1, 2, 0]}
    auc, curve = metric("roc_auc_score", multi_class="ovr"), metric("precision_recall_curve", pos_label="bee")
    asked = [auc, metric("roc_auc_score", multi_class="ovo"), metric("average_precision_score"), metric("log_loss")]
    columns: dict[str, Any] = {"y": y, "g": by}
    figures: list[Row] = []
    curves: list[Row] = []
    for run, order in orders.items():
        counts = draw.integers(1, 6, size=(90, 3)) + 2 * np.eye(3)[codes]
        p = counts / counts.sum(1, keepdims=True)
        columns[run] = p[:, order]
        figures += [row | {"run": run} for row in scored(run, asked, y, p, labels=labels, by=by)["outputs"][""]]
        for group, rows in ((None, by >= 0), ("g=0", by == 0), ("g=1", by == 1)):
            curves += points(curve, answer(curve, y[rows], p[rows, 1], None), run=run, slice=group, label="bee")
    for old, new in zip(figures, figures[len(figures) // 2 :], strict=False):
        new["delta"] = new["value"] - old["value"]
    spec: Metric = {"task": "classification", "truth": ["y"]}
    spec["runs"] = [{"key": run, "value": {"score": run}} for run in orders]
    sliced = spec | {"by": ["g"], "baseline": "old", "metrics": [*asked, curve]}
    names = {0: "roc_auc_score", 2: "average_precision_score", 3: "log_loss"}
    usual = [figures[start + i] | {"metric": name, "delta": None} for start in (0, 12) for i, name in names.items()]

    def recorded(made: Case, **replaced: Any) -> Case:
        for column in made["tables"][""][2:]:
            column["labels"] = replaced.get(column["name"], labels[orders[column["name"]]])
        return made

    return [
        recorded(case("runs in slices", sliced, columns, figures, {curve["as"]: curves})),
        recorded(case("the defaults for predict's scores", spec, columns, usual)),
        recorded(case("labels do not reorder predict's scores", spec | {"labels": labels}, columns, usual)),
        recorded(case("a model of other labels", spec, columns, error="say their order"), new=["a", "b", "c"]),
    ]


def special() -> list[Case]:
    def spec(m: Metric | None, **options: Any) -> dict[str, Any]:
        return {"task": "classification", "truth": ["y"], "score": "s", "metrics": m and [spelled(m)]} | options

    two, three = (
        {"y": ["a", "b"], "s": [0.2, 1.5]},
        {"y": [0, 1, 2], "s": [[0.5, 0.5, 0.0], [0.1, 0.2, 0.3], [0.0, 0.0, 1.0]]},
    )
    one, names, auc = {"y": [1, 1], "s": [0.4, 0.9]}, ["0", "1", "2"], metric("roc_auc_score")
    defaults = [figure("roc_auc_score", 1), figure("average_precision_score", 1)]
    clipped = metrics.log_loss([1, 0], [2.0**-23, 2.0**-23])
    return [
        case("defaults", spec(None), two, defaults),
        # scikit-learn takes a lone class for the negative one, and gives 1.65.
        case("hinge of one class", spec(metric("hinge_loss")), one, [figure("hinge_loss", 0.35)]),
        case(
            "float32 clips sooner",
            spec(metric("log_loss")),
            {"y": [1, 0], "s": np.zeros(2, np.float32)},
            [figure("log_loss", clipped)],
        ),
        case("no probability", spec(metric("log_loss")), two, error='row 2: column "s" holds 1.5'),
        case("which label", spec(metric("roc_curve")), two, error="pos_label"),
        case("unknown pos_label", spec(metric("average_precision_score", pos_label="c")), two, error="not among"),
        case("log loss of one class", spec(metric("log_loss")), one, error="only the label"),
        case("DET of one class", spec(metric("det_curve")), one, error="only one class"),
        case("no weight", spec(auc, weight="w"), two | {"w": [0, 0]}, error="every weight is 0"),
        case(
            "turning back", spec(auc, weight="w"), {"y": [0, 1, 0], "s": [1, 2, 3], "w": [-1, 1, 2]}, error="turn back"
        ),
        case("one score for three", spec(auc), three | {"s": [1, 2, 3]}, error="must be a list"),
        case("no order", spec(auc), three, error="`labels` must say"),
        case("no strategy", spec(auc, labels=names), three, error="multi_class"),
        case("no sum", spec(auc | {"multi_class": "ovr"}, labels=names), three, error="row 2: the scores"),
        case(
            "a short list",
            spec(metric("log_loss"), labels=[*names, "3"]),
            three,
            error='row 1: column "s" has 3 scores',
        ),
        case(
            "an unlisted label",
            spec(metric("log_loss"), labels=["0", "1", "3"]),
            three,
            error='row 3: column "y" holds',
        ),
    ]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    random = np.random.default_rng(9)
    freeze("scores", binary(random) + multiclass(random) + compared(random) + special())
