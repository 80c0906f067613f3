"""The web server of the judging pages: on loopback, behind an address that cannot be guessed."""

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
from pmer.pages.page import render
from pmer.pages.session import Session

_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",  # the page itself has the rest
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def create_app(session: Session, secret: str) -> Flask:
    app = Flask(__name__, static_folder=None)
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
        return "Open the whole address that pmer printed.", 403

    @app.get(f"/{secret}/")
    def page() -> str:
        return render(session.TEMPLATE, **session.page_values())

    @app.get(f"/{secret}/alive")
    def alive() -> tuple[str, int]:
        return "", 204

    @app.get(f"/{secret}/state")
    def state() -> Response:
        with turn:
            return jsonify(state=session.state(), message="")

    @app.get(f"/{secret}/audio/<int:item>")
    def audio(item: int) -> Response:
        return send_file(io.BytesIO(session.sound(item)), "audio/wav")

    @app.post(f"/{secret}/<any({', '.join(session.ACTIONS)}):action>")
    def act(action: str) -> tuple[Response, int]:
        body = request.get_json()
        fields = {name: _field(body, name, kind) for name, kind in session.ACTIONS[action].items()}
        with turn:
            try:
                if _field(body, "version", int) != session.version:
                    raise UsageError("this page was behind another tab. It is up to date now.")
                message = getattr(session, action)(**fields)
            except UsageError as error:
                return jsonify(error=str(error), state=session.state()), 409
            now = session.state()
            if now["ending"]:  # whoever runs a study may not see the participant's screen
                logging.getLogger("pmer").info(now["ending"])
            return jsonify(state=now, message=message), 200

    return app


def serve(session: Session, port: int, announce: Callable[[str], None]) -> None:
    """Until Ctrl-C."""
    session.open()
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


def _field(body: Any, name: str, kind: type) -> Any:
    if not isinstance(body, dict) or type(body.get(name)) not in (
        kind,
        int if kind is float else kind,
    ):
        raise UsageError(f"{name} must be {'text' if kind is str else 'a number'}")
    return kind(body[name])
