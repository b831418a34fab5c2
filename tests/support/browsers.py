"""Firefox and WebKit as they are installed, under Selenium, without a display or a network.

Each is set to play a clip only at a gesture.
"""

import contextlib
import os
import socket
import subprocess
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.support.wait import WebDriverWait

from support.needs import program

FIREFOX_QUIET = {
    "app.normandy.enabled": False,
    "app.update.disabledForTesting": True,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "extensions.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.forceResolve": "127.0.0.1",
    "network.proxy.allow_bypass": False,
    "network.proxy.failover_direct": False,
    "network.trr.mode": 5,  # No DNS over HTTPS.
    "toolkit.telemetry.enabled": False,
}
FIREFOX_CLICK_TO_PLAY = {"media.autoplay.default": 5, "media.autoplay.blocking_policy": 2}


def environment(home):
    """Keeps a browser from the user's own files, desktop and proxy."""
    return {"PATH": os.environ["PATH"], "HOME": str(home), "DBUS_SESSION_BUS_ADDRESS": "disabled:"}


@contextlib.contextmanager
def dead_end():
    """A proxy for all but loopback: a port of ours that refuses every connection."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
        proxy = {"httpProxy": address, "sslProxy": address, "noProxy": ["127.0.0.1"]}
        yield webdriver.Proxy({"proxyType": "MANUAL", **proxy})


@contextlib.contextmanager
def silent_speakers(home):
    """A sound server that discards what it gets. With no device, Firefox plays no sound file."""
    path = home / "sound"
    command = [program("pulseaudio"), "-n", "--exit-idle-time=-1", "--disable-shm"]
    command += ["--load=module-null-sink norewinds=1"]
    command += [f"--load=module-native-protocol-unix auth-anonymous=1 socket={path}"]
    with subprocess.Popen(command, env=environment(home)) as server:
        try:
            WebDriverWait(path, 60).until(Path.exists)
            yield f"unix:{path}"
        finally:
            server.terminate()


@contextlib.contextmanager
def firefox(home):
    options = webdriver.FirefoxOptions()
    options.binary_location = program("firefox-esr", "firefox")
    options.add_argument("-headless")
    for name, value in (FIREFOX_QUIET | FIREFOX_CLICK_TO_PLAY).items():
        options.set_preference(name, value)
    with silent_speakers(home) as speakers, dead_end() as options.proxy:
        variables = environment(home) | {"PULSE_SERVER": speakers}
        service = webdriver.FirefoxService(program("geckodriver"), env=variables)
        with webdriver.Firefox(options, service) as driver:
            yield driver


@contextlib.contextmanager
def virtual_display():
    """Xvfb, which prints the number of its display once that is ready."""
    command = [program("Xvfb"), "-displayfd", "1", "-nolisten", "tcp"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield f":{int(server.stdout.readline())}"
        finally:
            server.terminate()


@contextlib.contextmanager
def webkit(home):
    driver_path = program("WebKitWebDriver")
    options = webdriver.WebKitGTKOptions()
    options.add_argument("--automation")
    options.add_argument("--autoplay-policy=deny")
    with virtual_display() as display, dead_end() as options.proxy:
        variables = environment(home) | {
            "DISPLAY": display,
            "GST_PLUGIN_FEATURE_RANK": "fakeaudiosink:MAX",  # It needs no sound card.
            "WEBKIT_DISABLE_COMPOSITING_MODE": "1",  # Nor a graphics card.
        }
        service = webdriver.WebKitGTKService(driver_path, env=variables)
        with webdriver.WebKitGTK(options, service) as driver:
            yield driver
