"""The web server: loopback only, behind a random token, with errors as words."""

import contextlib
import secrets
import socket
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import flask
from werkzeug.exceptions import HTTPException
from werkzeug.serving import BaseWSGIServer, WSGIRequestHandler, make_server

from segtrack import stopping
from segtrack.errors import DataError, SegtrackError
from segtrack.options.frames import Selection
from segtrack.pipeline.inputs import open_one
from segtrack.view.changes import Superseded
from segtrack.view.job import in_words
from segtrack.view.reading import Reading
from segtrack.view.routes import Routes
from segtrack.view.workbench import Workbench, open_workbench

_HOST = "127.0.0.1"
_EVERYTHING = Selection()
# Not the system's own table, which on Windows may call a script plain text.
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class _QuietHandler(WSGIRequestHandler):
    def log(self, *_: Any) -> None:  # the log would show the token
        pass


@dataclass(frozen=True)
class Viewer:
    server: BaseWSGIServer
    address: str
    bench: Workbench

    def serve(self) -> None:
        self.server.service_actions = stopping.check  # type: ignore[method-assign]
        self.server.serve_forever(poll_interval=0.1)


@contextlib.contextmanager
def open_viewer(
    path: Path,
    port: int,
    selection: Selection = _EVERYTHING,
    *,
    channel_axis: int | str = "auto",
    spacing: Sequence[float] | None = None,
    boxes: str | None = None,
) -> Iterator[Viewer]:
    """Read the file and take a port. Leaving the block stops any work and removes its files."""
    reading = Reading(open_one(path, selection.series), selection, channel_axis, spacing)
    with (
        stopping.scratch(Path(tempfile.mkdtemp(prefix="segtrack-"))) as scratch,
        _listen(port) as listener,
        open_workbench(reading, scratch, boxes) as bench,
    ):
        token, port = secrets.token_urlsafe(24), listener.getsockname()[1]
        app = make_app(bench, token)
        handler, descriptor = _QuietHandler, listener.fileno()
        with make_server(_HOST, port, app, True, request_handler=handler, fd=descriptor) as server:
            yield Viewer(server, f"http://{_HOST}:{port}/{token}/", bench)


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server((_HOST, port))
    except OSError as error:
        raise DataError(
            f"cannot listen on port {port} ({error.strerror}): choose another"
        ) from error


def _static(name: str = "index.html") -> flask.Response:
    kind = _MEDIA_TYPES.get(Path(name).suffix) or flask.abort(404)
    return flask.send_from_directory(Path(__file__).with_name("static"), name, mimetype=kind)


def make_app(bench: Workbench, token: str) -> flask.Flask:
    app = flask.Flask(__name__, static_folder=None)
    # Any port is allowed, since a tunnel may change it.
    app.config.update(TRUSTED_HOSTS=[_HOST, "localhost"], MAX_CONTENT_LENGTH=2**20)
    routes = flask.Blueprint("viewer", __name__, url_prefix=f"/{token}")
    routes.add_url_rule("/", "page", _static)
    routes.add_url_rule("/static/<path:name>", "static", _static)
    Routes(bench).add_to(routes)
    app.register_blueprint(routes)

    @app.before_request
    def require_token() -> None:
        flask.request.host  # noqa: B018  # raises for a host that is not trusted
        if not secrets.compare_digest(flask.request.path.split("/")[1].encode(), token.encode()):
            flask.abort(403, "Open the whole address that segtrack view printed.")

    @app.after_request
    def add_headers(response: flask.Response) -> flask.Response:
        response.headers.update(_HEADERS)
        return response

    @app.errorhandler(Exception)
    def explain(error: Exception) -> tuple[flask.Response, int]:
        if isinstance(error, HTTPException):
            return flask.jsonify(error=error.description), error.code or 500
        if isinstance(error, Superseded):
            return flask.jsonify(error="the work has changed"), 409
        is_expected = isinstance(error, SegtrackError | OSError | ValueError)
        return flask.jsonify(error=in_words(error)), 400 if is_expected else 500

    return app
