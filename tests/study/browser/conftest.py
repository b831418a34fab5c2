import contextlib
import itertools
import re
import socket
import threading

import pytest
import uvicorn
from support.rater import IMPATIENT, LAPTOP, PHONE, Rater
from support.study import visit_set

import thinslice

OTHER_HOST = re.compile(r"^https?://(?!127\.0\.0\.1[:/])")

# iOS loads a clip only once `play()` is called, and refuses that call outside a gesture.
AS_ON_IOS = """
let isInGesture = false;
for (const type of ["click", "keydown"]) {
  addEventListener(type, (event) => {
    if (!event.isTrusted) return;
    isInGesture = true;
    setTimeout(() => (isInGesture = false));
  }, true);
}
const media = HTMLMediaElement.prototype;
const { set: load } = Object.getOwnPropertyDescriptor(media, "src");
const { play } = media;
Object.defineProperty(media, "src", { set(url) { this.withheld = url; } });
media.play = function () {
  if (!isInGesture) return Promise.reject(new DOMException("No gesture", "NotAllowedError"));
  if (this.withheld) load.call(this, this.withheld);
  this.withheld = null;
  return play.call(this);
};
"""


@pytest.fixture
def serve():
    """Put a `Study` on loopback, and give its URL. No answer comes too early for its clock."""
    with contextlib.ExitStack() as stack:

        def serve_one(study):
            study.raters.clock = itertools.count(step=10).__next__
            listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            config = uvicorn.Config(study.app, log_config=None, timeout_graceful_shutdown=1)
            server = uvicorn.Server(config)
            thread = threading.Thread(target=server.run, args=[[listener]])
            url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            return url

        yield serve_one


@pytest.fixture
def arrive(browser, serve, request):
    """Make a `Rater` for a URL. One who goes by `touch` has a phone that withholds media.

    Only a `patient` one waits the whole time for which a new screen ignores input.
    Any dialog but a confirmation, any script error and any other host fail the test.
    """
    trouble = []

    def accept(dialog):
        if dialog.type != "confirm":
            trouble.append(dialog.message)
        dialog.accept()

    def refuse(route):
        trouble.append(route.request.url)
        route.abort()

    with contextlib.ExitStack() as stack:

        def new_rater(url, hand, audits=False, patient=False):
            if hand == "touch":
                context = browser.new_context(viewport=PHONE, has_touch=True, is_mobile=True)
                context.add_init_script(AS_ON_IOS)
            else:
                context = browser.new_context(viewport=LAPTOP)
            stack.enter_context(context)
            context.route(OTHER_HOST, refuse)
            if not patient:
                context.add_init_script(IMPATIENT)
            page = context.new_page()
            page.on("dialog", accept)
            page.on("pageerror", lambda error: trouble.append(error))
            return Rater(page, url, hand, f"{request.node.name}-{hand}", audits)

        yield new_rater
    assert trouble == []


@pytest.fixture
def rater_at(serve, arrive):
    """Make a `Rater` who is at a study's first screen of a kind, which has this heading."""

    def new_rater(study, kind, heading, hand="touch", audits=True, patient=False):
        rater = arrive(serve(study), hand, audits, patient)
        study.go(client := study.join(), until=kind)
        rater.take_over(client, heading)
        return rater

    return new_rater


@pytest.fixture
def videos_study(start, tmp_path):
    """Two forced choices on video, with sound."""
    benchmark = thinslice.load_benchmark(visit_set(tmp_path / "set"))
    return start(benchmark, modalities=["video"], sound=True, attention_checks=0)
