"""Runs the service until it is stopped."""

import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module

import uvicorn

from lab_data.errors import Refusal
from planner._util.threads import one_thread_per_operation
from planner.campaign import Campaign
from planner.web.app import create_app
from planner.web.guard import is_loopback

SHORTEST_TOKEN = 16
_MAKE_ONE = 'python -c "import secrets; print(secrets.token_urlsafe())"'


def run(
    campaign: Campaign, host: str, port: int, token: str | None, say: Callable[[str], None]
) -> None:
    require_token(host, token)
    with _bound(host, port) as bound, one_thread_per_operation():
        app = create_app(campaign, token)
        service, stop = app.state.service, threading.Event()
        # Import and fit now, in one thread, so that the first visitor does not wait for it.
        import_module("planner.workflow.replanning")
        campaign.intervals(campaign.study.space.sample(1), *campaign.study.predictable)
        watcher = threading.Thread(target=service.watch, args=(stop,), daemon=True)
        bound.listen()
        shown = f"[{host}]" if ":" in host else host
        say(f"Serving on http://{shown}:{bound.getsockname()[1]}/ (Ctrl-C stops it)")
        say(f"Watching the drop folder {campaign.drop_folder.path}")
        watcher.start()
        try:
            with suppress(KeyboardInterrupt):
                uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([bound])
        finally:
            stop.set()
            watcher.join()


def require_token(host: str, token: str | None) -> None:
    if token == "":
        raise Refusal(
            f"PLANNER_TOKEN is empty. Unset it, or set it to what this prints: {_MAKE_ONE}"
        )
    if not token and not is_loopback(host):
        raise Refusal(
            f"Other computers could reach {host or 'every address'}, so it needs a token. "
            f"Set PLANNER_TOKEN to what this prints: {_MAKE_ONE}"
        )
    if token and len(token) < SHORTEST_TOKEN:
        raise Refusal(
            f"A token of under {SHORTEST_TOKEN} characters can be guessed. Make one: {_MAKE_ONE}"
        )


def _bound(host: str, port: int) -> socket.socket:
    """A socket that does not listen yet. A port in use is refused before the slow start."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    # Only if TCP is named does asyncio turn off Nagle's delay, which adds 40 ms to each answer.
    bound = socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    try:
        # On Windows, SO_REUSEADDR would let a second service take a port that is in use.
        option = getattr(socket, "SO_EXCLUSIVEADDRUSE", socket.SO_REUSEADDR)
        bound.setsockopt(socket.SOL_SOCKET, option, 1)
        bound.bind((host, port))
    except OSError as error:
        bound.close()
        raise Refusal(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Choose another with --port."
        ) from error
    return bound
