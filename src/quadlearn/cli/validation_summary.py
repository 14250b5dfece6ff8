"""A validation as text."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from quadlearn.cli.output import print_table, printable, say
from quadlearn.score_names import comparison_rows, group_table, number_texts

if TYPE_CHECKING:
    from quadlearn.validation.records import Slice, Validation


def print_findings(validation: "Validation") -> None:
    from quadlearn.validation.records import NO_FINDINGS

    say(
        printable(validation.level).join(["\n", "\n"])
        + ("Findings, strongest first:" if validation.findings else NO_FINDINGS)
    )
    for finding in validation.findings:
        say(printable(f"  - {finding}"))


def print_tables(validation: "Validation") -> None:
    say(f"\nBy tenths of the predictions: {printable(validation.outcome)}")
    _print_slices("tenth", validation.lift, validation.is_share)
    if validation.groups:
        say(f"\nBy {printable(repr(validation.by))}")
        _print_slices("value", validation.groups, validation.is_share)
        header, rows = group_table(validation.groups)
        say()
        print_table(rows, ["value", *header])
    if (comparison := validation.baseline) is not None:
        say("\nAgainst the baseline")
        print_table(
            comparison_rows(comparison.differences),
            ["", "model", "baseline", "difference", "95% interval", ""],
        )
        for caution in comparison.cautions:
            say(f"  {caution}")
        if terms := comparison.terms[:5]:
            sizes = number_texts([each.change for each in terms])
            told = (
                f"{':'.join(each.term)} ({size})" for each, size in zip(terms, sizes, strict=True)
            )
            say(printable(f"  Terms that changed most: {', '.join(told)}"))


def _print_slices(name: str, slices: Sequence["Slice"], is_share: bool) -> None:
    texts = number_texts(
        [n for s in slices for n in (s.expected, s.actual, s.lower, s.upper)], is_share
    )
    rows = (
        [
            each.name,
            f"{each.rows:,}",
            *texts[4 * k : 4 * k + 2],
            " to ".join(texts[4 * k + 2 : 4 * k + 4]),
        ]
        for k, each in enumerate(slices)
    )
    print_table(rows, [name, "rows", "expected", "actual", "95% interval"])
