"""The page of `traccc display`, in the Chromium on PATH. $TRACCC names the program."""

import io
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright

ROOT = Path(__file__).parents[4]
TRACCC = Path(os.environ.get("TRACCC", ROOT / "target/debug/traccc")).resolve()
TWO_FRAMES = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"
NAME = "<img src=x onerror=alert(1)><!--<script>"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        flags = ["--enable-unsafe-swiftshader", "--disable-background-networking", "--disable-component-update"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """An event with truth, under an awkward name, and its results above 1.5 GeV."""
    folder = tmp_path_factory.mktemp("display")
    (folder / NAME).symlink_to(ROOT / "data/ttbar_small")
    subprocess.run([TRACCC, "reco", NAME, "-o", "out", "--set", "acceptance.min_pt=1.5"], cwd=folder, check=True)
    subprocess.run([TRACCC, "display", NAME, "out", "--event", "1", "-o", "small.html"], cwd=folder, check=True)
    subprocess.run([TRACCC, "display", ROOT / "data/ttbar_mu200", "-o", "crowded.html"], cwd=folder, check=True)
    return folder


@pytest.fixture
def open_page(browser, folder):
    page, faults = browser.new_page(viewport={"width": 1200, "height": 800}), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: faults.append(dialog))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("request", lambda request: request.is_navigation_request() or faults.append(request.url))

    def open_page(name):
        page.goto((folder / name).as_uri())
        return page

    yield open_page
    page.close()
    assert not faults


def picture(page):
    page.evaluate(TWO_FRAMES)
    return np.asarray(Image.open(io.BytesIO(page.locator("canvas").screenshot())).convert("RGB")).astype(int)


def pixels(page, colour):
    """Rows and columns."""
    return np.argwhere((abs(picture(page) - colour) < 12).all(axis=2))


def count(page, kind):
    return int(page.inner_text(f"#count-{kind}").replace(",", ""))


def test_each_view_is_drawn_and_can_be_zoomed(open_page):
    page, pictures = open_page("small.html"), []
    assert page.title() == page.inner_text("h1") == f"{NAME}, event 1"
    for view in ("x-y", "r-z", "3-D"):
        page.get_by_role("button", name=view).click()
        pictures.append(picture(page))
        assert (pictures[-1].max(axis=2) > 60).mean() > 0.005
    assert len({shown.tobytes() for shown in pictures}) == 3

    page.mouse.move(300, 300)
    page.mouse.down()
    page.mouse.move(400, 340)
    page.mouse.up()
    assert (picture(page) != pictures[2]).any()
    scale = page.inner_text("#scale")
    page.mouse.wheel(0, -1200)
    page.wait_for_function("before => document.getElementById('scale').textContent != before", arg=scale)
    assert float(page.inner_text("#scale").split()[0]) < float(scale.split()[0]) / 8
    page.click("#reset")
    assert (picture(page) == pictures[2]).all()


def test_the_cut_and_a_click_agree_with_the_results(open_page, folder):
    page = open_page("small.html")
    fits = pd.read_csv(folder / "out/event000000001-track_params.csv", index_col="track_id")
    hits = pd.read_csv(folder / "out/event000000001-tracks.csv")
    pt = (np.sin(fits.theta) / fits.qop.abs()).sort_values()
    assert count(page, "found") == len(fits)
    page.fill("#min-pt", "3")
    assert count(page, "found") == (pt > 3).sum() < len(fits)

    page.fill("#min-pt", f"{pt.iloc[-2:].mean():.3f}")
    for layer in ("detector", "hits", "vertices", "hard", "secondaries", "missed"):
        page.uncheck(f"#show-{layer}")
    shown = picture(page)
    row, column = np.argwhere(shown[..., 2] - shown[..., 0] > 50)[5]
    page.mouse.click(int(column), int(row))
    details, hardest = page.inner_text("#details"), pt.index[-1]
    assert f"Track {hardest}: found" in details and f"{pt.iloc[-1]:.5g}" in details
    assert all(str(module) in details for module in hits.geometry_id[hits.track_id == hardest])
    page.mouse.click(5, 400)
    assert "Click a track" in page.inner_text("#details")


def test_missed_particles_have_their_own_colour(open_page):
    page, yellow = open_page("small.html"), (0xF0, 0xE4, 0x42)
    assert count(page, "missed") > 10 and count(page, "fake") == 0
    row, column = pixels(page, yellow)[0]
    page.uncheck("#show-found")
    page.mouse.click(int(column), int(row))
    details = page.inner_text("#details")
    assert re.match(r"Missed particle \d+\|", details) and "its pT is below min_pt, 1.5 GeV" in details
    assert all(name in details for name in ("origin, mm", "d0, mm", "z0, mm", "φ, rad", "seeds"))
    page.mouse.click(5, 400)
    page.uncheck("#show-missed")
    assert len(pixels(page, yellow)) == 0


def test_tracks_and_vertices_lead_to_each_other(open_page, folder):
    page = open_page("small.html")
    assert page.inner_text("#run") == "Results: out, with settings of its own"
    hits = pd.read_csv(folder / "out/event000000001-tracks.csv")
    hard = pd.read_csv(folder / "out/event000000001-vertices.csv").query("hard_scatter == 1").iloc[0]
    page.get_by_role("button", name="r-z").click()
    orange = (0xFF, 0x9F, 0x1C)
    before = pixels(page, orange).mean(axis=0)
    for _ in range(5):
        page.click("#zoom-in")
    row, column = pixels(page, orange).mean(axis=0)
    assert np.allclose((row, column), before, atol=1.5)

    page.mouse.click(column, row)
    details = page.inner_text("#details")
    assert details.startswith(f"Vertex {hard.vertex_id:.0f}, the hard scatter") and f"{hard.sum_pt2:#.5g}" in details
    assert page.locator("#details button").count() == hard.n_tracks
    track = int(page.locator("#details button").last.inner_text().split()[1])
    page.locator("#details button").last.click()
    details = page.inner_text("#details")
    assert details.startswith(f"Track {track}") and "the hard scatter" in details
    assert all(re.search(rf"\n{id}\t-?\d+\.\d \(", details) for id in hits.measurement_id[hits.track_id == track])

    page.fill("#min-pt", "9000")
    assert "Click a track" in page.inner_text("#details")
    page.fill("#track-id", str(track))
    page.press("#track-id", "Enter")
    assert page.inner_text("#details") == details and page.input_value("#min-pt") == "0"
    page.fill("#track-id", "<b>")
    page.press("#track-id", "Enter")
    assert page.inner_text("#details") == "There is no track <b>."


def test_the_cut_that_is_shown_is_applied_after_going_back(open_page):
    page = open_page("small.html")
    counts = {"0": count(page, "found")}
    page.fill("#min-pt", "3")
    counts["3"] = count(page, "found")
    page.goto("about:blank")
    page.go_back()
    page.evaluate(TWO_FRAMES)
    assert count(page, "found") == counts[page.input_value("#min-pt")] and counts["3"] < counts["0"]
    assert page.input_value("#min-pt-slider") == page.input_value("#min-pt")


def test_a_crowded_event_is_sent_to_the_card_only_once(open_page):
    page = open_page("crowded.html")
    assert count(page, "hits") == 124_010 and count(page, "track") > 4000 and count(page, "vertices") > 80
    before = picture(page)
    page.evaluate("() => { WebGLRenderingContext.prototype.bufferData = () => console.error('sent again') }")
    page.click("#zoom-in")
    page.fill("#min-pt", "1")
    assert (picture(page) != before).any()
