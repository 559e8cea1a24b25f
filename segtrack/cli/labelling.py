"""What `segment` and `detect` share: one stage, and a writer for each output flag."""

from pathlib import Path
from typing import Any

import click

from segtrack.cli import flags
from segtrack.options.frames import Selection

_OUTPUTS = ("labels", "overlay", "render", "table", "counts", "polygons")


def label_images(
    stage_name: str, inputs: tuple[Path, ...], values: dict[str, Any], **more_outputs: str
) -> int:
    """`values` are the command's flags, and `more_outputs` its further default paths."""
    overwrite, scheduler = values.pop("overwrite"), values.pop("scheduler")
    print_pipeline = values.pop("print_pipeline")
    if not inputs and not print_pipeline:
        raise click.UsageError("Missing argument 'IMAGE...'.", click.get_current_context())
    from segtrack import stages
    from segtrack.cli import jobs
    from segtrack.pipeline_files import KINDS, Pipeline

    paths = flags.pop_given(values, *_OUTPUTS)
    selection = Selection(**flags.pop_options(values, Selection))
    stage = getattr(stages, stage_name)(**flags.given(values))

    def pipeline(is_clip: bool) -> Pipeline:
        overlay = "{stem}_overlay" + (".mp4" if is_clip else ".png")
        chosen = paths or {"labels": "{stem}_labels.tif", "overlay": overlay, **more_outputs}
        writers = [KINDS[f"write_{name}"](path) for name, path in chosen.items()]
        return Pipeline([stage, *writers], selection)

    opened = jobs.expand_inputs(inputs, pipeline(False), scheduler)
    if print_pipeline:
        return jobs.print_pipeline(pipeline(any(one.is_clip for one in opened[:1])))
    return jobs.run_jobs([(one, pipeline(one.is_clip)) for one in opened], overwrite, scheduler)
