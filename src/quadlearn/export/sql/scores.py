"""A model's terms, scores and answers as the steps of a query."""

from collections import defaultdict

import numpy as np
from sqlglot import exp

from quadlearn.columns.numeric import Indicator, Linear
from quadlearn.export.sql.columns import COLUMNS_IN_A_STEP, look_up
from quadlearn.export.sql.query import (
    Query,
    Sql,
    cases,
    clipped,
    interpolated,
    literal,
    over,
    step_column,
    times,
    total,
)
from quadlearn.io.targets import label_texts
from quadlearn.io.typed import plain_labels
from quadlearn.linalg.arrays import Floats
from quadlearn.model.conformal import Conformal, Threshold
from quadlearn.model.links import LARGEST_SCORE
from quadlearn.model.term_model import TermModel

_LARGEST = LARGEST_SCORE["float64"]


def add_terms(query: Query, model: TermModel, positions: list[str]) -> dict[str, list[str]]:
    """Each term's title, and the names of its values for the outputs."""
    columns, count = model.schema.columns, len(model.intercept)
    endings = [[]] if count == 1 else [[k] for k in range(count)]

    def named(*titles: str) -> list[str]:
        return terms.setdefault(
            ":".join(titles), [query.name("term", *titles, *k) for k in endings]
        )

    terms: dict[str, list[str]] = {}
    curves = {
        t.columns[0]: dict(zip(named(columns[t.columns[0]].title), t.coefficients.T, strict=True))
        for t in model.curves
    }
    interactions = model.interactions.terms if model.interactions else ()
    factors: dict[int, dict[int, str]] = defaultdict(dict)
    for term in interactions:
        for j, used in zip(term.columns, np.nonzero(term.coefficients.any(axis=-1)), strict=True):
            for a in sorted(set(used.tolist()) - factors[j].keys()):
                factors[j][a] = query.name("f", columns[j].title, a)
    directions = _add_functions(query, model, positions, curves, factors)
    found = {}
    for term in interactions:
        names = [factors[j] for j in term.columns]
        for k, name in enumerate(named(*(columns[j].title for j in term.columns))):
            found[name] = _products(term.coefficients[..., k], names)
    if directions:
        degree = model.low_rank.features.degree
        for name, values in zip(named("(low rank)"), model.low_rank.weights.T, strict=True):
            parts = zip(values.tolist(), directions, strict=True)
            found[name] = total(
                [times(literal(v), *(step_column(d) for _ in range(degree))) for v, d in parts if v]
            )
    query.step("interactions", found)
    return terms


def _add_functions(
    query: Query,
    model: TermModel,
    positions: list[str],
    curves: dict[int, dict[str, Floats]],
    factors: dict[int, dict[int, str]],
) -> list[str]:
    """Look up the curves and the interactions' factors, and sum the block's directions."""
    schema, affine, bases = model.schema, model.low_rank.affine, model.interaction_bases or ()
    sums = {f"direction_{r}": [literal(c)] for r, c in enumerate(affine.constants.tolist())}
    for start in range(0, len(positions), COLUMNS_IN_A_STEP):
        found, joins, own_sums = dict[str, Sql](), list[tuple[str, str, Sql]](), defaultdict(list)
        for j, column in list(enumerate(schema.columns))[start : start + COLUMNS_IN_A_STEP]:
            weights, origin = affine.loadings.T[schema.slices[j]], affine.origin[schema.slices[j]]
            x = step_column(positions[j])
            if isinstance(column, Linear):
                for name, weight in zip(sums, weights[0].tolist(), strict=True):
                    sums[name].append(times(literal(weight), x - literal(float(origin[0]))))
                x = x * (1 - x) if isinstance(column, Indicator) else x
                found |= {name: x * literal(float(c[0])) for name, c in curves.get(j, {}).items()}
                continue
            parts = (column.tabulate(weights) - origin @ weights).T
            functions = curves.get(j, {}) | {name: bases[j][:, a] for a, name in factors[j].items()}
            functions |= {name: own for name, own in zip(sums, parts, strict=True) if own.any()}
            for name, value in look_up(query, column, positions[j], functions, joins).items():
                if name in sums:
                    own_sums[name].append(value)
                else:
                    found[name] = value
        for name, values in own_sums.items():
            found[part := query.name("part", name)] = total(values)
            sums[name].append(step_column(part))
        query.step("curves", found, joins)
    query.step("directions", {name: total(parts) for name, parts in sums.items()})
    return list(sums)


def _products(table: Floats, names: list[dict[int, str]]) -> Sql:
    if not names:
        return literal(float(table))
    used = [a for a in range(len(table)) if table[a].any()]
    return total([times(step_column(names[0][a]), _products(table[a], names[1:])) for a in used])


def add_answers(
    query: Query,
    model: TermModel,
    terms: dict[str, list[str]],
    positions: list[str],
    offsets: dict[str, str],
) -> dict[str, Sql]:
    """The columns of the result, by their names. `offsets` names any exposure and offset."""
    scores = [query.name("total", k) for k in range(len(model.intercept))]
    sums = {}
    for k, name in enumerate(scores):
        parts = [
            literal(float(model.intercept[k])),
            *(step_column(own[k]) for own in terms.values()),
        ]
        for role, column in offsets.items():
            own = step_column(column)
            is_exposure = role == "exposure"
            parts.append(exp.Ln(this=exp.func("NULLIF", own, literal(0.0))) if is_exposure else own)
        sums[name] = total(parts)
    query.step("scores", sums)
    if model.classes is not None:
        return _of_classes(query, model, scores)
    score = step_column(scores[0])
    mean = (
        exp.Exp(this=clipped(score, -_LARGEST, _LARGEST)) if model.link == "log" else score.copy()
    )
    if "exposure" in offsets:
        mean = cases([(step_column(offsets["exposure"]).eq(literal(0.0)), literal(0.0))], mean)
    query.step("means", {"mean_value": mean})
    answers = {"prediction": step_column("mean_value"), "score": score}
    return answers | (_intervals(query, model.conformal, positions) if model.conformal else {})


def _intervals(query: Query, conformal: Conformal, positions: list[str]) -> dict[str, Sql]:
    mean, reach = step_column("mean_value"), literal(float(conformal.limit))
    if (scale := conformal.scale) is not None:
        values = [mean, *(step_column(positions[j]) for j in scale.columns)]
        reach = times(
            reach, exp.Exp(this=total(list(map(interpolated, values, scale.knots, scale.heights))))
        )
    query.step("intervals", {"reach": reach})
    lower = clipped(exp.paren(mean - step_column("reach")), float(conformal.floor), np.inf)
    return {"lower": lower, "upper": mean + step_column("reach")}


def _of_classes(query: Query, model: TermModel, names: list[str]) -> dict[str, Sql]:
    labels, texts = list(map(literal, plain_labels(model.classes))), label_texts(model.classes)
    scores = list(map(step_column, names))
    if len(scores) == 1:
        prediction, chances = _of_two(query, scores[0], labels, model.threshold)
        answers = {"prediction": prediction, "score": scores[0].copy()}
    else:
        prediction, chances = _of_many(query, scores, labels)
        answers = {"prediction": prediction}
        answers |= {f"score_{text}": score for text, score in zip(texts, scores, strict=True)}
    if model.link != "logit":
        return answers
    by_name = {
        query.name("chance", text): chance for text, chance in zip(texts, chances, strict=True)
    }
    query.step("probabilities", by_name)
    chances = list(map(step_column, by_name))
    answers |= {f"probability_{text}": own for text, own in zip(texts, chances, strict=True)}
    if model.conformal is not None:
        limits = map(
            literal, np.broadcast_to(model.conformal.least_probabilities, len(texts)).tolist()
        )
        for text, own, limit in zip(texts, chances, limits, strict=True):
            answers[f"in_set_{text}"] = cases(
                [(own >= limit, literal(1)), (own < limit, literal(0))]
            )
    return answers


def _of_two(
    query: Query, score: Sql, labels: list[Sql], threshold: Threshold | None
) -> tuple[Sql, list[Sql]]:
    """The predicted label, and each class's chance under the logistic loss."""
    threshold = threshold or Threshold(0, 0.0)
    own, limit, place = (
        score if threshold.positive else -score,
        literal(float(threshold.score)),
        threshold.positive,
    )
    query.step("odds", {"odds": exp.Exp(this=clipped(score, -_LARGEST, _LARGEST))})
    chances = [over(each, step_column("odds") + 1) for each in (literal(1.0), step_column("odds"))]
    return cases([(own >= limit, labels[place]), (own < limit, labels[1 - place])]), chances


def _of_many(query: Query, scores: list[Sql], labels: list[Sql]) -> tuple[Sql, list[Sql]]:
    first, *others = (score.copy() for score in scores)
    query.step("best", {"best": exp.Greatest(this=first, expressions=others, ignore_nulls=True)})
    best = step_column("best")
    odds = {
        query.name("odds", k): exp.Exp(this=clipped(score - best, -_LARGEST, np.inf))
        for k, score in enumerate(scores)
    }
    query.step("odds", odds)
    chances = [over(step_column(name), total(list(map(step_column, odds)))) for name in odds]
    return cases(
        (score >= best, label) for score, label in zip(scores, labels, strict=True)
    ), chances
