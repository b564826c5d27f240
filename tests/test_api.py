import inspect
from pathlib import Path

import pytest

import dgaze_st as dg
from builders import python
from dgaze_st import methods


@pytest.mark.parametrize("name", dg.__all__)
def test_each_public_name_has_a_docstring_and_is_in_the_manual(name):
    assert not (inspect.getdoc(getattr(dg, name)) or f"{name}(").startswith(f"{name}(")  # A dataclass's own is that.
    assert f"`{name}" in (Path(__file__).parents[1] / "docs/python.md").read_text(encoding="utf-8")


def test_names_load_only_what_they_need():
    code = (
        "import sys, dgaze_st as dg; a = 'numpy' in sys.modules; dg.apply, dg.report; print(a, 'keras' in sys.modules)"
    )
    assert python("-c", code).stdout.split() == ["False", "False"]


def test_results_come_back_as_values_that_a_notebook_shows(st_gp_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = dg.Run.open(st_gp_run.folder)
    found = dg.report(run)
    final = run.scores().query("iteration == 3 and split == 'unseen'")["mae_px"].item()
    assert f"{final:.1f} px" in found._repr_markdown_()
    assert f"{final:.3f}" in run._repr_html_()
    assert found.figures["figure_5_2b"]._repr_png_().startswith(b"\x89PNG")
    assert not list(tmp_path.iterdir())


def test_the_manuals_new_method_needs_one_folder_and_one_line(squares, tmp_path, monkeypatch):
    page = (Path(__file__).parents[1] / "docs/architecture.md").read_text(encoding="utf-8")
    (tmp_path / "linear").mkdir()
    (tmp_path / "linear/recipes.py").write_text(page.split("```python")[1].split("```")[0])
    monkeypatch.setattr(methods, "__path__", [*methods.__path__, str(tmp_path)])
    monkeypatch.setattr(methods, "FOLDERS", (*methods.FOLDERS, "linear"))
    run = dg.train("linear", squares, tmp_path / "run", epochs=1)
    assert list(run.scores()["iteration"].unique()) == [1, 2]
    assert dg.report(run).tables["table_5_2"]["Method"][0] == "Linear"


def test_a_recipes_signature_can_be_inspected():
    assert list(inspect.signature(dg.Recipe).parameters)[:3] == ["name", "title", "learn"]
