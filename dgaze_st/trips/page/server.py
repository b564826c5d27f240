"""The page's web server. It listens on loopback, and answers only under the secret address that it prints."""

import hmac
import logging
import secrets
from collections.abc import Callable
from typing import Any

from flask import Flask, Response, abort, jsonify, request
from waitress import create_server
from werkzeug.exceptions import HTTPException

from dgaze_st.core.errors import UserError
from dgaze_st.trips.page.session import Session

_LOOPBACK = "127.0.0.1"
_LARGEST_REQUEST_BYTES = 10_000
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'; form-action 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",  # Faces stay out of the browser's cache.
}


def serve(session: Session, port: int, on_listening: Callable[[str, int], None]) -> None:
    """Until Ctrl-C. `on_listening` is given the page's address and the port."""
    token = secrets.token_urlsafe(24)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    try:  # One thread: edits happen in the order in which they were made.
        server = create_server(page_app(session, token), host=_LOOPBACK, port=port, threads=1)
    except OSError as error:
        raise UserError(f"Port {port} cannot be used: {error.strerror}. Choose another --port.") from error
    on_listening(f"http://{_LOOPBACK}:{server.effective_port}/{token}/", server.effective_port)
    server.run()


def page_app(session: Session, token: str) -> Flask:
    app = Flask(__name__, static_url_path=f"/{token}/static")
    # Any port will do, as an SSH tunnel may give the page another. Other names would let a web site in.
    app.config.update(TRUSTED_HOSTS=[_LOOPBACK, "localhost", "[::1]"], MAX_CONTENT_LENGTH=_LARGEST_REQUEST_BYTES)

    @app.before_request
    def check_token() -> None:
        if not hmac.compare_digest(request.path.split("/")[1].encode(), token.encode()):
            abort(403, "Open the whole address that dgaze-st label printed. It changes at every start.")

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @app.errorhandler(UserError)
    @app.errorhandler(OSError)
    @app.errorhandler(HTTPException)
    def explain(error: Exception) -> tuple[Response, int]:
        if isinstance(error, HTTPException):
            return jsonify(error=error.description), error.code or 400
        return jsonify(error=str(error)), 400

    @app.get(f"/{token}/")
    def page() -> Response:
        return app.send_static_file("index.html")

    @app.get(f"/{token}/state")
    def state() -> dict[str, Any]:
        return session.state(_trip(session, request.args.get("trip", 0, int)))

    @app.get(f"/{token}/progress")
    def progress() -> dict[str, Any]:
        return session.progress(_trip(session, request.args.get("trip", type=int)))

    @app.get(f"/{token}/pictures")
    def pictures() -> dict[str, Any]:
        trip, time_s = _trip(session, request.args.get("trip", type=int)), request.args.get("time_s", type=float)
        return session.pictures(
            trip, _number(time_s), request.args.get("clip") == "1", request.args.get("whole") == "1"
        )

    @app.post(f"/{token}/<any(moment, stretch, ends, erase, undo):edit>")
    def change(edit: str) -> dict[str, Any]:
        body = request.get_json()
        trip = _trip(session, body.get("trip") if isinstance(body, dict) else None)
        if edit == "undo":
            return session.undo()
        zone, on_road = _zone(body.get("zone")), body.get("on_road") is True
        if edit == "moment":
            point = body.get("point") and _pair(body["point"])
            session.label_moment(trip, _number(body.get("time_s")), zone, on_road, point)
            return session.state(trip)
        span_s = _pair([body.get("start_s"), body.get("end_s")])
        if edit == "erase":
            session.erase(trip, span_s)
        elif zone is None:
            abort(400, "Name a zone.")
        elif edit == "ends":
            session.move_ends(trip, _pair(body.get("was")), span_s, zone)
        else:
            session.label_stretch(trip, span_s, zone, on_road)
        return session.state(trip)

    return app


def _trip(session: Session, number: object) -> int:
    if not isinstance(number, int) or not 0 <= number < len(session.trips):
        abort(404, "This folder has no such trip.")
    return number


def _number(value: object) -> float:
    if not isinstance(value, int | float) or not 0 <= value < float("inf"):
        abort(400, "A time or a place must be a number, from 0.")
    return value


def _pair(values: object) -> tuple[float, float]:
    if not isinstance(values, list) or len(values) != 2:
        abort(400, "Two numbers are needed.")
    return _number(values[0]), _number(values[1])


def _zone(name: object) -> str | None:
    if name is not None and not (isinstance(name, str) and name.strip() and name.isprintable()):
        abort(400, "A zone's name must be one line of text.")
    return name and name.strip()
