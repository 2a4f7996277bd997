"""The `judgekit` command: finds a subcommand, and turns errors into exit statuses."""

import atexit
import errno
import gc
import importlib
import logging
import sys
import traceback
from typing import Any

import click

from judgekit.cli.streams import discard, standard_streams
from judgekit.errors import InputError, RunStopped, printable

CHECK_FAILED, BAD_INPUT, UNFINISHED, BUG, INTERRUPTED = 1, 2, 3, 4, 130
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

# Each lives in the module of its name, which is imported only when it runs.
SECTIONS = {
    "Hold an assistant to its system prompt": {
        "rules": "Find the prompt's rules, and write tests for them.",
        "replay": "Play those tests, or other user turns, against the assistant.",
        "score": "Judge its replies by those rules, or by any rubric.",
        "gate": "Pass or fail the results, for CI.",
    },
    "More commands": {
        "compare": "Find the better of two or more responses.",
        "calibrate": "Measure a judge against labels, and set its threshold.",
        "report": "Write an HTML report.",
        "review": "Label rows in the browser.",
        "export": "Write results as training data, labelled rows or CSV.",
        "trend": "Follow results over time, and alert on a drop.",
        "serve": "Keep a judge warm, and score rows over HTTP.",
        "consensus": "Measure how stable a persona is across samples.",
        "doctor": "Report what a judge can do.",
        "rubric": "List, show, create and check rubrics.",
    },
}
COMMANDS = [name for section in SECTIONS.values() for name in section]


class Command(click.Command):
    """Its help shows the flags that `first` names, in that order, apart from the rest."""

    def __init__(self, *args: Any, first: str, **options: Any) -> None:
        super().__init__(*args, **options)
        self._first = first.split()

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        flags = (each for each in self.get_params(ctx) if isinstance(each, click.Option))
        lines = {flag.opts[-1]: line for flag in flags if (line := flag.get_help_record(ctx))}
        with formatter.section("Options"):
            formatter.write_dl([lines.pop(flag) for flag in self._first])
        with formatter.section("More options"):
            formatter.write_dl(list(lines.values()))


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = _imported(f"judgekit.cli.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl(list(commands.items()))

    def main(self, *args: Any, **options: Any) -> Any:
        with standard_streams():
            return super().main(*args, **options)

    def invoke(self, ctx: click.Context) -> Any:
        _collect_less_often()
        try:
            try:
                return super().invoke(ctx)
            finally:
                sys.stdout.flush()  # Or a full disk would show only as Python exits.
        except (click.ClickException, click.exceptions.Exit):
            raise
        except InputError as error:
            _leave(f"Error: {error}", BAD_INPUT)
        except RunStopped as error:
            resumes = ctx.invoked_subcommand not in ("doctor", "serve")
            advice = "\nRun the same command again to continue." if resumes else ""
            _leave(f"Stopped: {error}{advice}", UNFINISHED)
        except (KeyboardInterrupt, click.Abort):
            _leave("Interrupted. Finished work is kept; the same command continues.", INTERRUPTED)
        except BrokenPipeError:
            discard(sys.stdout)  # The reader left, as `head` does.
            sys.exit(UNFINISHED)
        except Exception as error:
            if isinstance(error, OSError) and error.errno in _NO_ROOM:
                discard(sys.stdout)
                _leave(f"Stopped: Cannot write the output: {error.strerror}.", UNFINISHED)
            _leave(f"{traceback.format_exc()}This is a bug in judgekit. Please report it.", BUG)


class Warnings(logging.Handler):
    """Prints the library's log to whatever stderr is now, so that progress bars can redirect it."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        print(prefix + printable(record.getMessage()), file=sys.stderr)


def _imported(name: str) -> Any:
    """What imports make lives to the end, so the collector need never look at it."""
    if name not in sys.modules:
        gc.disable()
        try:
            importlib.import_module(name)
        finally:
            gc.freeze()
            gc.enable()
    return sys.modules[name]


def _collect_less_often() -> None:
    """By default the collector walks the rows in hand over and over, and again at exit."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


def _leave(message: str, status: int) -> None:
    click.echo(printable(message), err=True)
    sys.exit(status)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="judgekit-engine", prog_name="judgekit")
def main() -> None:
    """Turn a language model into a judge whose numbers can be trusted.

    \b
    Example:
      judgekit rules SOUL.md --tests 10 --out rules.yaml
      judgekit replay rules.yaml --assistant ollama:llama3.2 --system @SOUL.md --out chats.jsonl
      judgekit score rules.yaml chats.jsonl --out results.jsonl
      judgekit gate results.jsonl --min-pass-rate 0.9
    """
    log = logging.getLogger("judgekit")
    log.handlers = [Warnings()]
    log.setLevel(logging.INFO)
