"""The `dgaze-st` command."""

from typing import Annotated

from typer import Exit, Option

from dgaze_st import __version__
from dgaze_st.cli import coding_commands, dataset_commands
from dgaze_st.cli import experiment_commands as experiments
from dgaze_st.cli import recording_commands as recordings
from dgaze_st.cli.running import new_app, run_app

app = new_app("Where on the road image a driver looks, from a video of their face, with few labels or none.")


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"dgaze-st {__version__}")
        raise Exit


@app.callback(no_args_is_help=True)
def _common(
    version: Annotated[bool, Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    pass


for command in (
    *(experiments.demo, dataset_commands.prepare, experiments.pretrain, experiments.train, experiments.report),
    *(recordings.apply, coding_commands.label, coding_commands.agree),
    *(recordings.calibrate, recordings.predict, recordings.objects),
):
    app.command()(command)


def main() -> None:
    run_app(app)
