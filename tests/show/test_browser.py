"""The widgets in headless Chromium, against a real JupyterLab on loopback."""

import json
import os
import shutil
import subprocess
import sys
import time

import pytest
from playwright.sync_api import expect, sync_playwright

from htmlib.batch.running import choose_notebooks

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
PATIENCE = 180_000  # milliseconds
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="no chromium on PATH")


@pytest.fixture(scope="module")
def run_all(tmp_path_factory):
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
            with sync_playwright() as playwright:
                browser = playwright.chromium.launch(executable_path=CHROMIUM)

                def open_and_run(number):
                    name = shutil.copy(choose_notebooks([number])[0], home / f"{number}.ipynb").name
                    page = browser.new_page(viewport={"width": 1300, "height": 6000})
                    page.set_default_timeout(PATIENCE)
                    page.goto(f"{address['url']}lab/workspaces/w{number}/tree/{name}?token={address['token']}")
                    page.get_by_text("| Idle").wait_for()
                    page.evaluate("void jupyterapp.commands.execute('notebook:run-all-cells')")
                    return page

                yield open_and_run
                browser.close()
        finally:
            server.terminate()


def test_a_slider_changes_the_picture_and_a_drawn_seven_is_read(run_all):
    page = run_all("03")
    picture = page.locator("img.widget-image")
    page.get_by_text("28_8_6_11 suits").wait_for()
    before = picture.screenshot()
    page.locator(".noUi-handle").last.press("ArrowRight")
    page.get_by_text("30_8_6_12 suits").wait_for()
    assert picture.screenshot() != before
    page.close()

    page = run_all("12")
    pad = page.locator("canvas.htmlib-pad")
    pad.hover()
    box = pad.bounding_box()
    for stroke in [(60, 45), (175, 45), (105, 205)], [(95, 130), (180, 125)]:
        for index, (x, y) in enumerate(stroke):
            page.mouse.move(box["x"] + x, box["y"] + y, steps=6)
            if index == 0:
                page.mouse.down()
        page.mouse.up()
    expect(page.get_by_text("I read")).to_have_text("I read 7", timeout=PATIENCE)
