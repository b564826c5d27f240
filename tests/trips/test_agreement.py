"""Two codings of twenty frames at ten a second, with every score worked by hand."""

from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from dgaze_st.core.choices import Thresholds
from dgaze_st.dataset.codings import as_coding, read_coding
from dgaze_st.dataset.trips import Trip
from dgaze_st.trips.agreement import agreement_table, compare_study, confusion_matrix, doubts, zones_table
from dgaze_st.trips.elan import keep_edited_eafs, write_eaf

NAMES = {"r": "road", "m": "left_mirror", "c": "console", "?": "unknown", "o": "road_centre"}
PERSON = [(0, 0.4, "Road"), (0.4, 0.8, "Left mirror"), (0.8, 1.2, "Road"), (1.2, 1.4, "console"), (1.4, 2, "Road")]
#      rrrrmmmmrrrrccrrrrrr
OURS = "rrrrrmmmmmrrrrrrccrr"


def compare(ours=OURS, person=PERSON, labelled=(), **options):
    area = pd.Series([NAMES[letter] for letter in ours])
    frames = pd.DataFrame({"frame": area.index, "time_s": area.index / 10, "status": "ok", "area": area})
    frames["on_road"] = area.str.startswith("road").astype("boolean").mask(area == "unknown")
    frames = frames.assign(labelled=area.index.isin(labelled), up_deg_smooth=0.0, right_deg_smooth=0.0)
    coding = as_coding(pd.DataFrame(person, columns=["start_s", "end_s", "zone"]).assign(trip="a")).assign(place="")
    return compare_study({"a": frames}, coding, Thresholds(), **options)


def measure(found, zone, name):
    return found.measures.set_index(["zone", "measure"]).loc[(zone, name), ["person", "dgaze_st"]].tolist()


def test_scores_by_frame():
    found = compare()
    assert confusion_matrix(found).to_numpy().tolist() == [[10, 2, 2], [1, 3, 0], [2, 0, 0]]
    chance = (14 * 13 + 4 * 5 + 2 * 2) / 400
    whole = agreement_table(found).iloc[0]
    assert whole[["kappa", "share_right"]].tolist() == pytest.approx([(13 / 20 - chance) / (1 - chance), 13 / 20])
    mirror = zones_table(found).set_index("zone").loc["left_mirror"]
    assert mirror[["recall", "precision"]].tolist() == pytest.approx([3 / 4, 3 / 5])
    assert doubts(found) == []


def test_scores_by_glance_and_measure():
    found = compare()
    whole = agreement_table(found).iloc[0]
    assert whole[["glances_matched", "glances_missed", "glances_invented"]].tolist() == [4, 1, 1]
    # Starts are late by 0, 0.1, 0.2 and 0.4 s; durations are longer by 0.1, 0.1, 0.2 and -0.4 s.
    errors_s = whole[["start_bias_s", "start_error_s", "duration_bias_s", "duration_error_s"]]
    assert errors_s.tolist() == pytest.approx([0.175, 0.175, 0, 0.2])
    assert measure(found, "", "eyes_off_road_s") == pytest.approx([0.6, 0.7])
    assert measure(found, "", "longest_glance_s") == pytest.approx([0.4, 0.5])
    assert measure(found, "road", "mean_s") == pytest.approx([1.4 / 3, 1.3 / 3])


def test_labelled_frames_and_glances_are_left_out():
    found = compare("rrrrmmmmrrrrrrrrrrrr", labelled=[0, 4, 5, 6, 7])
    whole = agreement_table(found).iloc[0]
    assert whole[["frames", "frames_left_out", "kappa"]].tolist() == pytest.approx([15, 5, 0])
    assert "left_mirror" not in set(found.glances["zone"])


def test_unknown_is_wrong_and_the_road_takes_in_its_centre():
    whole = agreement_table(compare("oorrmmmm????ccoooooo")).iloc[0]
    assert whole[["share_right", "share_unknown", "kappa_where_known"]].tolist() == pytest.approx([0.8, 0.2, 1])
    assert whole["kappa"] == pytest.approx((0.8 - 0.4) / (1 - 0.4))


def test_a_coding_of_the_looks_away_alone():
    away = [row for row in PERSON if row[2] != "Road"]
    assert "coded 30% of the frames" in doubts(compare(person=away))[0]
    assert np.isnan(measure(compare(person=away), "", "eyes_off_road_s")[0])
    pd.testing.assert_frame_equal(agreement_table(compare(person=away, uncoded="road")), agreement_table(compare()))


def test_an_eaf_holds_the_glances_and_is_never_replaced_once_edited(tmp_path):
    glances = pd.DataFrame({"area": ["road", "<mirror> & é"], "start_s": [0, 1.5], "end_s": [1.5, 2.04]})
    for folder in (tmp_path, tmp_path / "staging"):
        write_eaf(folder / "a.eaf", Trip.of("a.mp4"), {"glances": glances})
    root = ElementTree.parse(tmp_path / "a.eaf").getroot()
    slots = {each.get("TIME_SLOT_ID"): int(each.get("TIME_VALUE")) for each in root.iter("TIME_SLOT")}
    assert [
        (slots[each.get("TIME_SLOT_REF1")], slots[each.get("TIME_SLOT_REF2")], each.findtext("ANNOTATION_VALUE"))
        for each in root.iter("ALIGNABLE_ANNOTATION")
    ] == [(0, 1500, "road"), (1500, 2040, "<mirror> & é")]
    keep_edited_eafs(tmp_path / "staging", tmp_path)
    (tmp_path / "a.eaf").write_bytes((tmp_path / "a.eaf").read_bytes().replace(b"2040", b"2200"))
    keep_edited_eafs(tmp_path / "staging", tmp_path)
    assert [path.name for path in tmp_path.glob("*.eaf")] == ["a_edited_1.eaf"]
    assert read_coding(tmp_path / "a_edited_1.eaf", ["a"])["end_s"].tolist() == [1.5, 2.2]
