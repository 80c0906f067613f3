"""python -m scripts.benchmark [JOB ...]"""

import os
import platform
from collections.abc import Callable, Iterator
from functools import partial

import click
from threadpoolctl import threadpool_info, threadpool_limits

from pmer.errors import PmerError
from scripts.benchmark import commands, everyday, features, growth, models, toolkits

JOBS: dict[str, Callable[[], Iterator[str]]] = {
    "mfcc": features.mfcc,
    "music-features": features.music_frames,
    "em": models.em,
    "plda": models.plda,
    "linkage": models.trees,
    "ward-100k": models.large_ward,
    "processes": commands.against_scripts,
    "encoder": commands.against_release,
    "nkululeko-emodb": partial(toolkits.against_nkululeko, "emodb"),
    "nkululeko-ravdess": partial(toolkits.against_nkululeko, "ravdess"),
    "speech": everyday.speech_commands,
    "music": everyday.music_commands,
    "growth": growth.tenfold,
    "vectors": growth.many_vectors,
    "anchors": growth.anchored_tree,
}


@click.command()
@click.argument("jobs", nargs=-1, type=click.Choice(list(JOBS)))
def main(jobs: tuple[str, ...]) -> None:
    """Time the named jobs, or all of them. Rows come out as Markdown."""
    kernels = {
        f"{each['prefix']} {each['version']} {each.get('architecture')}"
        for each in threadpool_info()
        if each["user_api"] == "blas"
    }
    print(f"{platform.machine()}, {os.cpu_count()} cores; BLAS: {', '.join(sorted(kernels))}")
    with threadpool_limits(1):
        for name in jobs or JOBS:
            try:
                for row in JOBS[name]():
                    print(row, flush=True)
            except PmerError as error:
                print(f"| {name} | not run: {error} |", flush=True)


main()
