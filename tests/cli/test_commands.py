import sys

import pytest

from builders import python


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["prepare", "nothing.csv"], "nothing.csv does not exist"),
        (["prepare", "."], "is not a DGAZE folder"),
        (["prepare", ".", "--screen", "wide"], "'wide'"),
        (["train", "st-gq", "."], "no recipe 'st-gq'"),
        (["train", "st-gp", "."], "is not a data set"),
        (["report", "."], "is not a run"),
    ],
)
def test_a_mistake_ends_in_one_plain_line(tmp_path, arguments, message):
    result = python("-m", "dgaze_st", *arguments, "--out", "out", cwd=tmp_path)
    assert result.returncode == 1
    assert message in result.stderr
    assert len(result.stderr.splitlines()) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the cap.")
@pytest.mark.parametrize(("cap_gb", "library"), [(0.6, "NumPy and OpenCV"), (2.5, "TensorFlow")])
def test_a_memory_cap_under_which_a_library_would_crash_ends_in_one_line(cap_gb, library):
    cap = f"import resource; resource.setrlimit(resource.RLIMIT_AS, ({cap_gb * 1e9:.0f},) * 2)"
    load = "from dgaze_st.cli.running import run_app; from dgaze_st import load_keras; run_app(load_keras)"
    (line,) = python("-c", f"{cap}; {load}").stderr.splitlines()
    assert line.startswith(f"Error: Loading {library} needs")
