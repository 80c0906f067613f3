"""Commands that look at data, or move it."""

from pathlib import Path

import click

from pmer.cli import common
from pmer.cli.common import PATH


@click.command()
@click.argument("archive", type=PATH)
def info(archive: Path) -> None:
    """Say what an archive holds, and how it was made."""
    from pmer.info import describe

    click.echo("\n".join(describe(archive)).encode(errors="backslashreplace").decode())


@click.command()
@click.argument("recordings", nargs=-1, required=True, type=PATH)
@click.option("--ratings", type=PATH, help="Also check these ratings of the recordings.")
@common.scale
@common.column
@common.allow_commands
@common.jobs
def validate(
    recordings: tuple[Path, ...],
    ratings: Path | None,
    scale: tuple[float, float] | None,
    allow_commands: bool,
    jobs: int | None,
) -> None:
    """List all of a data set's problems in one go."""
    from pmer.data.validation import validate
    from pmer.parallel import Workers

    audio = common.command_folder(allow_commands)
    count, problems = validate(recordings, ratings, scale, audio, Workers(jobs))
    for problem in problems:
        click.echo(problem.encode(errors="backslashreplace").decode())
    click.echo(f"{count} recordings, {len(problems)} problems.", err=True)
    click.get_current_context().exit(bool(problems))


@click.command("export-kaldi")
@click.argument("inputs", nargs=-1, required=True, type=PATH)
@click.argument("folder", type=PATH)
@click.option("--split", type=click.IntRange(min=0), default=0, help="Whose supervectors, from 0.")
@common.column
@common.force
def export(inputs: tuple[Path, ...], folder: Path, split: int, force: bool) -> None:
    """Write a Kaldi data directory.

    INPUTS are recordings, or a dataset archive with its features and supervectors, which become
    feats.ark and vectors.ark.
    """
    from pmer.experiments.export import export_kaldi

    common.finish(f"Wrote {folder}.", export_kaldi(inputs, folder, split, force))


@click.command()
@common.config
@common.changes
def settings(config: str | None, changes: tuple[str, ...]) -> None:
    """Print every setting of a config, as TOML."""
    import json

    for key, value in common.settings_from(config, changes).flat().items():
        click.echo(f"{key} = {json.dumps(value, ensure_ascii=False)}")


@click.command()
@click.argument("folder", type=PATH)
def synthesise(folder: Path) -> None:
    """Generate small synthetic corpora."""
    from pmer.experiments.corpora import synthetic

    for name, write in (("speech", synthetic.write_speech), ("music", synthetic.write_music)):
        if not (
            folder / f"synthetic_{name}" / ("manifest.csv" if name == "speech" else "ratings.csv")
        ).exists():
            write(folder / f"synthetic_{name}")


COMMANDS = (info, settings, validate, export, synthesise)
