import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dgaze_st.core.choices import SplitBy
from dgaze_st.core.errors import UserError
from dgaze_st.dataset.splits import assign_splits


def frames(drivers, clips=10, length=20):
    index = pd.MultiIndex.from_product([[f"d{n}" for n in range(drivers)], range(clips), range(length)])
    return index.to_frame(index=False, name=["driver", "clip", "frame"]).assign(status="ok", x=1.0, split=None)


def test_the_thesis_shares():
    rows = frames(20)
    split = assign_splits(rows, None, SplitBy.FRAME, 0)
    assert split.value_counts().to_dict() == {"set1": 1411, "set2": 1411, "set3": 578, "unseen": 600}
    assert rows["driver"][split == "unseen"].nunique() == 3
    assert split.equals(assign_splits(rows, None, SplitBy.FRAME, 0))
    assert not split.equals(assign_splits(rows, None, SplitBy.FRAME, 1))


@given(st.integers(1, 5), st.integers(3, 6), st.integers(1, 9), st.sampled_from(SplitBy), st.integers(0, 99))
def test_no_set_is_empty_and_no_unseen_driver_trains(drivers, clips, length, by, seed):
    drivers += 3 * (by == SplitBy.DRIVER)
    rows = frames(drivers, clips, length)
    split = assign_splits(rows, None, by, seed)
    assert set(split) == {"set1", "set2", "set3"} | ({"unseen"} if drivers > 1 else set())
    assert not set(rows["driver"][split == "unseen"]) & set(rows["driver"][split != "unseen"])
    if by == SplitBy.CLIP:
        assert split.groupby([rows["driver"], rows["clip"]]).nunique().max() == 1


def test_by_driver_only_a_few_people_are_in_set_3():
    rows = frames(20)
    people = rows["driver"].groupby(assign_splits(rows, None, SplitBy.DRIVER, 0)).nunique()
    assert people.to_dict() == {"set1": 7, "set2": 7, "set3": 3, "unseen": 3}


def test_time_keeps_blocks_together():
    split = assign_splits(frames(1, 1, 2400), None, SplitBy.TIME, 0)
    assert (split.to_numpy().reshape(24, 100) == split.to_numpy()[::100, None]).all()


def test_the_labelled_rows_are_set_3_where_only_some_have_labels():
    rows = frames(1)
    rows.loc[30:, "x"] = np.nan
    split = assign_splits(rows, None, SplitBy.FRAME, 0)
    assert set(split[:30]) == {"set3"}
    assert split[30:].value_counts().to_dict() == {"set1": 85, "set2": 85}


def test_a_driver_in_training_and_unseen_is_refused():
    rows = frames(2).assign(split="set3")
    rows.loc[399, "split"] = "unseen"
    with pytest.raises(UserError, match="'d1' is both unseen and in set3"):
        assign_splits(rows, None, SplitBy.FRAME, 0)
