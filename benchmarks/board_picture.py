"""`python -m benchmarks.board_picture LOGDIR OUT.png`: the manual's screenshot of TensorBoard.

It needs Playwright, and `chromium` on the path or Playwright's own.
"""

import io
import shutil
import sys

from PIL import Image
from playwright.sync_api import sync_playwright
from tensorboard.program import TensorBoard

WIDTH, LOADING_MS = 1800, 6000
# Each tab's address and height.
TABS = {
    "?smoothing=0&tagFilter=^(validation/gain|selection|best/gain)#timeseries": 700,
    "#images": 480,
    "#hparams": 410,
}


def main(logdir: str, out: str) -> None:
    board = TensorBoard()
    board.configure(logdir=logdir, host="127.0.0.1", port=0, load_fast="false")
    address, top = board.launch(), 0
    picture = Image.new("RGB", (WIDTH, sum(TABS.values())))
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for tab, height in TABS.items():
            page = browser.new_page(viewport={"width": WIDTH, "height": height})
            page.goto(address + tab)
            page.wait_for_timeout(LOADING_MS)
            picture.paste(Image.open(io.BytesIO(page.screenshot())), (0, top))
            top += height
    picture.quantize(128).save(out, optimize=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
