"""The page's requests for a clip: exact frames, picking, and tracking in the background."""

import shutil
import threading
from pathlib import Path
from typing import Any

import flask
import msgspec

from segtrack.errors import DataError, SegtrackError
from segtrack.io.boxes import Prompt, write_boxes
from segtrack.masks.correcting import mask_from_clicks
from segtrack.pipeline.following import Track
from segtrack.pipeline.inputs import Input
from segtrack.pipeline.runner import run
from segtrack.pipeline.track_reports import WriteTracks
from segtrack.pipeline.writers import WriteOverlay
from segtrack.shapes import Clicks, check_box
from segtrack.tracking.sampling import check_frame
from segtrack.view.commands import spell_command, spell_numbers
from segtrack.view.frames import FrameStore


class _Mark(msgspec.Struct):
    """A box that the user drew."""

    name: str
    frame: int
    box: list[float]


class _Job:
    """One run of the stages of `segtrack track`. Stopping ends the clip there, like --end."""

    def __init__(self, opened: Input, prompts: list[Prompt], folder: Path) -> None:
        self.prompts, self.folder = prompts, folder
        self.rows: list[list[dict[str, Any]]] = []
        self.end: int | None = None
        self.error: str | None = None
        self.stopping = threading.Event()
        folder.mkdir()
        write_boxes(folder / "boxes.csv", prompts)
        writers = WriteTracks(str(folder / "tracks.csv")), WriteOverlay(str(folder / "overlay.mp4"))
        track = Track(boxes=str(folder / "boxes.csv"))
        self._frames = run(opened.path, self._until_stopped, track, *writers, series=opened.number)
        self.thread = threading.Thread(target=self._work, daemon=True)
        self.thread.start()

    def _until_stopped(self, frames: Any) -> Any:
        try:
            for frame in frames:
                if self.stopping.is_set() and frame.index:
                    self.end = frame.index
                    return
                yield frame
        except DataError as error:  # what came before the damage is still worth having
            self.error, self.end = str(error), len(self.rows)

    def _work(self) -> None:
        try:
            for frame in self._frames:
                self.rows.append(
                    [
                        {
                            "name": t.name or str(t.id),
                            "box": t.box,
                            "score": t.score,
                            "state": t.state,
                        }
                        for t in frame.targets
                    ]
                )
        except (SegtrackError, OSError, MemoryError) as error:
            self.error = str(error) or "out of memory"

    def stop(self) -> None:
        self.stopping.set()
        self.thread.join()


class VideoViewer:
    page = "video.html"

    def __init__(self, opened: Input, scratch: Path) -> None:
        self._input, self._scratch, self._rate = opened, scratch, opened.source.rate
        self._store = FrameStore(opened.source)
        self._job: _Job | None = None
        self._jobs = 0
        self._turn = threading.Lock()

    def close(self) -> None:
        self.stop()
        self._store.close()

    def add_routes(self, routes: flask.Blueprint) -> None:
        routes.add_url_rule("/clip", view_func=self.clip)
        routes.add_url_rule("/frame/<int:index>.jpg", view_func=self.frame)
        routes.add_url_rule("/pick", view_func=self.pick)
        routes.add_url_rule("/track", view_func=self.track, methods=["POST"])
        routes.add_url_rule("/stop", view_func=self.stop, methods=["POST"])
        routes.add_url_rule("/progress", view_func=self.progress)
        routes.add_url_rule(
            "/download/<any('tracks.csv', 'overlay.mp4', 'boxes.csv'):name>",
            view_func=self.download,
        )

    def clip(self) -> dict[str, Any]:
        store, (height, width) = self._store, self._store.shape
        return {
            "name": self._input.path.name,
            "width": width,
            "height": height,
            "times": list(store.times),
            "timed": self._rate is not None,
            "complete": store.complete.is_set(),
            "error": store.error,
        }

    def frame(self, index: int) -> flask.Response:
        return flask.Response(self._store.preview(index), mimetype="image/jpeg")

    def pick(self) -> dict[str, Any]:
        query = flask.request.args
        point = float(query["x"]), float(query["y"])
        return {
            "box": mask_from_clicks(
                check_frame(self._store.image(int(query["frame"]))), Clicks([point])
            ).box
        }

    def track(self) -> dict[str, Any]:
        marks = msgspec.json.decode(flask.request.get_data(), type=list[_Mark])
        if not marks:
            raise DataError(
                "there is nothing to track: drag a box around an object, or click on it"
            )
        prompts = [Prompt(mark.frame, mark.name, check_box(mark.box)) for mark in marks]
        # A file of boxes is needed only for names, later starts and corrections.
        if all(not prompt.frame and prompt.name == str(n) for n, prompt in enumerate(prompts, 1)):
            prompts = [prompt._replace(name="") for prompt in prompts]
        with self._turn:
            self.stop()
            if self._job:
                shutil.rmtree(self._job.folder, ignore_errors=True)
            self._jobs += 1
            self._job = _Job(self._input, prompts, self._scratch / str(self._jobs))
        return {}

    def stop(self) -> dict[str, Any]:
        if self._job:
            self._job.stop()
        return {}

    def progress(self) -> dict[str, Any]:
        job = self._started()
        running = job.thread.is_alive()
        flags = [f"--boxes={self._input.stem}_boxes.csv"]
        plain = not any(prompt.name for prompt in job.prompts)
        if plain:
            flags = [f"--box={spell_numbers(prompt.place)}" for prompt in job.prompts]
        flags += [f"--end={job.end}"] if job.end else []
        return {
            "running": running,
            "rows": job.rows[flask.request.args.get("since", 0, int) :],
            "error": job.error,
            "ready": (job.folder / "tracks.csv").exists(),
            "command": spell_command("track", self._input, flags),
            "needs_boxes": not plain,
        }

    def download(self, name: str) -> flask.Response:
        file = self._started().folder / name
        if not file.exists():
            raise DataError("this is not ready: wait for tracking to end, or stop it")
        return flask.send_file(
            file,
            as_attachment=True,
            download_name=f"{self._input.stem}_{name}".replace("\n", " "),
        )

    def _started(self) -> _Job:
        if self._job is None:
            raise DataError("nothing has been tracked yet")
        return self._job
