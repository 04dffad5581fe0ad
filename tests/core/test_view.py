import http.client
import subprocess
from urllib.parse import urlsplit

import pandas as pd
import pytest
from playwright.sync_api import expect

import berthdata
import rbad_tools
from tests.support.data import COMMAND, subset


def shows(page, **state):
    for name, value in state.items():
        expect(page.locator("body")).to_have_attribute(f"data-{name}", str(value))


def picture(page, canvas):
    return page.evaluate(f"document.getElementById('{canvas}').toDataURL()")


def press_and_save(page, key, changes):
    page.keyboard.press(key)
    expect(page.locator("#status")).to_have_text(f"Saved: {changes} in this recording")


def test_open_label_crash_rebuild_and_train(raw_files, page, cli):
    inputs = sorted(raw_files.root.glob("Raw*/Arrival"))
    rbad_tools.build(inputs, "set")
    clusters = berthdata.load_table("set", "clusters").to_pandas()
    truth = pd.concat(rbad_tools.read_labelled(path).to_pandas() for path in raw_files.root.glob("Labelled*/*/*/*.csv"))
    docks = clusters.merge(truth[["id", "label"]]).query("label == 1")
    with subprocess.Popen([*COMMAND, "view", "set"], stdout=subprocess.PIPE, text=True) as server:
        try:
            page.goto(server.stdout.readline().split()[1])
            for name, own in docks.groupby("recording"):
                page.select_option("#groups", name)
                shows(page, name=name)
                for changes, (track, rows) in enumerate(own.groupby("track"), 1):
                    page.fill("#scrubber", str(step := rows["frame"].iloc[-1] // 20))
                    shows(page, step=step)
                    page.click(f'tr[data-track="{track}"] td')
                    press_and_save(page, "x", changes)
                    press_and_save(page, "z", changes - 1)
                    press_and_save(page, "d", changes)
                press_and_save(page, "r", changes + 1)
            page.fill("#scrubber", "10")
            press_and_save(page, "3", changes + 2)
        finally:
            server.kill()
    page.keyboard.press("z")
    expect(page.locator("#status")).to_contain_text("nothing more is saved")

    cli("build", "rbad", *inputs, "--out", "set")
    labelled = berthdata.load_table("set", "labelled").to_pandas()
    assert list(labelled["id"]) == list(clusters["id"])
    assert set(labelled.query("label == 1")["id"]) == set(docks["id"])
    frames = berthdata.load_table("set", "frames").to_pandas().query("recording == @name")
    assert (frames["stage"] == frames["frame"].ge(200).map({True: "port idle", False: "arrival"})).all()
    assert "track-trees" in cli("train", "set", "--out", "run").stdout


def test_video_radars_clicks_and_mistakes(curated, page):
    test = subset(curated, "test")
    wrong = test[test["port"] == "Lavrio"].iloc[-1]
    test[["id"]].assign(label=test["label"] ^ (test["id"] == wrong["id"])).to_csv("entry.csv", index=False)
    with berthdata.view(curated) as viewer:
        page.goto(viewer.url)
        page.wait_for_selector("body[data-step]")
        page.set_input_files("#submission", "entry.csv")
        expect(page.locator("#mistake")).to_contain_text("1 to look at")
        page.keyboard.press("n")
        shows(page, name=wrong["recording"], step=(step := wrong["frame"] // 20))
        expect(page.locator("tr.selected")).to_have_attribute("data-track", str(wrong["track"]))
        video = picture(page, "video")
        page.keyboard.press("ArrowLeft")
        shows(page, step=step - 1)
        assert picture(page, "video") != video
        page.keyboard.press("ArrowRight")
        shows(page, step=step)
        assert picture(page, "video") == video
        page.reload()
        shows(page, name=wrong["recording"], step=step)
        top = picture(page, "top")
        page.get_by_label("AWR1443").uncheck()
        page.wait_for_function(f"() => document.getElementById('top').toDataURL() != '{top}'")
        box = page.locator("#top").bounding_box()
        for share in range(1, 20):
            page.mouse.click(box["x"] + box["width"] / 2 + 20, box["y"] + box["height"] * share / 20)
        expect(page.locator("tr.selected")).to_have_count(1)
        page.keyboard.press("Home")
        page.keyboard.press("Space")
        shows(page, step=1)


@pytest.mark.parametrize(("fixture", "model"), [("scanned", "constant-velocity"), ("ais", "straight-line")])
def test_berthings_and_voyages_play_with_their_predictions(fixture, model, request, page):
    root = request.getfixturevalue(fixture)
    berthdata.predict(berthdata.train(root, model, out="run").folder, root, out="entry.parquet")
    groups = next(iter((result := berthdata.evaluate(root, "entry.parquet")).groups.values()))
    with berthdata.view(root, submission="entry.parquet") as viewer:
        page.goto(viewer.url)
        shows(page, step=0)
        page.keyboard.press("n")
        shows(page, name=max(groups, key=lambda name: groups[name][result.primary]))
        before = picture(page, "map")
        page.keyboard.press("Shift+ArrowRight")
        shows(page, step=10)
        assert picture(page, "map") != before
        expect(page.locator("#panel")).to_contain_text("Speed")
        expect(page.locator("#status")).to_be_empty()


@pytest.mark.parametrize(
    ("method", "path", "headers", "status"),
    [
        ("GET", "/api/index", {}, 200),
        ("GET", "/api/index", {"Host": "localhost:9000"}, 200),
        ("GET", "/api/index", {"Host": "localhost.example"}, 403),
        ("GET", "/api/index", {"Origin": "http://127.0.0.1:1"}, 403),
        ("GET", "/api/index", {"Sec-Fetch-Site": "cross-site"}, 403),
        ("POST", "/api/change", {"Content-Type": "text/plain"}, 403),
        ("GET", "/../main.py", {}, 404),
        ("GET", "/manifest.json", {}, 404),
        ("GET", "/api/open?name=../..", {}, 404),
    ],
)
def test_only_its_own_page_is_answered(curated, method, path, headers, status):
    with berthdata.view(curated) as viewer:
        assert viewer.server_address[0] == "127.0.0.1"
        connection = http.client.HTTPConnection(urlsplit(viewer.url).netloc)
        connection.request(method, path, headers=headers)
        assert connection.getresponse().status == status
