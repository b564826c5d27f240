"""One data set split in other ways, for studies: folds by person, and more or fewer labels."""

import numpy as np
from sklearn.model_selection import KFold

from dgaze_st.core.datasets import Dataset
from dgaze_st.core.errors import UserError
from dgaze_st.core.tables import TARGETS, has_label


def with_all_labels(dataset: Dataset) -> Dataset:
    """Every labelled row of the training drivers joins Set 3."""
    rows = dataset.manifest
    labelled = has_label(rows) & (rows["split"] != "unseen")
    return dataset.with_splits(rows.assign(split=rows["split"].mask(labelled, "set3")))


def person_folds(dataset: Dataset, count: int, seed: int) -> list[Dataset]:
    """The data set once for each fold of the people in Sets 1 to 3, who are then its unseen. The truly unseen go."""
    rows = dataset.manifest[dataset.manifest["split"] != "unseen"]
    people = sorted(rows.loc[has_label(rows), "driver"].unique())
    if len(people) < count:
        raise UserError(f"{count} folds by person need {count} labelled drivers in Sets 1 to 3, not {len(people)}.")
    folds = [np.array(people)[held] for _, held in KFold(count, shuffle=True, random_state=seed).split(people)]
    return [
        dataset.with_splits(rows.assign(split=rows["split"].mask(rows["driver"].isin(each), "unseen")))
        for each in folds
    ]


def folds_of_everyone(dataset: Dataset, count: int, seed: int) -> list[Dataset]:
    """Folds in which every labelled person is unseen once. The data set's own unseen people are the last fold.

    In the other folds they are trained on, with the same share of their labels in Set 3 as everybody else.
    """
    rows = dataset.manifest
    unseen, labelled = rows["split"] == "unseen", has_label(rows)
    if not (unseen & labelled).any():
        return person_folds(dataset, count, seed)
    if count < 3:
        raise UserError("With unseen drivers, who are one fold, there must be at least 3 folds.")
    share = (rows["split"][labelled & ~unseen] == "set3").mean()
    draws = np.random.default_rng(seed).random((2, len(rows)))
    dealt = np.where(labelled & (draws[0] < share), "set3", np.where(draws[1] < 0.5, "set1", "set2"))
    splits = (fold.manifest["split"].reindex(rows.index) for fold in person_folds(dataset, count - 1, seed))
    return [*(dataset.with_splits(rows.assign(split=split.mask(unseen, dealt))) for split in splits), dataset]


def with_labelled_people(dataset: Dataset, count: int, seed: int) -> Dataset:
    """Set 3 becomes all the labels of some training drivers, drawn at random. With 0, only the unseen keep labels."""
    rows = dataset.manifest
    training, labelled = rows["split"] != "unseen", has_label(rows)
    people = sorted(rows["driver"][training & labelled].unique())
    if count > len(people):
        raise UserError(f"There are {len(people)} labelled people to train on, not {count}.")
    if not count:
        return dataset.with_splits(rows.assign(**rows.filter(TARGETS).mask(training, axis=0)))
    chosen = rows["driver"].isin(np.random.default_rng(seed).permutation(people)[:count]) & labelled
    return dataset.with_splits(rows.assign(split=rows["split"].replace("set3", "set1").mask(chosen, "set3")))
