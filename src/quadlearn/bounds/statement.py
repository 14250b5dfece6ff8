"""The plain-English text of a `Certificate`."""

import math
import textwrap
from typing import TYPE_CHECKING

from quadlearn.bounds.claims import Claim
from quadlearn.bounds.wording import at_least, at_most, confidence
from quadlearn.io.text import listed, quoted

if TYPE_CHECKING:
    from quadlearn.bounds.certificate import Certificate

_WIDTH = 88
_LISTED_CLASSES = 30


def summary(certificate: "Certificate") -> str:
    c, details = certificate, certificate.details
    bound, guess, parts = c.bound, "", []
    if c.loss == "error":
        parts = [f"this model is wrong on at most {at_most(bound)} of {c.subject}"]
        guess = f"the majority class is wrong on about {100 * c.baseline:.3g}%"
    elif c.loss == "clipped_squared_error":
        mean, root = (at_most(value, percent=False) for value in (bound, math.sqrt(bound)))
        parts = [
            f"this model's mean squared error on {c.subject} is at most {mean} (root: {root}), "
            f"with predictions and targets clipped to [{details['y_min']}, {details['y_max']}]"
        ]
        guess = f"the mean scores about {c.baseline:.3g}"
    for claim in c.claims:
        if claim.promised and (claim.measure != "coverage" or claim.label is None):
            parts.append(_promise(c, claim, "them" if parts else c.subject))
    sentences = [f"With {confidence(c.delta)} confidence, {'; and '.join(parts)}."]
    if c.threshold is not None and not any(
        claim.promised and claim.measure != "coverage" for claim in c.claims
    ):
        sentences.append(f"That is at the threshold of {_threshold(c)}, which it already had.")
    if bound >= c.baseline:
        that = "That" if len(parts) == 1 else "That error"
        sentences.append(f"{that} is uninformative: always guessing {guess}.")
    return " ".join([*sentences, *c.caveats])


def _promise(certificate: "Certificate", claim: Claim, rows: str) -> str:
    share = f"{float(claim.at_least) * 100:.10g}%"
    if claim.measure == "coverage":
        kind = "sets hold the class" if certificate.loss == "error" else "intervals hold the target"
        within = [
            str(each.label)
            for each in certificate.claims
            if each.measure == "coverage" and each.label is not None
        ]
        each = f", and do so within each of {listed(map(quoted, within), 8)}" * bool(within)
        return f"{'its' if rows == 'them' else 'the'} {kind} of at least {share} of {rows}{each}"
    start = f"at its threshold of {_threshold(certificate)}"
    if claim.measure == "recall":
        return f"{start}, it finds at least {share} of those that are {claim.label!r}"
    return f"{start}, at least {share} of those that it calls {claim.label!r} are so"


def _threshold(certificate: "Certificate") -> str:
    """With so many digits that rounding stays within the threshold's slack."""
    value = certificate.threshold or 0.0
    digits = 6 - int(math.log10(1 - value)) if 0.99 < value < 1 else 6
    return f"{value:.{digits}g}"


def limits_heading(certificate: "Certificate") -> str:
    delta = certificate.delta
    these = "These lower limits"
    if "n_groups" in certificate.details:
        these += ", in which each group counts the same,"
    if "weights are ignored" in certificate.subject:
        these += ", which ignore the weights too,"
    if any(claim.promised for claim in certificate.claims):
        return f"{these} hold together with the above, at the same {confidence(delta)}"
    return (
        f"{these} hold together with {confidence(delta)} confidence, and together with "
        f"the above with {confidence(delta, delta)}"
    )


def limit_rows(certificate: "Certificate") -> list[tuple[str, str, str]]:
    """For each claim but coverage: its name, its share on the certified rows, and its limit."""
    claims = [claim for claim in certificate.claims if claim.measure != "coverage"]
    rows = []
    for claim in claims[: 2 * _LISTED_CLASSES]:
        is_auc = claim.measure == "auc"
        name, style = ("AUC", ".3f") if is_auc else (f"{claim.measure} of {claim.label!r}", ".1%")
        measured = "no rows" if claim.measured is None else f"{claim.measured:{style}}"
        rows.append((name, measured, at_least(claim.at_least, percent=not is_auc)))
    return rows


def full_text(certificate: "Certificate") -> str:
    c, lines = certificate, [textwrap.fill(summary(certificate), _WIDTH)]
    if rows := limit_rows(c):
        width = max(len(name) for name, _, _ in rows)
        lines.append(textwrap.fill(f"{limits_heading(c)}:", _WIDTH))
        lines += [
            f"  {name:<{width}}  at least {limit:<6}  (measured: {seen})"
            for name, seen, limit in rows
        ]
    width = max(map(len, c.terms), default=0)
    lines.append(f"Method: {c.method}, on {c.n_rows:,} rows. The terms of the bound:")
    for name, value in c.terms.items():
        lines.append(f"  {name.replace('_', ' '):<{width}}  {term_text(c, value):>8}")
    lines.append("It assumes:")
    lines += map(bullet, c.assumptions)
    return "\n".join(lines)


def bullet(text: str) -> str:
    return textwrap.fill(text, _WIDTH, initial_indent="  - ", subsequent_indent="    ")


def term_text(certificate: "Certificate", value: float) -> str:
    if certificate.loss == "clipped_squared_error" or 0 < value < 1e-3:
        return at_most(value, percent=certificate.loss != "clipped_squared_error")
    return f"{math.ceil(round(1e4 * value, 8)) / 1e4:.2%}"
