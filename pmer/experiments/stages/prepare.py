"""Stage 0: from a corpus to a data set with named splits."""

from dataclasses import replace
from pathlib import Path

from pmer.data.copies import find_copies
from pmer.experiments.dataset import Dataset
from pmer.experiments.protocols import prepare
from pmer.experiments.protocols.request import Request
from pmer.experiments.scoring.overlap import overlaps, refusal
from pmer.experiments.stages.runner import Options, Stage, log
from pmer.io.archive import fingerprint
from pmer.io.atomic import check_output
from pmer.io.rows import spooling_in


def run(request: Request, output: Path, options: Options, refuse_overlap: bool = False) -> None:
    check_output(output, request.sources)
    stage = Stage(output, options)
    with spooling_in(output.parent):
        dataset = prepare(replace(request, settings=stage.settings(), workers=options.workers))
    clips = dataset.recordings
    dataset = replace(dataset, copies=find_copies(clips, options.workers))
    if shared := overlaps(dataset):
        if refuse_overlap:
            raise refusal(shared)
        log.warning(f"Warning: {shared[0]}; `pmer score` will refuse this without --allow-overlap")
    # Features depend on this part alone, so a changed label or rating leaves them standing.
    sound = clips.ids, clips.paths, clips.channels, clips.starts, clips.ends, clips.imported
    stage.inputs |= {"corpus": fingerprint(dataset), "recordings": fingerprint(sound)}
    stage.write(Dataset, ["splits"], lambda: dataset)
