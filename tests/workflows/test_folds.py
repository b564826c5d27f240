import pandas as pd
import pytest

from builders import tiny
from dgaze_st import UserError, cross_validate
from dgaze_st.core.runs import Run
from dgaze_st.dataset.folds import folds_of_everyone, with_labelled_people


def test_everyone_is_unseen_once_and_the_data_sets_own_unseen_come_last(squares):
    folds = [fold.manifest for fold in folds_of_everyone(squares, 4, 0)]
    unseen = [list(rows.query("split == 'unseen'")["driver"].unique()) for rows in folds]
    assert (sorted(unseen), unseen[-1]) == ([["a"], ["b"], ["c"], ["d"]], ["d"])
    assert 0 < (folds[0].query("driver == 'd'")["split"] == "set3").mean() < 0.4


def test_labels_of_some_people_or_of_none(squares):
    some, none = (with_labelled_people(squares, count, 0).manifest for count in (2, 0))
    assert sorted((some["split"] == "set3").groupby(some["driver"]).mean()) == [0, 0, 1, 1]
    assert none["x"].notna().equals(none["split"] == "unseen")
    with pytest.raises(UserError, match="3 labelled people to train on, not 4"):
        with_labelled_people(squares, 4, 0)


def test_each_person_is_scored_by_the_run_that_never_saw_them(squares, tmp_path):
    table = cross_validate(tiny("st-gp", iterations=1), squares, tmp_path, folds=4, only=[1, 4])
    own = [Run(tmp_path / f"fold-{n}").scores().query("split == 'unseen'")["mae_px"].item() for n in (1, 4)]
    assert list(table["mae_px"]) == pytest.approx([*own, sum(own) / 2], abs=0.06)
    assert table["worst_person_px"].iloc[-1] == pytest.approx(max(own), abs=0.06)
    assert pd.read_csv(tmp_path / "folds.csv")[["fold", "people"]].to_numpy().tolist() == [
        ["1", 1],
        ["4", 1],
        ["all", 2],
    ]
    with pytest.raises(UserError, match="no fold 5"):
        cross_validate("st-gp", squares, tmp_path, folds=4, only=[5])
