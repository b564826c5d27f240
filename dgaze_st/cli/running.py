"""Running a command so that a mistake of the user's ends in one plain line."""

import io
import sys
from collections.abc import Callable

import typer

from dgaze_st.core.errors import UserError, is_out_of_memory, refuse_small_address_space


def new_app(help_text: str | None = None) -> typer.Typer:
    settings = {"help_option_names": ["-h", "--help"]}
    return typer.Typer(
        help=help_text,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings=settings,
    )


def run_app(app: typer.Typer) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # A name that the terminal cannot show must not end the work.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        refuse_small_address_space(0.9, "NumPy and OpenCV")
        app()
    except UserError as error:
        sys.exit(f"Error: {error}")
    except Exception as error:
        if is_out_of_memory(error):
            sys.exit(
                "Error: the memory ran out. Finished work is kept: run the same command with more memory, "
                "fewer --workers or a smaller --preset."
            )
        if isinstance(error, OSError):  # A full disk, or a folder that may not be written.
            sys.exit(f"Error: {error}. Finished work is kept: mend this, then run the same command again.")
        raise


def run_script(function: Callable[..., None]) -> None:
    """Turn a function's parameters into a script's command line, and run it."""
    app = new_app()
    app.command()(function)
    run_app(app)
