"""Each notebook runs at tiny sizes. Run as a script, this file runs them whole and saves their outputs."""

import re
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
import pytest
from nbclient import NotebookClient

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))
SMALL = """
SIZES = {"preset": "demo", "iterations": 2, "epochs": 1, "steps": 2, "image_px": 8}
SECONDS, TRIP_SECONDS = 3, 8"""


def execute(notebook, folder):
    options = {"timeout": None, "record_timing": False, "coalesce_streams": True}
    return NotebookClient(notebook, resources={"metadata": {"path": folder}}, **options).execute()


def has_a_picture(notebook):
    return any("image/png" in output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", []))


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebook_runs_and_shows_a_picture(path, small_cabin, tmp_path):
    shutil.copytree(small_cabin, tmp_path / "runs" / "synthetic")
    notebook = nbformat.read(path, as_version=4)
    (parameters,) = (cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", []))
    parameters.source += SMALL
    assert has_a_picture(execute(notebook, tmp_path))


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebook_uses_only_the_public_names_and_is_saved_with_small_outputs(path):
    notebook = nbformat.read(path, as_version=4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(re.search(r"(from|import) dgaze_st\.", cell.source) for cell in code)
    assert all(cell.execution_count for cell in code) and has_a_picture(notebook), "Run: make refresh-notebooks"
    assert path.stat().st_size < 600_000


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        for path in list(map(Path, sys.argv[1:])) or NOTEBOOKS:
            print(path.name, flush=True)
            notebook = execute(nbformat.read(path, as_version=4), scratch)
            for cell in (each for each in notebook.cells if each.cell_type == "code"):  # Warnings name this machine.
                cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
            nbformat.write(notebook, path)
