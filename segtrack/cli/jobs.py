"""Running a pipeline on the inputs of a command: batches, progress and the one-line summary."""

import contextlib
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import click

from segtrack import scheduling, stopping
from segtrack.cli.console import (
    EXPECTED_ERRORS,
    announce_compiling,
    count,
    describe,
    progress,
    say,
    status_of,
    stopped_by,
)
from segtrack.errors import UsageError, import_extra
from segtrack.io.folders import is_folder, list_images
from segtrack.objects.result import Objects
from segtrack.pipeline.gathering import gathered, gathering_stages, is_part, output_of
from segtrack.pipeline.inputs import Input, open_batch
from segtrack.pipeline.runner import anchored, check_pipeline, flow, needs_a_clip, planned_outputs
from segtrack.pipeline.stage import Stage
from segtrack.pipeline_files import Pipeline, dump_pipeline

Job = tuple[Input, Pipeline]


def expand_inputs(
    paths: Sequence[Path], pipeline: Pipeline, scheduler: str | None = None
) -> list[Input]:
    """A folder is one clip to a pipeline that tracks or finds motion, and a batch to any other."""
    is_listed = not needs_a_clip(pipeline.stages) and any(map(is_folder, paths))
    if is_listed:
        paths = [
            file for path in paths for file in (list_images(path) if is_folder(path) else [path])
        ]
    if scheduler:  # a worker's current folder is not ours
        paths = [path.absolute() for path in paths]
    return [
        one._replace(is_listed=is_listed) for one in open_batch(paths, pipeline.selection.series)
    ]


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
    inputs = [one for one, _ in jobs]
    shared = gathering_stages(inputs, jobs[0][1].stages)
    check_pipeline([(one, pipeline.stages) for one, pipeline in jobs], overwrite, also_read, shared)
    tables = [output_of(stage).path for stage in shared]
    with _noting_partial_files(tables), contextlib.ExitStack() as stack:
        for stage in shared:
            parts = stack.enter_context(gathered(stage, inputs, overwrite))
            jobs = [_with_stage(job, stage, part) for job, part in zip(jobs, parts, strict=True)]
        statuses = _run_each(jobs, overwrite, scheduler)
    if len(jobs) > 1 or tables:
        done = f"{len(jobs) - len(statuses)} of {count(len(jobs), 'input')} done"
        say("; ".join([done, *_wrote(tables)]))
    return max(statuses, default=0)


def _with_stage(job: Job, old: Stage, new: Stage) -> Job:
    one, pipeline = job
    return one, pipeline._replace(stages=[new if at == old else at for at in pipeline.stages])


def _run_each(jobs: Sequence[Job], overwrite: bool, scheduler: str | None) -> list[int]:
    """Returns the status of each job that failed."""
    statuses = []
    with announce_compiling(), _outcomes(jobs, overwrite, scheduler) as outcomes:
        bar = progress(outcomes, total=len(jobs), unit="file", disable=len(jobs) == 1)
        for number, ((one, _), outcome) in enumerate(zip(jobs, bar, strict=True), 1):
            try:
                say(outcome())
            except BrokenPipeError as error:  # whatever read the rows has had enough
                raise stopped_by(error) from None
            except EXPECTED_ERRORS as error:
                say(f"error: {describe(error, one.path)}")
                statuses.append(status_of(error))
            if number == len(jobs) or jobs[number][0].path != one.path:
                one.close()
            stopping.check()
    return statuses


@contextlib.contextmanager
def _outcomes(
    jobs: Sequence[Job], overwrite: bool, scheduler: str | None
) -> Iterator[list[Callable[[], str]]]:
    """For each job, a call that gives its summary or raises its error."""
    if scheduler is None:
        yield [partial(_run_job, *job, overwrite) for job in jobs]
        return
    distributed = import_extra("distributed", "tiles", "--scheduler")
    try:
        client = distributed.Client(scheduler, timeout=10)
    except (OSError, ValueError) as error:
        raise UsageError(f"no Dask scheduler answers at {scheduler}: check the address") from error
    with client:
        if len(jobs) == 1:
            yield [partial(_run_job, *jobs[0], overwrite)]
            return
        remote = [
            partial(_run_on_worker, one, pipeline._replace(stages=anchored(pipeline.stages)))
            for one, pipeline in jobs
        ]
        yield [client.submit(job, overwrite, pure=False).result for job in remote]


def _run_on_worker(one: Input, pipeline: Pipeline, overwrite: bool) -> str:
    with scheduling.in_this_thread():  # a tiled image stays on its worker
        return _run_job(one, pipeline, overwrite)


def _run_job(one: Input, pipeline: Pipeline, overwrite: bool) -> str:
    began = time.perf_counter()
    outputs = [output.path for output in planned_outputs(one, pipeline.stages)]
    outputs = [path for path in outputs if not is_part(path)]
    states, counts = Counter[str](), list[int]()
    frames, ids, newest, last = 0, 0, 0, None
    with (
        _noting_partial_files(outputs),
        contextlib.closing(flow(one, pipeline.stages, pipeline.selection, overwrite)) as stream,
        progress(desc=one.path.name, unit="frame") as bar,
        _tile_progress(),
    ):
        for last in stream:
            frames += 1
            states.update(target.state for target in last.targets)
            new = [target.id for target in last.targets if target.id > newest]  # ids only rise
            ids, newest = ids + len(new), max(new, default=newest)
            if last.objects is not None:
                counts = [min([*counts, last.objects.count]), max([*counts, last.objects.count])]
            if not last.origin.is_still:
                bar.total = last.origin.count and max(last.origin.count, frames)
                bar.update()
    facts = [count(frames, "frame")]
    if last is not None and last.cutout is not None:
        facts = [
            f"{count(int(last.cutout.mask.sum()), 'pixel')} with a score of {last.cutout.score:.2f}"
        ]
    elif last is not None and last.origin.is_still and last.objects is not None:
        facts = [_describe_objects(last.objects)]
    elif last is not None and last.origin.is_still and last.segmentation is not None:
        facts = [count(last.segmentation.count, "region")]
    elif counts and not ids:
        least, most = counts
        facts.append(f"{least:,} to " * (least < most) + f"{count(most, 'object')} each")
    if ids:
        shares = (
            f"{number / states.total():.0%} {state}" for state, number in states.most_common()
        )
        facts.append(f"{count(ids, 'target')} ({', '.join(shares)})")
    done = f"{one.name}: {', '.join(facts)} in {time.perf_counter() - began:.1f} s"
    notes = dict.fromkeys([*one.source.notes, *(last.origin.notes if last else ())])
    return "; ".join([done, *notes, *_wrote(outputs)])


def _describe_objects(objects: Objects) -> str:
    size = f" of about {objects.diameter:.0f} px" if objects.count and objects.diameter > 0 else ""
    return count(objects.count, "object") + size


def _wrote(outputs: Sequence[Path]) -> list[str]:
    return [f"wrote {', '.join(map(str, outputs))}"] if outputs else []


@contextlib.contextmanager
def _noting_partial_files(outputs: Sequence[Path]) -> Iterator[None]:
    """Add to an error the names under which unfinished outputs were kept."""
    older = set(_partial_files(outputs))
    try:
        yield
    except BaseException as error:
        if kept := [str(file) for file in _partial_files(outputs) if file not in older]:
            error.add_note(f"kept {', '.join(kept)}")
        raise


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

        with scheduling.on_tile(advance):
            yield
