"""The web server: loopback only, behind a random token, with errors as words."""

import contextlib
import secrets
import socket
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import flask
from werkzeug.exceptions import HTTPException
from werkzeug.serving import BaseWSGIServer, WSGIRequestHandler, make_server

from segtrack import stopping
from segtrack.errors import DataError, SegtrackError
from segtrack.pipeline.inputs import open_one
from segtrack.view.image import ImageViewer
from segtrack.view.video import VideoViewer

_HOST = "127.0.0.1"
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

    def serve(self) -> None:
        self.server.service_actions = stopping.check  # type: ignore[method-assign]
        self.server.serve_forever(poll_interval=0.1)


@contextlib.contextmanager
def open_viewer(path: Path, port: int, series: int | None = None) -> Iterator[Viewer]:
    """Read the file and take a port. Leaving the block stops any work and removes its files."""
    # An untagged stack could be either; it is shown as a clip, since the page draws flat pictures.
    opened = open_one(path, series)
    source = opened.source.as_clip()
    with stopping.scratch(Path(tempfile.mkdtemp(prefix="segtrack-"))) as scratch:
        viewer = (VideoViewer if source.is_clip else ImageViewer)(
            opened._replace(opened=source), scratch
        )
        with contextlib.closing(viewer), _listen(port) as listener:
            token, port = secrets.token_urlsafe(24), listener.getsockname()[1]
            app = make_app(viewer, token)
            server = make_server(
                _HOST, port, app, True, request_handler=_QuietHandler, fd=listener.fileno()
            )
            with server:
                yield Viewer(server, f"http://{_HOST}:{port}/{token}/")


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server((_HOST, port))
    except OSError as error:
        raise DataError(
            f"cannot listen on port {port} ({error.strerror}): choose another"
        ) from error


def make_app(viewer: ImageViewer | VideoViewer, token: str) -> flask.Flask:
    app = flask.Flask(__name__, static_url_path=f"/{token}/static")
    # Any port is allowed, since a tunnel may change it.
    app.config.update(TRUSTED_HOSTS=[_HOST, "localhost"], MAX_CONTENT_LENGTH=2**20)
    routes = flask.Blueprint("viewer", __name__, url_prefix=f"/{token}")
    routes.add_url_rule("/", "page", lambda: app.send_static_file(viewer.page))
    viewer.add_routes(routes)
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
        expected = isinstance(error, SegtrackError | OSError | ValueError)
        return flask.jsonify(
            error=str(error) if expected else repr(error)
        ), 400 if expected else 500

    return app
