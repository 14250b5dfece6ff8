"""A fit's result, as JSON and as text."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from quadlearn.cli.output import print_table, printable, say
from quadlearn.cli.validation_summary import print_findings
from quadlearn.io.text import counted, quoted
from quadlearn.score_names import score_rows

if TYPE_CHECKING:
    from quadlearn.bounds.certificate import Certificate
    from quadlearn.commands.fit.result import FitResult

_LISTED_RANKS = 12
_LISTED_LIMITS = 11


def fit_record(result: "FitResult") -> dict[str, Any]:
    """The keys are a public contract: add to them, and never rename one."""
    model, certificate = result.model, result.certificate
    schema = model._model.schema
    classifies = result.task == "classification"
    score = "accuracy" if classifies else "r2"
    return {
        "task": result.task,
        "target": result.target,
        "rows": result.rows,
        "holdout_rows": result.holdout_rows,
        "features": len(schema.used) or schema.n_inputs,
        "encoded_features": schema.n_features,
        "classes": len(model.classes_) if classifies else None,
        "labels": model.classes_ if classifies else None,
        **{f"holdout_{name}": value for name, value in result.scores.items()},
        **{f"{name}_{score}": own[score] for name, own in result.baselines.items()},
        **{
            f"holdout_weighted_{n}": value
            for n, value in (result.weighted or {}).get("model", {}).items()
        },
        "baselines": result.baselines,
        "findings": list(map(asdict, result.validation.findings)),
        "positive": result.positive_label,
        "error_bound": certificate.bound if certificate and classifies else None,
        "certificate": certificate.to_dict() if certificate and classifies else None,
        "interval": certificate.to_dict() if certificate and not classifies else None,
        "settings": result.settings,
        "rank": list(model.rank_),
        "interactions": result.n_interactions if schema.is_gam else None,
        "relative_gap": model.relative_gap_,
        "converged": model.converged_,
        "gap_is_exact": model.gap_is_exact_,
        "intrinsic_dimension": result.dimension_before,
        "whitened_intrinsic_dimension": result.dimension_after,
        "refitted": result.refitted,
        "seconds": result.seconds,
        "notes": result.notes,
    }


def print_fit(result: "FitResult") -> None:
    record = fit_record(result)
    goal = f"{record['classes']:,} classes" if record["classes"] else "a quantity"
    encoded = record["encoded_features"]
    widened = (
        f" ({encoded:,} once encoded)"
        if encoded != record["features"] and not result.settings["curves"]
        else ""
    )
    size = f"{counted(result.rows, 'row')}, {counted(record['features'], 'feature')}{widened}"
    say(printable(f"{result.source}: {size}, {goal} in {quoted(result.target)}"))
    origin = result.model._table_schema.origin
    by_time = origin is not None and origin.time is not None
    held_out = counted(result.holdout_rows, "held-out row")
    say(f"\nOn {'the latest ' * by_time}{held_out}{', weighted' * bool(result.weighted)}")
    rows = score_rows(
        result.leading_scores,
        result.positive_label,
        result.positive_share,
        is_frequency=result.validation.has_exposure,
    )
    print_table(rows, ["", "this model", "a linear model", "guessing"])
    print_findings(result.validation)
    if result.certificate is not None:
        _print_certificate(result.certificate)
    if by_time:
        say("\nLater rows are not drawn as earlier ones were, so these scores are no guarantee.")
    if result.refitted:
        say("\nThe model was then fitted again on all rows, so no bound applies to it.")
    say("\nThe model")
    print_table(_model_rows(result, record))


def _print_certificate(certificate: "Certificate") -> None:
    from quadlearn.bounds.statement import limit_rows, limits_heading

    say(f"\n{printable(certificate.summary())}")
    if 0 < len(rows := limit_rows(certificate)) <= _LISTED_LIMITS:
        say(f"{limits_heading(certificate)}:")
        print_table((name, f"at least {limit}") for name, _, limit in rows)
    if (reach := certificate.details.get("mean_half_width")) is not None:
        say(f"On average the intervals reach {reach:,.6g} either way. See predict --interval.")


def _model_rows(result: "FitResult", record: dict[str, Any]) -> list[tuple[str, str]]:
    settings, ranks = dict(result.settings), result.model._model.low_rank.spectral.ranks
    heading = "tuned settings" if settings.pop("searched") else "settings"
    if gam := settings.pop("curves"):
        del settings["whitening"]
    shown = [
        f"{name} {value:.3g}" if isinstance(value, float) else f"{name} {value}"
        for name, value in settings.items()
        if value is not None
    ]
    rank = ", ".join(map(str, ranks))
    if len(ranks) > _LISTED_RANKS:
        rank = f"{min(ranks)} to {max(ranks)} for each class"
    if heading == "tuned settings" and settings["degree"] == 2 and settings["penalty"] != "nuclear":
        rank += " (--penalty nuclear keeps few directions)"
    stage = ", among models on these axes" * ("components" in settings)
    stage = ", among models with these directions" if settings["rank"] else stage
    stage = ", among models with these terms and penalties" if gam else stage
    verdict = "converged" if record["converged"] else "NOT converged"
    if not record["gap_is_exact"]:
        verdict += "; an estimate, not a proof, at this width"
    kind = "a polynomial in the columns"
    if gam:
        count = result.n_interactions
        kind = "a curve for each column" + f", and {counted(count, 'interaction')}" * bool(count)
    rows = [
        ("kind", kind),
        (heading, ", ".join(shown)),
        *[("rank", rank)] * (not gam or settings["penalty"] == "nuclear"),
        ("relative duality gap", f"{record['relative_gap']:.1e} ({verdict}{stage})"),
    ]
    if result.dimension_before is not None and result.dimension_after is not None:
        stage = "on splines" if gam else "whitened" if settings["whitening"] else "standardised"
        dimensions = f"{result.dimension_before:.1f}, and {result.dimension_after:.1f} once {stage}"
        rows.append(("intrinsic dimension", dimensions))
    return [*rows, ("time", f"{result.seconds:.1f} s")]
