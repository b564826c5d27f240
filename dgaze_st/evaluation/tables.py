"""Tables 5.1 and 5.2: the error of every method in every iteration."""

import pandas as pd

from dgaze_st.evaluation.errors import ERRORS
from dgaze_st.evaluation.published import published_on
from dgaze_st.evaluation.results import Results

REFERENCES = {"median": "Answer the median", "pog": "PoG algorithm"}
PUBLISHED = "published_dgaze_mae_px"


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
    published = {method: published_on(split, each["name"]) for method, each in results.methods.items()}
    table[PUBLISHED] = table["method"].map(published).astype(float)
    return table.astype({"iteration": "Int64", "seeds": "Int64", "n": int}).round(2)


def wide_table(table: pd.DataFrame) -> pd.DataFrame:
    """A row per method and a column per iteration, as text. "Final" is the last iteration that all seeds have."""
    if table.empty:
        return pd.DataFrame()
    rows = []
    for method, part in table.groupby("method", sort=False):
        last = part[(part["seeds"] == part["seeds"].max()).fillna(True)].iloc[-1]
        cells = {
            f"Iteration {row.iteration}": _with_spread(row) for row in part.dropna(subset="iteration").itertuples()
        }
        finals = {"Final MAE": _with_spread(last), "Final eq. 4.3": f"{last['mae_sum_px']:.1f}"}
        finals["Final Euclidean"] = f"{last['euclidean_px']:.1f}"
        finals["Published (DGAZE)"] = "" if pd.isna(last[PUBLISHED]) else f"{last[PUBLISHED]:.2f}"
        rows.append(({"Method": method, **cells}, finals))
    return pd.concat([pd.DataFrame(half) for half in zip(*rows, strict=True)], axis=1).fillna("")


def markdown(table: pd.DataFrame) -> str:
    """Users' names stay text: none of their characters can end a cell, or start a tag or a link."""
    cells = (
        table.astype("str").fillna("").replace(r"([\\|<>\[\]`*])", r"\\\1", regex=True).replace(r"\s", " ", regex=True)
    )
    align = ["left", *["right"] * (table.shape[1] - 1)]
    return str(cells.to_markdown(index=False, disable_numparse=True, colalign=align))


def _with_spread(row: pd.Series) -> str:
    return f"{row.mae_px:.1f}" + ("" if pd.isna(row.mae_px_sd) else f" ± {row.mae_px_sd:.1f}")
