import ast
from pathlib import Path

import dgaze_st
from builders import python

ORDER = [
    "core",
    "vision",
    "dataset",
    "gaze",
    "training",
    "methods",
    "evaluation",
    "trips",
    "workflows",
    "cli",
]


def test_imports_run_one_way():
    files = list(Path(dgaze_st.__file__).parent.glob("*/**/*.py"))
    assert len(files) > 30
    for path in files:
        own = path.relative_to(Path(dgaze_st.__file__).parent).parts[0]
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("dgaze_st."):
                assert ORDER.index(node.module.split(".")[1]) <= ORDER.index(own), f"{path} imports {node.module}"


def test_help_loads_nothing_heavy():
    result = python("-X", "importtime", "-m", "dgaze_st", "--help")
    assert "prepare" in result.stdout
    assert not {"tensorflow", "keras", "pandas", "numpy"} & set(result.stderr.split())


def test_report_does_not_load_keras(st_gp_run, tmp_path):
    result = python("-X", "importtime", "-m", "dgaze_st", "report", st_gp_run.folder, "--out", tmp_path)
    assert (tmp_path / "figure_5_2b.pdf").exists()
    assert "matplotlib" in result.stderr.split()
    assert not {"tensorflow", "keras"} & set(result.stderr.split())
