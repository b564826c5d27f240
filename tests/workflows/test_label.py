"""Labelling from end to end, on a short synthetic trip: as a table, through the server, and in a real browser."""

import re
import shutil
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

import dgaze_st as dg
from dgaze_st.dataset.trip_clips import read_moments
from dgaze_st.trips.page.server import page_app
from dgaze_st.workflows.label import open_session

BROWSER = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
STAY_OFFLINE = [
    *("--disable-gpu", "--disable-quic", "--no-first-run"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
]


@pytest.fixture(scope="module")
def analysed(tmp_path_factory):
    """The driver looks at the road, at the right mirror from 2.48 to 3.68 s, and at the road again."""
    folder = tmp_path_factory.mktemp("study")
    trip = dg.write_trip(folder, seconds=5)
    dg.apply(trip.driver_video, folder / "out", road=trip.road_video)
    return folder


@pytest.fixture
def study(analysed, tmp_path):
    return shutil.copytree(analysed, tmp_path / "study")


@pytest.fixture
def client(study):
    return page_app(open_session(dg.Analysis.open(study / "out"), lambda: None), "secret").test_client()


def true_zone(study, time_s):
    return pd.read_csv(study / "zones.csv").query("start_s <= @time_s + 0.001")["zone"].iloc[-1]


def saved(study):
    return pd.read_csv(study / "out" / "labels.csv")


def test_suggest_answer_apply_and_agree(study):
    out, moments = study / "out", dg.suggest_labels(study / "out", 8)
    assert pd.read_csv(out / "suggestions.csv").columns.tolist() == ["trip", "frame", "time_s"]
    moments.assign(zone=[true_zone(study, each) for each in moments["time_s"]]).to_csv(out / "suggestions.csv")
    more = dg.suggest_labels(out, 3)  # It must keep the answers in the table that it replaces.
    assert not set(more["frame"]) & set(moments["frame"])
    summary = dg.apply(study / "driver.mp4", out, road=study / "road.mp4").iloc[0]
    assert summary["zone_labels"] == 8
    assert summary["eyes_off_road_s"] == pytest.approx(1.2, abs=0.1)

    whole = dg.agree(out, study / "zones.csv", study / "check").iloc[0]
    assert whole[["frames", "frames_left_out", "glances_matched", "glances_invented"]].tolist() == [117, 8, 3, 0]
    assert whole["kappa"] > 0.9
    assert pd.read_csv(study / "check" / "agreement.csv")["kappa"][0] == pytest.approx(whole["kappa"], abs=1e-4)
    with pytest.raises(dg.UserError, match="nothing is left to check"):
        dg.agree(out, out / "labels.csv", study / "check")


def test_the_server_answers_only_its_own_address_host_and_trips(client):
    assert client.get("/secret/", headers={"Host": "localhost:9999"}).status_code == 200  # As through a tunnel.
    for path in ("/", "/state", "/secre/state", "/static/page.js"):
        assert client.get(path).status_code == 403
    assert client.get("/secret/state", headers={"Host": "example.org"}).status_code == 400
    for path in ("state?trip=1", "pictures?trip=-1&time_s=0", "static/../session.py"):
        assert client.get(f"/secret/{path}").status_code == 404
    assert client.post("/secret/moment", data='{"trip": 0, "time_s": 1, "zone": "a"}').status_code == 415
    assert client.post("/secret/moment", json={"trip": 0, "time_s": "1", "zone": "a"}).status_code == 400


def test_after_any_edits_the_latest_label_of_a_frame_stands_and_undo_goes_back(client, study):
    rng, wanted = np.random.default_rng(0), np.full(125, None)
    history = []
    for _ in range(12):
        first, zone = int(rng.integers(115)), str(rng.choice(["road", "=A1", "lap"]))
        stop = min(first + int(rng.choice([1, 10, 40])), 125)
        edit = "moment" if stop == first + 1 else "stretch"
        body = {"trip": 0, "zone": zone, "time_s": first / 25, "start_s": first / 25, "end_s": stop / 25}
        state = client.post(f"/secret/{edit}", json=body).json
        wanted[first:stop] = zone
        history.append((study / "out" / "labels.csv").read_text())
    for frame in np.flatnonzero(wanted):
        for marks in (state["trip"]["glances"], state["trip"]["labels"]):
            at = [
                each
                for each in marks
                if each["start_s"] - 0.01 < frame / 25 < max(each["end_s"] - 0.01, each["start_s"] + 0.01)
            ]
            assert [each["area"] for each in at] == [wanted[frame]]
    assert ",'=A1," in history[-1]
    assert "the same" in client.post("/secret/moment", json={"trip": 0, "time_s": 0, "zone": "LAP"}).json["error"]
    for earlier in history[-2:-5:-1]:
        client.post("/secret/undo", json={"trip": 0})
        assert (study / "out" / "labels.csv").read_text() == earlier


@contextmanager
def server(study):
    """Yields the page's address, and kills the server with no warning."""
    command = [sys.executable, "-m", "dgaze_st", "label", study / "out", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield re.search(r"http://127\.0\.0\.1:\S+", process.stdout.readline())[0]
        finally:
            process.kill()


@pytest.mark.skipif(BROWSER is None, reason="The labelling page was not tested in a browser: install chromium.")
def test_label_undo_correct_kill_and_start_again_in_a_browser(study):
    hostile = "<img src=x onerror=alert(1)>"
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=BROWSER, args=STAY_OFFLINE).new_page()
        problems, addresses = [], []
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda request: addresses.append(request.url))

        def question():
            page.wait_for_selector("body[aria-busy=false]")
            return page.inner_text("#question")

        def press(key):
            page.keyboard.press(key)
            return question()

        def on_timeline(time_s):
            box = page.locator("#lanes").bounding_box()
            return box["x"] + 120 + (box["width"] - 120) * time_s / 5, box["y"] + 30

        with server(study) as address:
            page.goto(address)
            first = question()
            assert press("5") != first
            assert saved(study)["zone"].tolist() == ["cluster"]
            assert press("u") == first
            assert saved(study).empty
            for _ in range(4):
                zone = true_zone(study, float(re.search(r"0:([\d.]+)\?", question())[1]))
                press({"road": "1", "right mirror": "3"}[zone])
            press("s")

            page.mouse.click(*on_timeline(0.5))
            question()
            page.click("#road", position={"x": page.locator("#road").bounding_box()["width"] / 4, "y": 1})
            question()
            page.mouse.click(*on_timeline(3))
            assert "coded as right mirror" in question()
            page.fill("#new-name", hostile)
            press("Enter")
            end_s = float(re.search(rf"to 0:([\d.]+) is coded as {re.escape(hostile)}", press("7"))[1])
            page.mouse.move(*on_timeline(end_s))
            page.mouse.down()
            page.mouse.move(*on_timeline(3.2), steps=2)
            page.mouse.up()
            corrected = question()
            assert "to 0:03.20 is coded as" in corrected
        before = saved(study)
        press("1")
        expect(page.locator("#error")).to_contain_text("not saved")

        with server(study) as again:
            page.goto(again)
            question()
            page.mouse.click(*on_timeline(3))
            assert question() == corrected
        assert not problems
        assert page.locator("img").count() == 0
        assert all(each.startswith((address, again, "data:")) for each in addresses)

    pd.testing.assert_frame_equal(saved(study), before)
    dg.apply(study / "driver.mp4", study / "copy", labels=study / "out" / "labels.csv")
    assert dg.Analysis.open(study / "copy").frames()["area"][[75, 79, 80]].tolist() == [hostile, hostile, "road"]
    (point,) = read_moments(study / "out" / "labels.csv").itertuples()
    assert point.time_s == 0.48
    assert point.x == pytest.approx(640 / 4, abs=2)
