"""Redraw the README's picture of `gtheory open`. It needs the extra `browser`, and Chromium on the PATH."""

import io
import shutil
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

from gtheory.web.server import serving

DOCS = Path(__file__).parent
DATA = DOCS.parent / "designs" / "data" / "tickets_pilot.csv"  # synthetic
OFFLINE = ["--disable-background-networking", "--disable-component-update"]

with serving([DATA]) as address, sync_playwright() as driver:
    browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=[*OFFLINE, "--disable-lcd-text"])
    page = browser.new_page(viewport={"width": 1000, "height": 1600})
    page.goto(address)
    page.get_by_role("button", name="Get the report").click()
    page.frame_locator("#document").get_by_role("heading", name="What to buy").wait_for()
    page.wait_for_load_state()
    picture = Image.open(io.BytesIO(page.screenshot()))

picture.save(DOCS / "page.png", optimize=True)
