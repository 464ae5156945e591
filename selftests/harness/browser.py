# SPDX-License-Identifier: GPL-2.0
"""Drives a headless Chromium through the DevTools protocol, over a pipe."""

import base64
import fcntl
import json
import os
import pathlib
import shutil
import subprocess
import tempfile

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --remote-debugging-pipe --hide-scrollbars""".split()
KEY_CODES = {"Tab": 9, "Enter": 13, "Escape": 27, "End": 35, "Home": 36}
KEY_CODES |= {"ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40}

# The page draws a resized chart in the frame after the one that noticed.
SETTLED = "for (let i = 0; i < 3; i++) await new Promise(requestAnimationFrame);"


class Browser:
    """Each step fails if the page has written to the console, thrown, or made a request."""

    def __init__(self):
        self.profile = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        commands, self.commands = os.pipe()
        self.replies, replies = os.pipe()

        def place_pipes():
            ends = [fcntl.fcntl(end, fcntl.F_DUPFD_CLOEXEC, 10) for end in (commands, replies)]
            for number, end in enumerate(ends, 3):
                os.dup2(end, number)

        # Chromium has no sandbox for root, and refuses to start without this flag.
        flags = FLAGS + ["--no-sandbox"] * (os.geteuid() == 0)
        self.process = subprocess.Popen(
            [shutil.which("chromium"), *flags, f"--user-data-dir={self.profile.name}"],
            env=os.environ | {"HOME": self.profile.name},
            preexec_fn=place_pipes,
            close_fds=False,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        os.close(commands)
        os.close(replies)
        self.unread, self.sent, self.session = b"", 0, {}
        self.url, self.faults, self.is_loaded = "about:blank", [], False
        target = self.call("Target.createTarget", url=self.url)
        self.session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in "Page", "Runtime", "Log", "Network":
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)

    def close(self):
        self.session = {}
        self.call("Browser.close")
        self.process.wait()
        self.profile.cleanup()

    def receive(self):
        while b"\0" not in self.unread:
            more = os.read(self.replies, 1 << 20)
            assert more, "Chromium has exited"
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        method, params = message.get("method"), message.get("params")
        self.is_loaded |= method == "Page.loadEventFired"
        if method in ("Runtime.consoleAPICalled", "Runtime.exceptionThrown", "Log.entryAdded"):
            self.faults.append(params)
        if method == "Network.requestWillBeSent" and params["request"]["url"] != self.url:
            self.faults.append(f"a request for {params['request']['url']}")
        return message

    def call(self, method, **params):
        self.sent += 1
        message = {"id": self.sent, "method": method, "params": params, **self.session}
        os.write(self.commands, json.dumps(message).encode() + b"\0")
        while (reply := self.receive()).get("id") != self.sent:
            pass
        assert "error" not in reply, reply
        return reply["result"]

    def value(self, expression):
        """Evaluates JavaScript, in which all() gives the elements that match a selector."""
        script = f"""(async () => {{
            const all = (selector) => [...document.querySelectorAll(selector)];
            {SETTLED} return {expression}; }})()"""
        reply = self.call(
            "Runtime.evaluate", expression=script, awaitPromise=True, returnByValue=True
        )
        faults, self.faults = self.faults, []
        assert not faults and "exceptionDetails" not in reply, (faults, reply)
        return reply["result"].get("value")

    def resize(self, width, height=900, scale=1):
        size = {"width": width, "height": height, "deviceScaleFactor": scale, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)

    def prefer(self, scheme):
        feature = {"name": "prefers-color-scheme", "value": scheme}
        self.call("Emulation.setEmulatedMedia", features=[feature])

    def open(self, path, width=1200):
        self.resize(width)
        self.url, self.is_loaded = pathlib.Path(path).resolve().as_uri(), False
        self.call("Page.navigate", url=self.url)
        while not self.is_loaded:
            self.receive()
        self.value("0")

    def texts(self, selector):
        """What a reader sees in each element, with any run of white space as one space."""
        texts = self.value(f"all({json.dumps(selector)}).map((e) => e.innerText ?? e.textContent)")
        return [" ".join(text.split()) for text in texts]

    def text(self, selector):
        (text,) = self.texts(selector)
        return text

    def point(self, selector, index=0, across=0.5):
        """Moves the pointer to an element, and returns where that is."""
        box = self.value(
            f"""((e) => (e.scrollIntoView({{block: "center"}}), e.getBoundingClientRect().toJSON()))
                (all({json.dumps(selector)})[{index}])"""
        )
        place = {"x": box["x"] + box["width"] * across, "y": box["y"] + box["height"] / 2}
        self.call("Input.dispatchMouseEvent", type="mouseMoved", **place)
        return place

    def click(self, selector, index=0):
        place = self.point(selector, index)
        for kind in "mousePressed", "mouseReleased":
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **place)

    def press(self, *keys):
        for key in keys:
            code = {"key": key, "windowsVirtualKeyCode": KEY_CODES[key]}
            self.call(
                "Input.dispatchKeyEvent", type="keyDown", text="\r" * (key == "Enter"), **code
            )
            self.call("Input.dispatchKeyEvent", type="keyUp", **code)

    def type(self, text):
        self.call("Input.insertText", text=text)

    def screenshot(self, path, height=None):
        size = self.value("[innerWidth, document.documentElement.scrollHeight]")
        clip = {"x": 0, "y": 0, "width": size[0], "height": height or size[1], "scale": 1}
        reply = self.call("Page.captureScreenshot", clip=clip, captureBeyondViewport=True)
        pathlib.Path(path).write_bytes(base64.b64decode(reply["data"]))
