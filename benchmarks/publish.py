"""Rewrite the manual's tables from the saved results: `python -m benchmarks.publish`.

A table follows its marker, a line such as `<!-- results: speed -->`, in docs/ or in this folder.
"""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.results_table import RESULTS

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("docs/*.md"), *ROOT.glob("benchmarks/*.md")]
MARKED = re.compile(r"^<!-- results: (\w+) -->\n\n(?:\|.*\n)*", re.MULTILINE)
MAIN_SPEEDS = ("fashion", "search", "copt", "cvxpy")
METHODS = {
    "curves": "GAM",
    "quadlearn": "plain",
    "quadratic_svm": "quadratic SVM",
    "rbf_svm": "RBF SVM",
    "lightgbm": "LightGBM",
    "logistic": "logistic",
    "qda": "QDA",
    "modern_fm": "modern-fm",
}


def saved(name: str) -> pd.DataFrame:
    return pd.read_csv(RESULTS / f"{name}.csv")


def markdown(header: list[str], rows: Iterable[Iterable[object]]) -> str:
    lines = ["| " + " | ".join(map(str, row)) + " |" for row in (header, *rows)]
    return "\n".join([lines[0], "|" + "---|" * len(header), *lines[1:]]) + "\n"


def figure(value: float) -> str:
    """Two significant digits, or every digit before the point."""
    if pd.isna(value):
        return ""
    return f"{value:,.0f}" if value >= 9.95 else f"{value:#.2g}"


def percent(share: float) -> str:
    return "" if pd.isna(share) else f"{100 * share:.{2 if share < 0.02 else 1}f}"


def speed(main: bool = True) -> str:
    def cells(row) -> list[str]:
        times = map(figure, (row.seconds, row.peer_seconds, row.speedup))
        return [row.work, row.peer, *times, "" if pd.isna(row.note) else row.note]

    header = ["Work", "Peer", "Ours (s)", "Peer (s)", "Times faster", "Note"]
    rows = saved("speed").query("peer != 'sketch'").sort_values("case", kind="stable")
    return markdown(header, map(cells, rows[rows.case.isin(MAIN_SPEEDS) == main].itertuples()))


def more_speed() -> str:
    return speed(main=False)


def accuracy() -> str:
    results = saved("accuracy")
    scores, times = (
        results.pivot(index="set", columns="method", values=values)[list(METHODS)]
        for values in ("accuracy", "cpu_seconds")
    )
    scores.loc["**mean**"], times.loc["**mean**"] = scores.mean(), times.mean()

    def cell(name: str, method: str) -> str:
        text = f"{100 * scores.at[name, method]:.2f}"
        text = f"**{text}**" if scores.at[name, method] == scores.loc[name].max() else text
        return f"{text} ({figure(times.at[name, method])})"

    rows = [[name, *(cell(name, method) for method in METHODS)] for name in scores.index]
    return markdown(["Table", *METHODS.values()], rows)


def accuracy_means() -> str:
    results = saved("accuracy").pivot(index="set", columns="method")
    ratios = results.cpu_seconds.div(results.cpu_seconds.quadratic_svm, axis=0)
    rows = [
        [
            name,
            f"{100 * results.accuracy[m].mean():.2f}",
            figure(np.exp(np.log(ratios[m]).mean())),
            figure(ratios[m].max()),
        ]
        for m, name in METHODS.items()
    ]
    return markdown(["Method", "Mean accuracy", "Time over the quadratic SVM's", "At worst"], rows)


def probes() -> str:
    results = saved("probes")
    rows = [
        [task, *(f"{percent(r.accuracy)} ({figure(r.cpu_seconds)})" for r in own.itertuples())]
        for task, own in results.groupby("task", sort=False)
    ]
    return markdown(["Task", *results.method.unique()], rows)


def planted() -> str:
    rows = [
        [r.task, METHODS.get(r.method, r.method), *map(percent, r[3:6])]
        for r in saved("planted").itertuples()
    ]
    return markdown(["Task", "Method", "Mean accuracy", "Least", "Most"], rows)


def growth() -> str:
    rows = [
        [
            r.place,
            f"{r.rows:,}",
            r.columns,
            r.classes,
            r.rank,
            figure(r.seconds),
            figure(r.megabytes),
        ]
        for r in saved("growth").itertuples()
    ]
    return markdown(["Rows are in", "Rows", "Columns", "Classes", "Rank", "Seconds", "MB"], rows)


def layout(case: str) -> str:
    results = saved("layouts").query("case == @case and method != 'one default fit'")

    def cell(row) -> str:
        spread = "" if pd.isna(row.spread) else f" ± {100 * row.spread:.2f}"
        return f"{percent(row.accuracy)}{spread} ({figure(row.seconds)})"

    tasks = results.groupby("task", sort=False)
    rows = [[task, *map(cell, group.itertuples())] for task, group in tasks]
    return markdown(["Task", *results.method.unique()], rows)


def cluster() -> str:
    rows = [
        [f"{r.rows:,}", r.rounds, *map(figure, r[3:6]), f"{r.objective_over_one_process:.0e}"]
        for r in saved("cluster").itertuples()
    ]
    header = ["Rows", "Passes", "MB to a partition", "MB from it", "Seconds", "Objective's excess"]
    return markdown(header, rows)


def reading() -> str:
    rows = [[r.format, *map(figure, r[3:6])] for r in saved("reading").itertuples()]
    return markdown(["Format", "10,000 rows (s)", "100,000 rows (s)", "Ratio"], rows)


def predicting() -> str:
    rows = [
        [
            r.work,
            r.model.replace("curved", "GAM"),
            figure(1000 * r.seconds),
            r.peer,
            figure(1000 * r.peer_seconds),
            figure(r.ratio),
        ]
        for r in saved("predicting").itertuples()
    ]
    return markdown(["Work", "Model", "Ours (ms)", "Peer", "Peer (ms)", "Ratio"], rows)


def tightness() -> str:
    results, names = saved("tightness"), {"trouser_dress": "trouser / dress"}
    names |= {"tshirt_shirt": "T-shirt / shirt"} | {n: n for n in ("shuttle", "spam", "letter")}
    first = results.groupby("task").first()
    rows = [
        ["labelled rows", "", *(f"{first.rows[task]:,}" for task in names)],
        ["majority class", "", *(percent(first.baseline[task]) for task in names)],
    ]
    for (choice, method), group in results.groupby(["choice", "method"], sort=False):
        own = group.set_index("task")
        cells = [
            "refused"
            if pd.isna(own.bound[t])
            else f"{percent(own.bound[t])} ({percent(own.test_error[t])})"
            for t in names
        ]
        rows.append([choice.replace("_", " ").replace("curved", "GAM"), f"`{method}`", *cells])
    return markdown(["model", "method", *names.values()], rows)


def coverage() -> str:
    methods, rows = ["holdout", "disagreement", "pac_bayes", "margin", "leaky"], []
    for name, group in saved("coverage").groupby("distribution", sort=False):
        cells = {r.method: f"{r.failures} ({r.mean_bound:.2f})" for r in group.itertuples()}
        trials = f"{group.trials.iloc[0]:,}"
        rows.append([name.replace("_", " "), trials, *(cells.get(m, "") for m in methods)])
    return markdown(["distribution", "trials", *(f"`{m}`" for m in methods[:4]), "leaky"], rows)


def heuristics() -> str:
    rows = [
        [r.heuristic, r.jobs, f"{r.mean:.2f}", f"{r.most:.1f}, on {r.on}"]
        for r in saved("heuristics").itertuples()
    ]
    return markdown(["Heuristic", "Jobs", "Geometric mean", "Most"], rows)


PEERS = {
    "curves": "GAM",
    "curves_auto": 'GAM, `degree="auto"`',
    "curves_10_pairs": "GAM, `max_interactions=10`",
    "curves_link": 'GAM, `loss="auto"`',
    "catboost": "CatBoost",
    "ebm": "EBM, 14 bags",
    "ebm_2_bags": "EBM, 2 bags",
    "plain": "plain",
    "spline_glm": "spline GLM",
}


def over_lightgbm(name: str = "tables") -> tuple[pd.DataFrame, pd.DataFrame]:
    """Losses and times by rows, shuffle, half and table, with a column for each method."""
    results = saved(name).pivot(index=["rows", "shuffle", "set_aside", "table"], columns="method")
    losses = results.loss.div(results.loss.lightgbm, axis=0)
    times = results.cpu_seconds / results.lightgbm_seconds
    return losses.reindex(columns=list(PEERS)), times.reindex(columns=list(PEERS))


def mixed_means() -> str:
    losses, times = over_lightgbm()

    def line(name: str, where: str) -> list[str]:
        loss, time = (
            np.exp(np.log(each.query(where)).mean(skipna=False)) for each in (losses, times)
        )
        return [
            name,
            *(
                "" if pd.isna(a) else f"{a:.3f} ({figure(b)})"
                for a, b in zip(loss, time, strict=True)
            ),
        ]

    first = "rows == 'capped' and shuffle == 0"
    rows = [
        line("**All 23 tables**", first),
        *(line(f"Shuffle {k}", f"rows == 'capped' and shuffle == {k}") for k in (1, 2, 3)),
        line("All rows", "rows == 'all'"),
    ]
    return markdown(["Geometric mean", *PEERS.values()], rows)


def mixed_tables() -> str:
    losses = over_lightgbm()[0].droplevel("set_aside").sort_index()
    first = losses.loc["capped", 0].dropna(axis=1, how="all")
    whole = losses.curves.get(("all", 0), first.curves * np.nan)
    rows = [
        [name, *(f"{value:.2f}" for value in (*row, whole[name]))] for name, row in first.iterrows()
    ]
    return markdown(["Table", *map(PEERS.get, first), "GAM, all rows"], rows)


def curves_growth() -> str:
    rows = [
        [f"{r.rows:,}", figure(r.seconds), figure(r.megabytes), f"{r.gap:.0e}", percent(r.accuracy)]
        for r in saved("curves_growth").itertuples()
    ]
    return markdown(["Rows", "CPU seconds", "Peak MB", "Gap", "Accuracy"], rows)


def bands() -> str:
    rows = [
        [
            r.case,
            *map(percent, (r.curves, r.rare_levels, r.differences, r.noise_stable, r.pair_stable)),
        ]
        for r in saved("bands").itertuples()
    ]
    covered = ["Curves covered", "Rare levels covered", "Differences covered"]
    return markdown(["Case", *covered, "Noise called stable", "True pair called stable"], rows)


def other_tables() -> str:
    losses, times = (each.loc["capped", 0] for each in over_lightgbm("other_tables"))
    rows = []
    for half, name in ((False, "The {} development tables"), (True, "The {} set aside")):
        loss, time = (np.exp(np.log(each.loc[half]).mean()) for each in (losses, times))
        count = len(losses.loc[half])
        rows.append([name.format(count), f"{loss.curves:.3f}", figure(time.curves)])
    return markdown(["Geometric mean", "Loss over LightGBM's", "Time over LightGBM's"], rows)


def counts() -> str:
    results, names = (
        saved("counts").set_index(["table", "method"]),
        ["curves", "glum", "ebm", "lightgbm"],
    )
    rows = [
        [
            table,
            own.loss.iloc[0],
            *(f"{own.deviance[table, m]:.4g} ({figure(own.cpu_seconds[table, m])})" for m in names),
        ]
        for table, own in results.groupby("table")
    ]
    return markdown(["Table", "Loss", "GAM", "glum with splines", "EBM, 14 bags", "LightGBM"], rows)


def scorecards() -> str:
    means = saved("scorecards").groupby(["table", "method"], sort=False)[["auc", "seconds"]].mean()
    rows = [
        [table, *(f"{each.auc:.4f} ({figure(each.seconds)})" for each in own.itertuples())]
        for table, own in means.groupby("table", sort=False)
    ]
    return markdown(["Table", *means.index.unique("method")], rows)


def sql() -> str:
    rows = [
        [
            r.model,
            r.interactions,
            figure(r.kilobytes),
            figure(r.python),
            figure(r.duckdb),
            figure(r.duckdb / r.python),
        ]
        for r in saved("sql").itertuples()
    ]
    return markdown(
        ["Model", "Interactions", "Query (kB)", "`predict_proba` (s)", "DuckDB (s)", "Ratio"], rows
    )


def intervals() -> str:
    results, rows = saved("intervals"), []
    names = {
        "ours": "quadlearn",
        "mapie": "MAPIE, same guarantee",
        "mapie_nominal": "MAPIE, nominal 90%",
    }
    for key, name in names.items():
        covered, quarters = results[f"{key}_coverage"], results.filter(regex=f"^{key}_quarter")
        width = np.exp(np.log(results[f"{key}_width"] / results.mapie_width).mean())
        shares = covered.mean(), covered.min(), quarters.mean().min(), quarters.min(axis=None)
        rows.append([name, *map(percent, shares), f"{width:.2f}"])
    header = [
        "Intervals",
        "Mean coverage",
        "Least",
        "Worst quarter, on average",
        "Worst quarter of any table",
    ]
    return markdown([*header, "Width"], rows)


def promises() -> str:
    rows = [
        [r.guarantee, f"{r.issued:,}", r.failures, f"{r.leaky_failures:,}"]
        for r in saved("promises").itertuples()
    ]
    return markdown(["guarantee", "issued, of 1,000", "false", "false for the leaky twin"], rows)


TABLES = (
    {each.__name__: each for each in (mixed_means, mixed_tables, curves_growth, other_tables)}
    | {
        each.__name__: each
        for each in (
            counts,
            intervals,
            promises,
            predicting,
            bands,
            scorecards,
            sql,
            probes,
            accuracy_means,
        )
    }
    | {
        each.__name__: each
        for each in (
            speed,
            more_speed,
            accuracy,
            planted,
            growth,
            cluster,
            reading,
            tightness,
            coverage,
            heuristics,
        )
    }
    | {case: lambda case=case: layout(case) for case in ("cubic", "matrices", "sparse")}
)


def refreshed(text: str) -> str:
    return MARKED.sub(lambda found: f"<!-- results: {found[1]} -->\n\n{TABLES[found[1]]()}", text)


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(refreshed(page.read_text("utf-8")), "utf-8")
