"""Drops songs on the page in Chromium, and compares what it shows with the command's answers.

    page_test.py SITE GENREKIT [SONG...]

`cargo xtask platforms web` runs it. `CHROMIUM` may name the browser.
"""

import base64
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from playwright.sync_api import sync_playwright

DEMO = Path(__file__).parents[2] / "fixtures/demo.mp3"
DROP = """([name, text]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([Uint8Array.from(atob(text), (c) => c.charCodeAt(0))], name));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""
BARS = "rows => rows.map((row) => [row.cells[0].textContent, row.querySelector('progress').value])"


def convert(path, *options):
    loop = ["-stream_loop", "-1", "-i", DEMO, "-t", "30", "-ar", "44100", "-ac", "2"]
    subprocess.run(["ffmpeg", "-v", "error", *loop, "-vn", *options, path], check=True)
    return path


def drop(page, path):
    """The part of the page that shows this file's answer."""
    count = page.locator("small").count()
    page.evaluate(DROP, [path.name, base64.b64encode(path.read_bytes()).decode()])
    page.locator("small").nth(count).wait_for()
    return page.locator("section").first


def check_songs(page, program, songs):
    for song in songs:
        command = [program, "classify", song, "--whole-songs", "--format", "json", "--top", "99"]
        genres = json.loads(subprocess.check_output([*command, "--no-cache"]))["genres"]
        expected = {genre["label"]: genre["probability"] for genre in genres}
        section = drop(page, song)
        shown = dict(section.locator("tr").evaluate_all(BARS))
        gap = max(abs(value - expected[label]) for label, value in shown.items())
        print(f"{song.name}: within {gap:.0e}, in {section.locator('small').inner_text()}")
        assert list(shown)[:3] == list(expected)[:3] and gap < 0.01


def check_bad_files(page, folder):
    broken = folder / "<img src=x>.mp3"
    broken.write_text("not audio")
    for path, text in [
        (broken, "<img src=x>.mp3"),
        (convert(folder / "song.wma"), "a browser cannot run"),
        (convert(folder / "silence.wav", "-af", "volume=0"), "No genre: silent"),
    ]:
        assert text in drop(page, path).inner_text(), path
    assert page.locator(".error").count() == 2


def main(site, program, *songs):
    requests = []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            requests.append(self.requestline.rsplit(" ", 1)[0])

    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=site))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    address = f"http://127.0.0.1:{server.server_port}/"
    with tempfile.TemporaryDirectory() as name, sync_playwright() as playwright:
        folder, urls = Path(name), []
        clips = [convert(folder / f"clip.{kind}") for kind in ("mp3", "flac", "m4a", "ogg", "wav")]
        chromium = os.environ.get("CHROMIUM") or shutil.which("chromium")
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.context.on("request", lambda request: urls.append(request.url))
        page.goto(address)
        check_songs(page, program, [*map(Path, songs), *clips])
        check_bad_files(page, folder)
        check_songs(page, program, [DEMO])
    files = ["", "genrekit_web.wasm", "page.js", "worker.js"]
    assert sorted(requests) == [f"GET /{file}" for file in files], requests
    assert all(url.startswith(address) for url in urls), urls


if __name__ == "__main__":
    main(*sys.argv[1:])
