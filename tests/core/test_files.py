import pickle

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dgaze_st.core.errors import UserError
from dgaze_st.core.files import atomic, read_versioned_json, safe_name
from dgaze_st.core.folders import claim_folder
from dgaze_st.core.tables import spreadsheet_safe


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "a.csv").write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic(tmp_path / "a.csv") as partial:
        partial.write_text("half")
        raise KeyboardInterrupt
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a.csv": "old"}


def test_a_users_folder_is_not_taken(tmp_path):
    (tmp_path / "thesis.docx").touch()
    with pytest.raises(UserError, match="holds other files"), claim_folder(tmp_path, "recipe.json"):
        pass
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.docx"]


def test_one_writer_at_a_time(tmp_path):
    with claim_folder(tmp_path, "x"), pytest.raises(UserError, match="Another dgaze-st"), claim_folder(tmp_path, "x"):
        pass


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "a.json").write_text('{"format_version": 2}')
    with pytest.raises(UserError, match="format version 2"):
        read_versioned_json(tmp_path / "a.json", 1)


@given(st.sets(st.text("aA./\\: _é0", min_size=1, max_size=4), min_size=2))
def test_safe_names_stay_in_their_folder_and_stay_apart(names):
    safe = {safe_name(name).lower() for name in names}
    assert len(safe) == len(names)
    assert not set("".join(safe)) & set("./\\: ")


def test_text_never_becomes_a_formula():
    table = spreadsheet_safe(pd.DataFrame({"trip": ["=1+1", "a"], "@b": [-1.0, 2.0]}))
    assert table.to_dict("list") == {"trip": ["'=1+1", "a"], "'@b": [-1.0, 2.0]}


def test_a_record_that_lacks_an_entry_is_named(tmp_path):
    (tmp_path / "a.json").write_text('{"format_version": 1}')
    record = pickle.loads(pickle.dumps(read_versioned_json(tmp_path / "a.json", 1)))  # As a worker gets it.
    with pytest.raises(UserError, match=r"a\.json is damaged.*no entry 'settings'"):
        record["settings"]
