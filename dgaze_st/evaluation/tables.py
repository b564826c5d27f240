"""The tables by iteration, such as Tables 5.1 and 5.2; and any table as Markdown or LaTeX."""

import re

import pandas as pd

from dgaze_st.evaluation.errors import ERRORS
from dgaze_st.evaluation.published import published_on
from dgaze_st.evaluation.results import Results

REFERENCES = {"median": "Answer the median", "pog": "PoG algorithm"}
PUBLISHED = "published_dgaze_mae_px"
_LATEX = {
    **{each: f"\\{each}" for each in "&%$#_{}"},
    **{each: f"${each}$" for each in "<>|"},
    **{each: f"{{{each}}}" for each in "[]*"},  # At the start of a row, the line break before would take them.
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$"},
}


def error_table(results: Results, split: str) -> pd.DataFrame:
    """A row per method and iteration: the mean over seeds with its standard deviation. Then the references."""
    groups = results.metrics[results.metrics["split"] == split].groupby(["method", "iteration"], sort=False)
    means = {name: (name, "mean") for name in ERRORS}
    table = groups.agg(seeds=("seed", "size"), n=("n", "first"), **means, mae_px_sd=("mae_px", "std")).reset_index()
    references = [
        {"method": title, **found[["n", *ERRORS]]}
        for name, title in REFERENCES.items()
        if (found := results.reference(name, split)) is not None
    ]
    table = pd.concat([table, pd.DataFrame(references)], ignore_index=True)
    published = {method: published_on(split, each) for method, each in results.methods.items()}
    table[PUBLISHED] = table["method"].map(published).astype(float)
    return table.astype({"iteration": "Int64", "seeds": "Int64", "n": int}).round(3)


def wide_table(table: pd.DataFrame) -> pd.DataFrame:
    """A row per method and a column per iteration, as text. "Final" is the last iteration that all seeds have."""
    rows = []
    for method, part in table.groupby("method", sort=False):
        last = part[(part["seeds"] == part["seeds"].max()).fillna(True)].iloc[-1]
        cells = {
            f"Iteration {row.iteration}": _with_spread(row) for row in part.dropna(subset="iteration").itertuples()
        }
        finals = {"Final MAE": _with_spread(last), "Final eq. 4.3": f"{last['mae_sum_px']:.1f}"}
        finals["Final Euclidean"] = f"{last['euclidean_px']:.1f}"
        if pd.notna(last[PUBLISHED]):
            finals["Published (DGAZE, best of ten iterations)"] = f"{last[PUBLISHED]:.2f}"
        rows.append(({"Method": method, **cells}, finals))
    return pd.concat([pd.DataFrame(half) for half in zip(*rows, strict=True)], axis=1).fillna("")


def fit_table(results: Results) -> pd.DataFrame:
    """For each method and iteration, how closely the model repeats its own labels: the mean over seeds."""
    means = results.fits.drop(columns="seed").groupby(["method", "iteration"], sort=False, as_index=False).mean()
    return means.astype({"n": int}).round(
        {"fit_mae_px": 1, "slope_x": 2, "slope_y": 2, "shift_x_px": 1, "shift_y_px": 1}
    )


def coverage_table(results: Results) -> pd.DataFrame:
    """For each method with an error radius, and each split, the share of true points inside its final model's."""
    final = results.metrics.reindex(columns=["method", "seed", "split", "n", "coverage"]).dropna(subset="coverage")
    final = final.drop_duplicates(["method", "seed", "split"], keep="last")
    return (
        final.groupby(["method", "split"], sort=False, as_index=False)
        .agg(n=("n", "first"), coverage=("coverage", "mean"))
        .round(3)
    )


def latex(table: pd.DataFrame, caption: str, label: str) -> str:
    """A `table` environment that needs the package booktabs. Users' names stay text."""
    rows = [
        " & ".join(map(_latex_text, row)) + r" \\"
        for row in [table.columns, *table.astype("str").fillna("").to_numpy()]
    ]
    lines = [
        *(r"\begin{table}", r"\centering", rf"\caption{{{_latex_text(caption)}}}", rf"\label{{tab:{label}}}"),
        *(rf"\begin{{tabular}}{{l{'r' * (table.shape[1] - 1)}}}", r"\toprule", rows[0], r"\midrule", *rows[1:]),
        *(r"\bottomrule", r"\end{tabular}", r"\end{table}"),
    ]
    return "\n".join(lines) + "\n"


def markdown_text(text: str) -> str:
    """Users' names stay text: none of their characters can end a cell, or start a tag or a link."""
    return re.sub(r"\s", " ", re.sub(r"([\\|<>\[\]`*])", r"\\\1", text))


def markdown(table: pd.DataFrame) -> str:
    cells = table.astype("str").fillna("").map(markdown_text).rename(columns=lambda name: markdown_text(str(name)))
    align = ["left", *["right"] * (table.shape[1] - 1)]
    return str(cells.to_markdown(index=False, disable_numparse=True, colalign=align))


def _with_spread(row: pd.Series) -> str:
    return f"{row.mae_px:.1f}" + ("" if pd.isna(row.mae_px_sd) else f" ± {row.mae_px_sd:.1f}")


def _latex_text(text: object) -> str:
    return "".join(_LATEX.get(character, character) for character in " ".join(str(text).split()))
