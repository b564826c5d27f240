import hashlib
import os
import shutil
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dgaze_st.core import identity
from dgaze_st.core.identity import Files, fingerprint


@dataclass(frozen=True)
class Settings:
    file: Path
    rate: float = 30
    note: str = field(default="", compare=False)


def change_one_byte(path, place):
    """As quietly as can be: the size and the date stay."""
    stat, content = path.stat(), bytearray(path.read_bytes())
    content[place] ^= 1
    path.write_bytes(content)
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))


def test_a_file_is_its_bytes_whatever_its_name_and_date(tmp_path):
    (tmp_path / "a").write_bytes(b"weights")
    copy = shutil.copyfile(tmp_path / "a", tmp_path / "b")
    assert fingerprint(tmp_path / "a") == fingerprint(copy) == hashlib.sha256(b"weights").hexdigest()[:16]
    assert fingerprint(Settings(tmp_path / "a")) == fingerprint(Settings(copy, 30.0, "shown only"))
    assert fingerprint(Settings(copy)) != fingerprint(Settings(copy, 29.97))
    change_one_byte(copy, 3)
    assert fingerprint(Settings(tmp_path / "a")) != fingerprint(Settings(copy))


def test_files_count_in_their_order_and_with_their_ends(tmp_path):
    def files(*contents):
        for number, content in enumerate(contents):
            (tmp_path / str(number)).write_text(content)
        return fingerprint([tmp_path / "0", tmp_path / "1"]), fingerprint(tmp_path)

    assert len({*files("ab", "c"), *files("a", "bc"), *files("c", "ab"), *files("abc", "")}) == 8


def test_large_input_is_read_once_and_again_only_when_it_changes(tmp_path, monkeypatch):
    monkeypatch.setattr(identity, "user_cache_path", lambda _: tmp_path / "cache")
    monkeypatch.setattr(identity, "_WORTH_REMEMBERING_BYTES", 0)
    reads, read = [], identity._read
    monkeypatch.setattr(identity, "_read", lambda *each: reads.append(1) or read(*each))
    video = tmp_path / "video"
    video.write_bytes(bytes(3_000_000))
    first = fingerprint(video)
    assert (fingerprint(video), len(reads)) == (first, 2)  # It has only just been written, and may still change.
    monkeypatch.setattr(identity, "_SETTLED_NS", 0)
    assert (fingerprint(video), fingerprint(video), len(reads)) == (first, first, 3)
    change_one_byte(video, 1_234_567)
    if os.name == "nt":  # It keeps no time of change but the one that a program can set.
        video.touch()
    assert fingerprint(video) == hashlib.sha256(video.read_bytes()).hexdigest()[:16] != first


def test_the_fast_ways_give_the_digits_that_stored_runs_hold(tmp_path, monkeypatch):
    paths = [tmp_path / name for name in ("a", "b", "missing")]
    for path in paths[:2]:
        path.write_text(path.name)
    table = pd.DataFrame({"driver": ["007", "NA"], "x": [1.0, 1 / 3]})
    others = [table, table[::-1], table.assign(x=[1, 0.3333]), table.add_prefix("a"), table.assign(driver=["7", "NA"])]
    slow = [fingerprint(paths[1], each, paths) for each in others]
    assert slow[0] == "146be899810d5315"  # From release 0.2.1.
    monkeypatch.setattr(identity, "user_cache_path", lambda _: tmp_path / "cache")
    monkeypatch.setattr(identity, "_WORTH_REMEMBERING_CELLS", 0)
    assert [fingerprint(paths[1], each, Files(map(str, paths))) for each in others] == slow
    monkeypatch.setattr(pd.DataFrame, "to_csv", None)
    assert [fingerprint(paths[1], each, paths) for each in others] == slow


VALUES = st.recursive(
    st.none() | st.integers(2, 4) | st.sampled_from([0.5, "2", "a", "", "None"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["a", "file", "keys"]), inner),
    max_leaves=4,
)


@given(st.lists(VALUES, min_size=2, max_size=6))
def test_settings_have_one_fingerprint_exactly_when_they_are_equal(values):
    for first in values:
        assert [fingerprint(first) == fingerprint(second) for second in values] == [first == each for each in values]


def test_tables_and_arrays_count_by_their_cells():
    table = pd.DataFrame({"driver": ["007", "NA"], "x": [1.0, np.nan]})
    assert fingerprint(table) == fingerprint(table.set_axis([5, 6]).astype({"driver": object}))
    others = [table, table[::-1], table.assign(driver=["7", "NA"]), table.fillna(0), table.add_prefix("a")]
    assert len(set(map(fingerprint, others))) == 5
    assert fingerprint(np.array([1.0, 2.5])) == fingerprint((1, 2.5)) != fingerprint((1, 2.51))
    with pytest.raises(TypeError, match="object has no fingerprint"):
        fingerprint(object())
