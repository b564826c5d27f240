import shutil
from pathlib import Path

import pytest

from builders import files_in
from dgaze_st.core.errors import UserError
from dgaze_st.core.folders import publish, staging_folder
from dgaze_st.core.studies import Study, find_moved


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


@pytest.mark.parametrize("failing", [*range(6), None])
def test_results_are_published_all_or_not_at_all(tmp_path, monkeypatch, failing):
    before = files_in(write(tmp_path, {"summary": "old", "a/frames": "old", "overlay": "old", "labels": "mine"}))
    moves, replace = [], Path.replace

    def move(source, target):
        moves.append(source)
        if len(moves) - 1 == failing:
            raise PermissionError("A spreadsheet has it open.")
        replace(source, target)
        shown = {name: text for name, text in files_in(tmp_path).items() if not name.startswith(".")}
        assert "summary" not in shown or shown in (before, after)  # What a kill would leave.

    after = {"summary": b"new", "a/frames": b"new", "b/frames": b"new", "labels": b"mine"}
    monkeypatch.setattr(Path, "replace", move)
    with staging_folder(tmp_path) as staging:
        write(staging, dict.fromkeys(["summary", "a/frames", "b/frames"], "new"))
        if failing is None:
            publish(staging, tmp_path, "summary", [tmp_path / "overlay"])
        else:
            with pytest.raises(PermissionError):
                publish(staging, tmp_path, "summary", [tmp_path / "overlay"])
    assert files_in(tmp_path) == (after if failing is None else before)


def study(folder, out, trips):
    """Each letter of a trip's text is one of its files."""
    files = {name: [f"{name}/{number}" for number in range(len(text))] for name, text in trips.items()}
    write(folder, {path: each for name in trips for path, each in zip(files[name], trips[name], strict=True)})
    return Study(out, [folder / "trips.csv"], {name: [folder / path for path in files[name]] for name in trips})


FIRST = {"p1": "a", "p2": "b", "p3": "cdefghijklmnop"}


@pytest.mark.parametrize(
    ("folder", "trips", "goes_on"),
    [
        ("elsewhere", FIRST, True),
        ("elsewhere", FIRST | {"p4": "z"}, True),
        ("elsewhere", {"p1": "b", "p2": "a", "renamed": FIRST["p3"]}, True),
        ("elsewhere", FIRST | {"p1": "aq", "p3": "defghijklmnop"}, True),
        ("here", FIRST | {"p2": "z"}, True),
        ("here", {"p1": "a", "p2": "b"}, True),
        ("elsewhere", FIRST | {"p2": "z"}, False),
        ("here", {"p1": "a", "p2": "y", "p3": "z"}, False),
        ("elsewhere", {"p1": "a", "p2": "b", "p4": "z"}, False),
        ("here", {"q1": "x", "q2": "y"}, False),
    ],
)
def test_a_study_that_grows_moves_or_is_corrected_goes_on_and_another_is_refused(tmp_path, folder, trips, goes_on):
    stored = study(tmp_path / "here", tmp_path / "out", FIRST).record(FIRST)
    now = study(tmp_path / folder, tmp_path / "out", trips)
    if goes_on:
        now.refuse_another(now.missing_recordings(stored), 3, now.has_same_source(stored))
    else:
        with pytest.raises(UserError, match="holds the results of another study"):
            now.refuse_another(now.missing_recordings(stored), 3, now.has_same_source(stored))


def test_files_are_found_beside_a_folder_that_was_copied_with_them(tmp_path):
    write(tmp_path, {"old/videos/a.mp4": "a", "share/b.mp4": "b"})
    stored = Study(tmp_path / "old/out", [tmp_path / "old/tables/trips.csv"], {}).record([])["sources"]
    copy = shutil.copytree(tmp_path / "old", tmp_path / "disk/copy")
    assert find_moved(tmp_path / "old/videos/a.mp4", stored, copy / "out") == copy / "videos/a.mp4"
    assert find_moved(tmp_path / "share/b.mp4", stored, copy / "out") == tmp_path / "share/b.mp4"
    assert find_moved(tmp_path / "old/videos/a.mp4", stored, tmp_path / "alone/out") == tmp_path / "old/videos/a.mp4"
