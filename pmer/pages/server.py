"""The web server of the rating page: on loopback, behind an address that cannot be guessed."""

import io
import logging
import secrets
import socket
import threading
from collections.abc import Callable
from typing import Any

from flask import Flask, Response, abort, jsonify, request, send_file
from werkzeug.serving import make_server

from pmer.errors import PmerError, UsageError
from pmer.pages.session import Session

_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def create_app(session: Session, secret: str) -> Flask:
    app = Flask(__name__, static_url_path=f"/{secret}")
    # Another site's name can be pointed at this machine, but it shows in the Host header.
    app.config.update(TRUSTED_HOSTS=["127.0.0.1", "localhost"], MAX_CONTENT_LENGTH=4096)
    turn = threading.Lock()

    @app.before_request
    def refuse_other_pages() -> None:
        if request.origin not in (None, request.host_url.rstrip("/")):
            abort(403)

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @app.errorhandler(PmerError)
    def explain(error: PmerError) -> tuple[Response, int]:
        return jsonify(error=str(error)), 400 if isinstance(error, UsageError) else 500

    @app.get("/")
    def elsewhere() -> tuple[str, int]:
        return "Open the whole address that <code>pmer music rate</code> printed.", 403

    @app.get(f"/{secret}/")
    def page() -> Response:
        return app.send_static_file("index.html")

    @app.get(f"/{secret}/state")
    def state() -> Response:
        with turn:
            return jsonify(session.state())

    @app.get(f"/{secret}/audio/<int:item>")
    def audio(item: int) -> Response:
        return send_file(io.BytesIO(session.sound(item)), "audio/wav")

    @app.post(f"/{secret}/<any(rate, skip, undo):action>")
    def act(action: str) -> Response:
        body = request.get_json()
        with turn:
            if action == "rate":
                point = (_field(body, name, int, float) for name in ("valence", "arousal"))
                session.rate(_field(body, "item", int), *point)
            elif action == "skip":
                session.skip(_field(body, "item", int))
            else:
                session.undo()
            return jsonify(session.state())

    return app


def serve(session: Session, port: int, announce: Callable[[str], None]) -> None:
    """Until Ctrl-C."""
    session.state()  # any fault shows here, and not on the page
    session.store.change(list, session.listener)
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    secret = secrets.token_urlsafe(12)
    try:
        listening = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise PmerError(
            f"cannot use port {port} ({error.strerror}): choose another --port"
        ) from None
    with listening:
        app = create_app(session, secret)
        server = make_server("127.0.0.1", port, app, threaded=True, fd=listening.fileno())
        announce(f"http://127.0.0.1:{listening.getsockname()[1]}/{secret}/")
        server.serve_forever()


def _field(body: Any, name: str, *kinds: type) -> Any:
    if not isinstance(body, dict) or type(body.get(name)) not in kinds:
        raise UsageError(f"{name} must be a number")
    return body[name]
