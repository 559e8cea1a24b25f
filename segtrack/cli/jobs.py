"""Running a pipeline on the inputs of a command: batches, progress and the one-line summary."""

import contextlib
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import click

from segtrack.cli.console import (
    EXPECTED_ERRORS,
    announce_compiling,
    count,
    describe,
    progress,
    say,
    status_of,
)
from segtrack.errors import UsageError, import_extra
from segtrack.io.clips import list_images
from segtrack.pipeline.files import Pipeline, dump_pipeline
from segtrack.pipeline.runner import anchored, check_pipeline, flow, is_tracking, planned_outputs
from segtrack.tiles.progress import on_tile

Job = tuple[Path, Pipeline]


def expand_inputs(inputs: Sequence[Path], pipeline: Pipeline) -> list[Path]:
    """A folder is one clip to a pipeline that tracks, and a batch to any other."""
    if is_tracking(pipeline.stages):
        return list(inputs)
    paths = [file for path in inputs for file in (list_images(path) if path.is_dir() else [path])]
    return list(dict.fromkeys(paths))


def print_pipeline(pipeline: Pipeline) -> int:
    click.echo(dump_pipeline(pipeline), nl=False)
    return 0


def run_jobs(
    jobs: Sequence[Job],
    overwrite: bool,
    scheduler: str | None = None,
    also_read: Sequence[Path] = (),
) -> int:
    """Check every job, then run each; one bad input does not stop the rest. Returns the status."""
    check_pipeline([(path, pipeline.stages) for path, pipeline in jobs], overwrite, also_read)
    statuses = []
    with announce_compiling(), _outcomes(jobs, scheduler) as outcomes:
        for (path, _), outcome in zip(
            jobs,
            progress(outcomes, total=len(jobs), unit="file", disable=len(jobs) == 1),
            strict=True,
        ):
            try:
                say(outcome())
            except EXPECTED_ERRORS as error:
                say(f"error: {describe(error, path)}")
                statuses.append(status_of(error))
    if len(jobs) > 1:
        say(f"{len(jobs) - len(statuses)} of {count(len(jobs), 'input')} done")
    return max(statuses, default=0)


@contextlib.contextmanager
def _outcomes(jobs: Sequence[Job], scheduler: str | None) -> Iterator[list[Callable[[], str]]]:
    """For each job, a call that gives its summary or raises its error."""
    if scheduler is None:
        yield [partial(_run_job, *job) for job in jobs]
        return
    distributed = import_extra("distributed", "tiles", "--scheduler")
    try:
        client = distributed.Client(scheduler, timeout=10)
    except (OSError, ValueError) as error:
        raise UsageError(f"no Dask scheduler answers at {scheduler}: check the address") from error
    with client:
        if len(jobs) == 1:
            yield [partial(_run_job, *jobs[0])]
            return
        remote = [
            (path.resolve(), pipeline._replace(stages=anchored(pipeline.stages)))
            for path, pipeline in jobs
        ]
        yield [client.submit(_run_on_worker, *job, pure=False).result for job in remote]


def _run_on_worker(path: Path, pipeline: Pipeline) -> str:
    import dask

    with dask.config.set(scheduler="synchronous"):  # a tiled image stays on its worker
        return _run_job(path, pipeline)


def _run_job(path: Path, pipeline: Pipeline) -> str:
    from PIL import Image

    Image.MAX_IMAGE_PIXELS = None  # segtrack has its own, stated limit
    began = time.perf_counter()
    outputs = [output.path for output in planned_outputs(path, pipeline.stages)]
    older = set(_partial_files(outputs))
    states, ids = Counter[str](), set[int]()
    frames, last = 0, None
    try:
        with (
            contextlib.closing(flow(path, pipeline.stages, pipeline.selection)) as stream,
            progress(desc=path.name, unit="frame") as bar,
            _tile_progress(),
        ):
            for last in stream:
                frames += 1
                states.update(target.state for target in last.targets)
                ids.update(target.id for target in last.targets)
                if not last.source.is_still:
                    bar.total = last.source.count and max(last.source.count, frames)
                    bar.update()
    except BaseException as error:
        if kept := [str(file) for file in _partial_files(outputs) if file not in older]:
            error.add_note(f"kept {', '.join(kept)}")
        raise
    facts = [count(frames, "frame")]
    if last is not None and last.source.is_still and last.segmentation is not None:
        facts = [count(last.segmentation.count, "region")]
    if ids:
        shares = (
            f"{number / states.total():.0%} {state}" for state, number in states.most_common()
        )
        facts.append(f"{count(len(ids), 'target')} ({', '.join(shares)})")
    wrote = f"; wrote {', '.join(map(str, outputs))}" if outputs else ""
    return f"{path}: {', '.join(facts)} in {time.perf_counter() - began:.1f} s{wrote}"


def _partial_files(outputs: Sequence[Path]) -> Iterator[Path]:
    for output in outputs:
        if (first := output.with_name(f"{output.stem}.partial{output.suffix}")).exists():
            others = (
                f for f in output.parent.iterdir() if f.name.endswith(f".partial{output.suffix}")
            )
            yield from {
                first,
                *(file for file in others if file.name.startswith(f"{output.stem}.")),
            }


@contextlib.contextmanager
def _tile_progress() -> Iterator[None]:
    with progress(unit="tile") as bar:

        def advance(total: int) -> None:
            bar.total = total
            bar.update()

        with on_tile(advance):
            yield
