"""Loads a heap snapshot in the DevTools page of a headless Chromium, and checks what it shows."""

import contextlib
import fcntl
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

PAGE = "devtools://devtools/bundled/devtools_app.html"
FLAGS = ["--headless", "--remote-debugging-pipe", "--window-size=1400,1000", "--disable-gpu",
         "--disable-quic", "--no-first-run", "--disable-background-networking",
         "--disable-component-update", "--disable-sync", "--no-proxy-server", "--lang=en-US",
         "--host-resolver-rules=MAP * ~NOTFOUND"]
PATIENCE_SECONDS = 120

# Of the sample in snapshot_tests.hpp.
OBJECT_BYTES = 88
AWKWARD_NAME = 'say "hi"\\\n\x01\ufffd<b>'
# For each type, its row's text and how many objects it retains. An ephemeron's value, here the
# Attachment, counts towards its key, the Leak.
CLASSES = {AWKWARD_NAME: (AWKWARD_NAME, 1001), "Item": ("Item×1,000", 1000),
           "Registry": ("Registry", 4), "Session": ("Session", 3), "Leak": ("Leak", 2),
           "Attachment": ("Attachment", 1)}
# Not the shorter way, through the Registry's weak slot.
RETAINERS_OF_LEAK = ["[16] in Session", "[24] in Registry", "[0] in (global roots)"]


class Browser:
    """Speaks the DevTools protocol over a pair of pipes, so that no port is opened."""

    def __init__(self, folder: Path) -> None:
        program = shutil.which("chromium") or sys.exit("chromium is not on the PATH")
        its_input, commands = os.pipe()
        replies, its_output = os.pipe()

        def hand_over_pipes() -> None:
            ends = [fcntl.fcntl(end, fcntl.F_DUPFD_CLOEXEC, 5) for end in (its_input, its_output)]
            for number, end in enumerate(ends, start=3):
                os.dup2(end, number)

        as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
        self.log = folder / "chromium.log"
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [program, *FLAGS, *as_root, f"--user-data-dir={folder / 'profile'}"],
                preexec_fn=hand_over_pipes, close_fds=False, stdout=log, stderr=log)
        os.close(its_input)
        os.close(its_output)
        self.commands = open(commands, "wb")
        self.replies = open(replies, "rb", buffering=0)
        self.unread = b""
        self.events: list[str] = []
        self.session: dict[str, str] = {}

    def receive(self) -> Any:
        while b"\0" not in self.unread:
            self.unread += self.replies.read(1 << 16) or sys.exit(
                f"Chromium has gone:\n{self.log.read_text()}")
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        self.events.append(message.get("method", ""))
        return message

    def call(self, method: str, **params: object) -> Any:
        command = {"id": 1, "method": method, "params": params, **self.session}
        self.commands.write(json.dumps(command).encode() + b"\0")
        self.commands.flush()
        while "id" not in (reply := self.receive()):
            pass
        if "error" in reply or "exceptionDetails" in reply["result"]:
            sys.exit(f"{method} failed: {json.dumps(reply, indent=2)}")
        return reply["result"]

    def open(self, url: str) -> None:
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        self.call("Page.enable")
        self.events.clear()
        self.call("Page.navigate", url=url)
        while "Page.loadEventFired" not in self.events:
            self.receive()

    def evaluate(self, script: str) -> Any:
        reply = self.call("Runtime.evaluate", expression=script, awaitPromise=True,
                          returnByValue=True)
        return reply["result"].get("value")

    def close(self) -> None:
        self.process.terminate()
        self.process.wait()


def show(tests: Path) -> Any:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        folder = Path(name)
        subprocess.run([tests, "--no-skip", "--test-case=the sample for DevTools", "--minimal"],
                       cwd=folder, check=True)
        snapshot = (folder / "sample.heapsnapshot").read_text(encoding="utf-8")
        script = Path(__file__).with_name("read_devtools.js").read_text()
        with contextlib.closing(Browser(folder)) as browser:
            browser.open(PAGE)
            return browser.evaluate(f"{script}\nreadDevTools({json.dumps(snapshot)}, 'Leak')")


def main(tests: Path) -> int:
    signal.signal(signal.SIGALRM, lambda *_: sys.exit("DevTools did not show the snapshot in time"))
    signal.alarm(PATIENCE_SECONDS)
    shown = show(tests)
    expected = {"classes": {name: {"text": text, "retained": objects * OBJECT_BYTES}
                            for name, (text, objects) in CLASSES.items()},
                "retainers": RETAINERS_OF_LEAK}
    print("DevTools shows", json.dumps(shown, indent=2))
    if shown != expected:
        print("but should show", json.dumps(expected, indent=2))
        return 1
    print("as expected")
    return 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve()))
