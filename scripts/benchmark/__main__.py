"""python -m scripts.benchmark [JOB ...]"""

import os
import platform
from collections.abc import Callable, Iterator

import click
from threadpoolctl import threadpool_info, threadpool_limits

from pmer.errors import PmerError
from scripts.benchmark import commands, features, growth, models

JOBS: dict[str, Callable[[], Iterator[str]]] = {
    "mfcc": features.mfcc,
    "music-features": features.music_frames,
    "em": models.em,
    "plda": models.plda,
    "linkage": models.trees,
    "ward-100k": models.large_ward,
    "processes": commands.against_scripts,
    "breadth": commands.breadth,
    "growth": growth.tenfold,
    "million": growth.many_vectors,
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
