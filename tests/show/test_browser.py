"""The widgets in headless Chromium, against a real JupyterLab on loopback."""

import io
import json
import os
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest
from drawings import EUROPEAN, on_the_pad
from PIL import Image
from playwright.sync_api import expect

from htmlib.batch.running import choose_notebooks

PATIENCE = 90_000  # milliseconds


@pytest.fixture(scope="module")
def run_all(browser, tmp_path_factory):
    """Opens a copy of a notebook and runs all its cells."""
    home = tmp_path_factory.mktemp("lab")
    folders = dict.fromkeys(["JUPYTER_RUNTIME_DIR", "JUPYTER_CONFIG_DIR", "XDG_CACHE_HOME"], str(home))
    options = [
        *("--no-browser", "--allow-root", "--ip=127.0.0.1", f"--ServerApp.root_dir={home}", "--expose-app-in-browser"),
        *("--LabApp.news_url=None", "--LabApp.extension_manager=readonly"),
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    command = [sys.executable, "-m", "jupyterlab", *options]
    with subprocess.Popen(command, env=os.environ | folders, stderr=subprocess.DEVNULL) as server:
        try:
            while not any(home.glob("jpserver-*-open.html")):
                assert server.poll() is None, "JupyterLab did not start"
                time.sleep(0.1)
            address = json.loads(next(home.glob("jpserver-*.json")).read_text())

            def open_and_run(number):
                name = shutil.copy(choose_notebooks([number])[0], home / f"{number}.ipynb").name
                page = browser.new_page(viewport={"width": 1300, "height": 6000})
                page.set_default_timeout(PATIENCE)
                page.goto(f"{address['url']}lab/workspaces/w{number}/tree/{name}?token={address['token']}")
                page.get_by_text("| Idle").wait_for()
                page.evaluate("void jupyterapp.commands.execute('notebook:run-all-cells')")
                return page

            yield open_and_run
        finally:
            server.terminate()


def draw(page, strokes):
    pad = page.locator("canvas.htmlib-pad").first
    pad.hover()
    box = pad.bounding_box()
    for stroke in strokes:
        for index, (x, y) in enumerate(stroke):
            page.mouse.move(box["x"] + x, box["y"] + y, steps=3)
            if index == 0:
                page.mouse.down()
        page.mouse.up()


def large_photograph(strokes, path):
    """A drawing on grainy paper, in a file too large for one message to the kernel."""
    ink = np.asarray(Image.open(io.BytesIO(on_the_pad(strokes))).resize((2400, 2400)))[..., 3:]
    grain = np.random.default_rng(0).integers(0, 24, (2400, 2400, 3), np.uint8)
    Image.fromarray(220 - ink // 2 + grain).save(path, compress_level=0)
    assert path.stat().st_size > 14e6
    return path


def test_a_slider_redraws_its_picture(run_all):
    page = run_all("03")
    picture = page.locator("img.widget-image")
    caption = page.locator(".widget-html pre")
    expect(caption).to_contain_text("28_8_6_11", timeout=PATIENCE)
    before = picture.screenshot()
    page.locator(".noUi-handle").last.press("ArrowRight")
    expect(caption).to_contain_text("30_8_6_12", timeout=PATIENCE)
    assert picture.screenshot() != before
    page.close()


@pytest.fixture(scope="module")
def playground(run_all):
    page = run_all("12")
    page.locator("canvas.htmlib-pad").nth(1).wait_for()
    return page


@pytest.fixture
def page(playground):
    """The playground with its pad cleared."""
    press(playground, "Clear")
    wait_for(playground, "Draw one character")
    return playground


def press(page, name, times=1):
    page.get_by_role("button", name=name).first.click(click_count=times)


def wait_for(page, words):
    expect(page.locator(".widget-html pre").first).to_contain_text(words, timeout=PATIENCE)


def wait_for_count(page, count):
    expect(page.get_by_text("Corrections kept").first).to_have_text(f"Corrections kept: {count}", timeout=PATIENCE)


def is_inked(page, x, y):
    ink = "(pad, [x, y]) => pad.getContext('2d').getImageData(x, y, 1, 1).data[3] > 0"
    return page.locator("canvas.htmlib-pad").first.evaluate(ink, [x, y])


def test_a_tap_leaves_a_dot_that_the_model_sees(page):
    seen = page.locator("img.widget-image").first
    draw(page, [[(120, 110), (120, 210)]])
    wait_for(page, "I read")
    before = seen.get_attribute("src")
    draw(page, [[(120, 50)]])
    assert is_inked(page, 120, 50)
    expect(seen).not_to_have_attribute("src", before, timeout=PATIENCE)


def test_a_reload_keeps_the_drawing_beside_its_answer(page):
    draw(page, EUROPEAN[7])
    wait_for(page, "I read 7")
    page.evaluate("jupyterapp.commands.execute('docmanager:save')")  # or the page would come back with no widget
    page.reload()
    wait_for(page, "I read 7")
    assert is_inked(page, *EUROPEAN[7][0][0])


def test_hasty_clicks_lose_nothing_and_double_nothing(page):
    page.get_by_placeholder("its name").first.fill("corner")
    corners = [[[(60, 40), (60 + lean, 200), (190, 200)]] for lean in (0, 20)]
    for corner in corners:  # none of this waits for the kernel, which is learning
        draw(page, corner)
        press(page, "Learn it", times=2)
        press(page, "Clear")
        assert not is_inked(page, 190, 200)
    draw(page, EUROPEAN[7])
    wait_for(page, "I read 7")
    wait_for_count(page, 2)
    assert is_inked(page, *EUROPEAN[7][0][0])

    press(page, "Forget all", times=2)
    wait_for_count(page, 0)
    page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
    press(page, "Undo")
    wait_for_count(page, 2)
    press(page, "Forget all")
    wait_for_count(page, 0)


def test_uploads_are_read_and_the_pad_fits_a_phone(page, tmp_path):
    chooser = page.locator(".jupyter-widgets input[type=file]").first
    photograph = large_photograph(EUROPEAN[3], tmp_path / "three.png")
    for _ in ("once", "and the same file again"):
        chooser.set_input_files(photograph)
        wait_for(page, "I read 3")
        press(page, "Clear")
        wait_for(page, "Draw one character")
        assert not chooser.input_value()
    (tmp_path / "noise.png").write_bytes(bytes(5_000_000))
    chooser.set_input_files(tmp_path / "noise.png")
    wait_for(page, "noise.png is too large")

    page.evaluate("void jupyterapp.shell.collapseLeft()")
    page.set_viewport_size({"width": 390, "height": 9000})
    parts = page.locator("canvas.htmlib-pad, img.widget-image, .widget-text, .widget-button")
    page.wait_for_function("document.querySelector('.jp-Notebook').clientWidth < 390")
    assert max(parts.evaluate_all("all => all.map((part) => part.getBoundingClientRect().right)")) <= 390
