"""Redraw the README's picture of `gtheory open`. It needs the extra `browser`, and Chromium on the PATH."""

import io
import shutil
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

from gtheory.web.server import serving

DOCS = Path(__file__).parent
DATA = DOCS.parent / "designs" / "data" / "tickets_pilot.csv"  # synthetic
WIDTH = 1000
MARGIN = 16
OFFLINE = ["--disable-background-networking", "--disable-component-update"]

with serving([DATA]) as address, sync_playwright() as driver:
    browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=[*OFFLINE, "--disable-lcd-text"])
    page = browser.new_page(viewport={"width": WIDTH, "height": 1600})
    page.goto(address)
    page.get_by_role("button", name="Get the report").click()
    last = page.frame_locator("#document").get_by_text("If you drop those named above")
    last.wait_for()
    page.wait_for_load_state("networkidle")
    box = last.bounding_box()
    shown = {"x": 0, "y": 0, "width": WIDTH, "height": box["y"] + box["height"] + MARGIN}
    picture = Image.open(io.BytesIO(page.screenshot(clip=shown)))

picture.quantize(128, Image.Quantize.FASTOCTREE).save(DOCS / "page.png", optimize=True)
