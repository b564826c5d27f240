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
