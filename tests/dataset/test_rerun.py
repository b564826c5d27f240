"""`prepare` again, and what the data hash covers."""

import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from builders import crop_table, files_in
from dgaze_st.core.datasets import Dataset, same_data
from dgaze_st.core.errors import UserError
from dgaze_st.core.tables import CROPS
from dgaze_st.dataset import prepare as preparing
from dgaze_st.dataset.manifest import COLUMNS
from dgaze_st.dataset.prepare import prepare
from dgaze_st.vision.images import write_image


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first")
    manifest = prepare(crop_table(folder / "source", ["a", "b"], 4, glasses="no"), folder / "out").manifest
    marked = manifest.assign(mark=[f"{row:03d}" for row in range(8)])
    marked.to_csv(folder / "out/manifest.csv", index=False)
    return folder


@pytest.fixture
def table(first, tmp_path, monkeypatch):
    """Eight squares, prepared into `out`, whose manifest has the user's own `mark` for each: 000 to 007."""
    monkeypatch.setattr(preparing, "write_contact_sheet", lambda _: None)
    return shutil.copytree(first, tmp_path, dirs_exist_ok=True) / "source/table.csv"


def edit(path, change):
    change(pd.read_csv(path, dtype="str")).to_csv(path, index=False)


def repaint(folder, numbers):
    for number in numbers:
        write_image(folder / f"{number}.png", np.full((12, 12, 3), number, np.uint8))


def renumber(table):
    """The first photo is deleted, and each of the others takes the name before its own."""
    for number in range(7):
        (table.parent / f"{number + 1}.png").replace(table.parent / f"{number}.png")
    edit(table, lambda rows: rows[1:].assign(face=list(rows["face"][:-1])))


@pytest.mark.parametrize(
    ("change", "marks"),
    [
        (lambda table: edit(table, lambda rows: rows.drop(1)), "0234567"),
        (lambda table: edit(table, lambda rows: rows[::-1]), "76543210"),
        (lambda table: edit(table, lambda rows: rows.iloc[[7, *range(8)]].assign(x=[500, *rows["x"]])), "-01234567"),
        (lambda table: edit(table, lambda rows: rows.replace({"driver": {"a": "ana"}})), "01234567"),
        (lambda table: edit(table, lambda rows: rows.assign(pitch_deg=range(-8, 8, 2))), "01234567"),
        (renumber, "1234567"),
        (lambda table: repaint(table.parent, [2]), "01234567"),
        (lambda table: repaint(table.parent, range(8)), "01234567"),
    ],
    ids=["deleted", "sorted", "repeated", "driver", "angles", "renumbered", "an image", "all images"],
)
def test_a_correction_changes_the_data_hash_and_a_users_column_stays_with_its_image(table, tmp_path, change, marks):
    before = Dataset.open(tmp_path / "out").data_hash
    change(table)
    after = prepare(table, tmp_path / "out")
    assert not after.matches(before)
    assert not same_data(after.data_hash, before)
    found = pd.read_csv(tmp_path / "out/manifest.csv", dtype="str")["mark"].fillna("-")
    assert list(found) == [mark if mark == "-" else f"00{mark}" for mark in marks]


def test_a_moved_study_goes_on_and_a_column_that_left_the_source_leaves(table, tmp_path):
    before = Dataset.open(tmp_path / "out").data_hash
    for name in ("source", "out"):
        shutil.copytree(tmp_path / name, tmp_path / "disk" / name, copy_function=shutil.copyfile)
    edit(tmp_path / "disk/source/table.csv", lambda rows: rows.drop(columns="glasses"))
    after = prepare(tmp_path / "disk/source/table.csv", tmp_path / "disk/out")
    assert after.matches(before)
    assert ("mark" in after.manifest, "glasses" in after.manifest) == (True, False)


def test_another_study_with_the_same_names_is_refused(table, tmp_path):
    before = files_in(tmp_path / "out")
    other = shutil.copytree(table.parent, tmp_path / "other")
    repaint(other, range(8))
    with pytest.raises(UserError, match="another study"):
        prepare(other / "table.csv", tmp_path / "out")
    assert files_in(tmp_path / "out") == before


def test_the_data_hash_covers_each_column_that_prepare_measures_and_no_other(table, tmp_path):
    dataset = Dataset.open(tmp_path / "out")
    covered = {
        name
        for name in dataset.manifest.columns.drop(CROPS)
        if replace(dataset, manifest=dataset.manifest.assign(**{name: 77})).data_hash != dataset.data_hash
    }
    assert covered == set(COLUMNS) - {*CROPS, "clamped"}


def test_a_manifest_saved_by_a_spreadsheet_is_the_same_data(table, tmp_path):
    before = Dataset.open(tmp_path / "out")
    marked = before.manifest.assign(mark="Jos\u00e9")
    marked.to_csv(tmp_path / "out/manifest.csv", index=False, sep=";", decimal=",", encoding="cp1252")
    assert Dataset.open(tmp_path / "out").matches(before.data_hash)
    assert set(prepare(table, tmp_path / "out").manifest["mark"]) == {"Jos\u00e9"}


def test_a_crop_edited_in_the_data_set_changes_its_hash(table, tmp_path):
    dataset = Dataset.open(tmp_path / "out")
    before = dataset.data_hash
    shutil.copyfile(*dataset.usable_rows()["face"][:2])
    assert not Dataset.open(tmp_path / "out").matches(before)


@pytest.mark.parametrize(
    "crop", ["../source/0.png", "crops/../../source/0.png", "{}/0.png", "..\\source\\0.png", "C:/0.png", "a/0.png", "b"]
)
def test_a_manifest_path_that_leaves_the_folder_is_refused(table, tmp_path, crop):
    (tmp_path / "out/a").symlink_to(table.parent)
    (tmp_path / "out/b").symlink_to(table.parent / "0.png")
    outside = crop.format(table.parent.as_posix())
    edit(tmp_path / "out/manifest.csv", lambda rows: rows.assign(face=rows["face"].mask(rows.index == 3, outside)))
    with pytest.raises(UserError, match=r"line 5: the face .* is not inside"):
        Dataset.open(tmp_path / "out")


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        ("x", "12 px", "x is not a number"),
        ("split", "Set 3", "split must be one of"),
        ("sample_id", "a/images/000000", "sample_id is empty, or repeats"),
        ("driver", None, "driver is empty"),
        ("face", None, "the status is ok, but face is empty"),
    ],
)
def test_a_slip_in_an_edited_manifest_is_named_with_its_line(table, tmp_path, column, cell, message):
    edit(tmp_path / "out/manifest.csv", lambda rows: rows.assign(**{column: rows[column].mask(rows.index == 3, cell)}))
    with pytest.raises(UserError, match=f"line 5: {message}"):
        Dataset.open(tmp_path / "out")
