"""The commands for coding glances: labelling them, and checking them against a person's coding."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dgaze_st.cli import options

Results = Annotated[Path, Argument(metavar="DIR", help="The output folder of apply.")]


def label(
    folder: Results,
    suggest: Annotated[
        int | None, Option(metavar="N", help="Open no page: write the N most useful moments to DIR/suggestions.csv.")
    ] = None,
    port: Annotated[
        int, Option(help="The page's port on this machine.  [default: a free one]", show_default=False)
    ] = 0,
    browser: Annotated[bool, Option(help="Open the page in the browser, if there is a desktop.")] = True,
) -> None:
    """Name the zones of a few moments, and correct glances, in the browser."""
    from dgaze_st.workflows import label as workflow

    if suggest is None:
        workflow.label(folder, port=port, browser=browser)
    else:
        workflow.suggest_labels(folder, suggest)


def agree(
    folder: Results,
    coding: Annotated[Path, Argument(help="A person's coding: a table of zones, or an export of BORIS or ELAN.")],
    out: options.Out,
    uncoded: Annotated[
        str | None, Option(metavar="ZONE", help="The zone of all time that the person left uncoded, such as road.")
    ] = None,
) -> None:
    """Compare the glances in DIR with a person's coding."""
    from dgaze_st.workflows.agree import agree

    agree(folder, coding, out, uncoded=uncoded)
