"""The requests that a page makes."""

import functools
import gzip
import threading
from typing import Any

import flask
import msgspec

from segtrack.view.job import Job
from segtrack.view.screen import Look
from segtrack.view.workbench import Workbench

_LONGEST_WAIT = 1.0  # seconds; a browser has only a few connections for all of its tabs
_REMEMBERED = 256  # actions, which a page sends again if it gets no answer


class Routes:
    def __init__(self, bench: Workbench) -> None:
        self._bench = bench
        self._act_once, self._turn = functools.lru_cache(_REMEMBERED)(self._act), threading.Lock()

    def add_to(self, routes: flask.Blueprint) -> None:
        routes.get("/state")(self.state)
        routes.post("/<job>/<any(open, edit, undo, redo):action>")(self.act)
        routes.get("/<job>/picture/<int:index>")(self.picture)
        routes.get("/<job>/look-up/<name>")(self.look_up)
        routes.route("/<job>/download/<name>", methods=["GET", "POST"])(self.download)

    def state(self) -> flask.Response:
        """Once it is newer than the revision that the page has, or after a short wait."""
        known, changes = flask.request.args.get("after", -1, int), self._bench.changes
        changes.wait_for(lambda: changes.revision > known, _LONGEST_WAIT)
        return _as_json(self._bench.state())

    def act(self, job: str, action: str) -> flask.Response:
        """An action is done once, however often it comes with the same id."""
        with self._turn:
            self._act_once(flask.request.args["id"], job, action, flask.request.get_data())
        return _as_json(self._bench.state())

    def _act(self, _id: str, job: str, action: str, body: bytes) -> None:
        chosen = self._job(job)
        if action == "open":
            self._bench.open(job)
        elif action == "edit":
            chosen.edit(msgspec.json.decode(body, type=dict[str, Any]))
        elif action == "undo":
            chosen.undo()
        else:
            chosen.redo()

    def picture(self, job: str, index: int) -> flask.Response:
        query = flask.request.args
        numbers = (query.get(name, 0.0, float) for name in ("contrast", "black"))
        look = Look(tuple(query.getlist("band", int)), *numbers)
        content, kind = self._job(job).pictures.encoded(index, look, "full" in query)
        return flask.Response(content, mimetype=kind)

    def look_up(self, job: str, name: str) -> flask.Response:
        look_up = self._job(job).lookups.get(name) or flask.abort(404)
        found = look_up(**{key: int(value) for key, value in flask.request.args.items()})
        if not isinstance(found, bytes):
            return _as_json(found)
        headers = {"Content-Encoding": "gzip"}
        return flask.Response(
            gzip.compress(found, 1), headers=headers, mimetype="application/octet-stream"
        )

    def download(self, job: str, name: str) -> flask.Response:
        """A page posts first, so that it can show the wait, and any error."""
        file = self._bench.downloads[self._job(job).name].prepare(name)
        if flask.request.method == "POST":
            return _as_json(self._bench.state())
        return flask.send_file(
            file, as_attachment=True, download_name=" ".join(file.name.splitlines())
        )

    def _job(self, name: str) -> Job[Any, Any]:
        return self._bench.jobs.get(name) or flask.abort(404)


def _as_json(data: Any) -> flask.Response:
    return flask.jsonify(msgspec.to_builtins(data, enc_hook=float))  # NumPy's numbers
