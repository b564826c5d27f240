"""Zones on made-up cues: a driver who looks at three places, each for a second in turn."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from dgaze_st.core.choices import Thresholds
from dgaze_st.core.errors import UserError
from dgaze_st.dataset.codings import as_coding
from dgaze_st.dataset.trips import Trip
from dgaze_st.trips.suggestions import advice, suggest
from dgaze_st.trips.zone_cues import CUES, Cues, study_features
from dgaze_st.trips.zone_labels import gather_labels, keep_labels, label_of_frames, zones_on_road
from dgaze_st.trips.zones import label_study, learn_zones

PLACES_DEG = {"road": (0, 0), "mirror": (0, -30), "lap": (-25, 5)}
TRUTH = np.repeat(np.tile(["road", "mirror", "road", "road", "lap"], 4), 10)
TIMES_S = np.arange(len(TRUTH)) / 10
FIRST_LOOKS = [(0.5, "road"), (1.5, "mirror"), (4.5, "lap")]


def cues(trip="a", driver="ana", truth=TRUTH, seed=0, statuses=()):
    rng = np.random.default_rng(seed)
    frames = pd.DataFrame(rng.normal(0, 1.5, (len(truth), len(CUES))), columns=CUES).assign(time_s=TIMES_S, status="ok")
    frames[["up_deg", "right_deg"]] += np.array([PLACES_DEG[zone] for zone in truth])
    for rows, status in statuses:
        frames.loc[rows, ["up_deg", "right_deg", "status"]] = [np.nan, np.nan, status]
    return Cues(trip, driver, frames, np.zeros((len(truth), 2, 8, 16), np.uint8))


def labels(moments=(), intervals=(), trip="a", origin="table"):
    rows = [{"time_s": time_s, "zone": zone} for time_s, zone in moments]
    rows += [{"start_s": start_s, "end_s": end_s, "zone": zone} for start_s, end_s, zone in intervals]
    places = [f"line {number + 2}" for number in range(len(rows))]
    return as_coding(pd.DataFrame(rows).assign(trip=trip)).assign(place=places, origin=origin)


def learn(trips, given):
    return learn_zones(trips, given, Thresholds())


def test_one_label_a_zone_codes_the_trip_the_drivers_other_trips_and_a_new_driver():
    found = learn([cues(), cues("b", seed=1), cues("c", "ben", seed=2)], labels(FIRST_LOOKS))
    for trip in "abc":
        assert (found[trip].frames["zone"] == TRUTH).mean() > 0.98
    assert found["a"].frames["on_road"].tolist() == (found["a"].frames["zone"] == "road").tolist()
    assert np.flatnonzero(found["a"].frames["labelled"]).tolist() == [5, 15, 45]
    assert [found[trip].labels for trip in "abc"] == [3, 3, 0]
    assert "other drivers" in found["c"].notes[0]


def test_trips_share_a_forward_direction_unless_the_camera_was_moved():
    trips = [replace(cues(str(right)), forward_deg=(0, right, 0, 0)) for right in (10, 10, 14, 40, 9)]
    trips[1] = replace(trips[1], trip="again")
    features = study_features(trips, 0)
    shifts_deg = [(each.values[0, 1] - features[0].values[0, 1]) * each.angle_sds_deg[1] for each in features]
    assert shifts_deg == pytest.approx([0, 0, 4, 0, -1], abs=1e-3)


def test_the_eye_crops_alone_can_tell_zones_apart():
    trip, rng = cues(truth=np.full(len(TRUTH), "road")), np.random.default_rng(0)
    trip.appearance[:] = rng.integers(100, 140, trip.appearance.shape)
    for zone, column in (("road", 7), ("mirror", 2), ("lap", 12)):
        trip.appearance[zone == TRUTH, :, :, column : column + 3] = 20
    moments = [(TIMES_S[frame], TRUTH[frame]) for frame in range(5, 150, 10)]
    assert (learn([trip], labels(moments))["a"].frames["zone"] == TRUTH).mean() > 0.95


def test_labelled_time_stands_against_the_cues_and_without_a_face():
    trip = cues(statuses=[(range(100, 110), "no_face")])
    given = labels(FIRST_LOOKS, [(2.2, 2.3, "lap"), (10.0, 10.5, "mirror"), (12.0, 12.2, "unknown")])
    frames = learn([trip], given)["a"].frames.fillna({"zone": "-"})
    assert frames["zone"][[22, 100, 104, 105, 120, 121]].tolist() == ["lap", "mirror", "mirror", "-", "-", "-"]
    assert frames["confidence"][22] == 1


def test_a_blink_is_part_of_its_glance_and_closed_eyes_have_a_zone_only_once_labelled():
    trip = cues(statuses=[([63, 64], "blink"), (range(90, 100), "eyes_closed")])
    zones = learn([trip], labels(FIRST_LOOKS))["a"].frames["zone"]
    assert zones[[63, 64]].tolist() == ["mirror", "mirror"]
    assert zones[90:100].isna().all()
    assert learn([trip], labels([*FIRST_LOOKS, (9.5, "lap")]))["a"].frames["zone"][90:100].notna().all()


def test_frames_that_do_not_follow_each_other_are_not_smoothed():
    shuffled = np.random.default_rng(0).permutation(TRUTH)
    moments = [(TIMES_S[np.argmax(shuffled == zone)], zone) for zone in PLACES_DEG]
    assert (learn([cues(truth=shuffled)], labels(moments))["a"].frames["zone"] == shuffled).mean() > 0.98


def test_the_estimated_accuracy_tells_true_labels_from_random_ones():
    frames = np.arange(5, 200, 5)
    true, random = TRUTH[frames], np.random.default_rng(0).choice(list(PLACES_DEG), len(frames))
    good, bad = (learn([cues()], labels(zip(TIMES_S[frames], each, strict=True)))["a"] for each in (true, random))
    assert good.accuracy > 0.9
    assert bad.accuracy < 0.6
    assert learn([cues()], labels(FIRST_LOOKS))["a"].accuracy is None


def test_suggestions_find_a_rare_look_take_drivers_in_turn_and_never_repeat():
    rare = np.where((TRUTH == "lap") & (TIMES_S > 5), "road", TRUTH)
    features = study_features([cues(truth=rare), cues("b", "ben", seed=1)], 0.2)
    first = suggest(label_study(features, labels()), 10)
    assert first["trip"].tolist() == ["a", "b"] * 5
    assert set(rare[first.query("trip == 'a'")["frame"]]) == set(PLACES_DEG)
    rest = suggest(label_study(features[:1], labels([(0.5, "road"), (0.7, None)], [(1, 2, "mirror")])), 500)
    assert sorted(rest["frame"]) == sorted(set(range(200)) - {5, 7, *range(10, 20)})


def test_it_says_when_labels_have_stopped_helping():
    features = study_features([cues()], 0.2)
    moments = [(TIMES_S[frame], TRUTH[frame]) for frame in range(5, 200, 10)]
    assert advice(label_study(features, labels(moments)), "ana")[1]
    lap_comes_last = sorted(moments, key=lambda moment: moment[1] == "lap")
    assert "still help" in advice(label_study(features, labels(lap_comes_last)), "ana")[0]


def test_which_frames_a_label_holds_and_that_the_page_corrects_other_labels():
    times_s = np.arange(8) / 30
    given = labels([(0.24, "lap")], [(0.033, 0.167, "road")])
    assert label_of_frames(given, times_s).tolist() == [-1, 1, 1, 1, 1, -1, -1, 0]
    both = pd.concat([given, labels([(0.1, "mirror")], origin="page")], ignore_index=True)
    assert label_of_frames(both, times_s).tolist() == [-1, 1, 1, 2, 1, -1, -1, 0]


def test_names_that_mean_the_road():
    names = ["Forward", "road ahead", "Windshield", "road", "road sign", "off road", "front seat", "_"]
    on_road = zones_on_road(labels(enumerate(names)))
    assert on_road[names].tolist() == [True] * 4 + [False] * 4


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time_s,zone\n1,road\n25,lap\n", r"line 3: 25 s is outside the video of a, which lasts 20.00 s"),
        ("start_s,end_s,zone\n1,2,road\n19,30,lap\n", "line 3: 19 to 30 s is outside"),
        ("time_s,zone\n1,road\n1.02,lap\n", r"line 3: 1.00 s has two zones, 'lap' here and 'road' in .*line 2"),
        ("start_s,end_s,zone\n1,3,road\n2,4,lap\n", "2.00 s has two zones"),
        ("time_s,zone\n1,road\n2,Road\n", "only the zone 'road'"),
        ("trip,time_s,zone\na,1,road\nb,2,lap\n", "line 3: there is no trip 'b'"),
        ("time_s,zone\n1,lap\n2,Lap\n", "the same"),
        ("time_s,zone,on_road\n1,road,\n2,sign,yes\n3,sign,no\n", "line 4: 'sign' is both on the road and off it"),
        ("time_s,zone\n1,\n", "names no zone"),
    ],
)
def test_mistakes_get_one_plain_message(tmp_path, text, message):
    (tmp_path / "mine.csv").write_text(text)
    with pytest.raises(UserError, match=message):
        learn([cues()], gather_labels(tmp_path, [Trip.of("a.mp4")], tmp_path / "mine.csv"))


def test_no_rerun_loses_a_label(tmp_path):
    trips, table = [Trip.of("a.mp4"), Trip.of("b.mp4")], tmp_path / "mine.csv"

    def run(trips, table=None):
        found = gather_labels(tmp_path, trips, table)
        keep_labels(tmp_path / "staging", found, tmp_path)
        for path in (tmp_path / "staging").iterdir():
            path.replace(tmp_path / path.name)
        return found["zone"].tolist()

    table.write_text("trip,time_s,zone\na,1,road\nb,2,=lap\n")
    assert run(trips, table) == run(trips[:1]) == run(trips) == ["road", "=lap"]
    table.write_text("trip,time_s,zone\na,1,road\na,3,mirror\n")
    assert run(trips, table) == ["road", "mirror"]
    assert "b,2.0,,,'=lap" in (tmp_path / "replaced_labels.csv").read_text()
