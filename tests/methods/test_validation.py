import json

import numpy as np
import pandas as pd
import pytest

from dgaze_st.core.errors import UserError
from dgaze_st.core.runs import Run
from dgaze_st.methods.plus.validation import hold_out, plan_round


def rows(people, labels=20):
    return pd.DataFrame({"driver": np.repeat(range(people), 2 * labels), "x": np.tile([1, np.nan], people * labels)})


def test_whole_people_are_held_out_with_their_unlabelled_rows():
    table = rows(10)
    assert sorted(hold_out(table, 0.2, 0).groupby(table["driver"]).mean()) == [0] * 8 + [1] * 2


def test_with_few_people_blocks_of_time_are():
    held = hold_out(rows(1, labels=100), 0.2, 0)[::2].to_numpy().reshape(20, 5)
    assert sorted(held.sum(axis=1)) == [0] * 16 + [5] * 4


def test_too_few_labels_are_refused():
    with pytest.raises(UserError, match="at least 10 in Set 3, not 9"):
        hold_out(rows(1, labels=9), 0.2, 0)


@pytest.mark.parametrize(
    ("scores", "teacher", "final", "self_train"),
    [
        ([100], 1, False, True),
        ([100, 90], 2, False, True),
        ([100, 90, 80, 70], 4, True, True),
        ([100, 90, 99], 2, True, True),
        ([100, 110], 1, True, False),
        ([100, 104, 108], 2, True, True),
    ],
)
def test_a_round_that_is_worse_is_dropped_and_ends_the_run(tmp_path, scores, teacher, final, self_train):
    run = Run(tmp_path)
    for number, score in enumerate(scores, start=1):
        run.iteration(number).folder.mkdir()
        run.iteration(number).validation.write_text(json.dumps({"mae_px": score, "people": 4}))
    step = plan_round(run, len(scores) + 1, last=5)
    assert (step.teacher.number, step.final, step.self_train) == (teacher, final, self_train)
