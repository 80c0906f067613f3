"""The command line. Commands parse, call one function and print; heavy imports wait until then."""

import errno
import logging
import signal
import sys
from typing import Any

import click

from pmer import __version__
from pmer.cli import music, speech, stages, tools
from pmer.errors import PmerError, UsageError


class _Main(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)  # in the pipeline's order

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except UsageError as error:
            raise click.UsageError(str(error)) from None
        except PmerError as error:
            raise click.ClickException(str(error)) from None
        except MemoryError:
            raise click.ClickException("out of memory: give less data, or lower --nj") from None
        except OSError as error:
            if error.errno == errno.EPIPE:
                raise
            raise click.ClickException(
                f"{error.filename or 'system'}: {error.strerror or error}"
            ) from None
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            ctx.exit(130)


@click.group(
    cls=_Main, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(__version__, prog_name="pmer")
def main() -> None:
    """Emotion in audio: name and group it in speech, and predict how one listener hears music.

    \b
    pmer speech predict recordings/ -o emotions.csv
    pmer speech cluster recordings/ -o clusters.csv
    pmer music predict music/ -o moods.csv

    Exit status: 0 done, 1 failed, 2 wrong usage, 3 done but some files were skipped.
    """
    log = logging.getLogger("pmer")
    log.handlers = [logging.StreamHandler(sys.stderr)]
    log.setLevel(logging.INFO)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that drafts are cleared away


for command in (speech.speech, music.music, *stages.COMMANDS, *tools.COMMANDS):
    main.add_command(command)
