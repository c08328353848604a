"""The commands, and how every one of them ends."""

import gc
import io
import signal
import sys
from collections.abc import Callable
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperCommand

import certlogit
from certlogit._base.errors import CertlogitError, InputError
from certlogit._base.text import printable
from certlogit._cli import coverage_command, exact_commands, fit_commands, scan_command, table_command, verify_command

# A command's module is imported for --help too, so it must leave NumPy and pandas to the command's body.
COMMANDS: list[Callable[..., None]] = [
    fit_commands.separation,
    fit_commands.logit,
    fit_commands.firth,
    fit_commands.conditional,
    exact_commands.odds_ratio,
    exact_commands.exact,
    scan_command.scan,
    exact_commands.scan_tables,
    coverage_command.coverage,
    table_command.table,
    verify_command.verify,
]
GARBAGE_THRESHOLD = 300_000
FAILED = 2  # 1 is kept for a certificate that does not hold


class _Command(TyperCommand):
    """Of an option that is given twice, the library would keep the last in silence."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        typed = [argument.partition("=")[0] for argument in args]
        for option in self.params:
            if option.metavar == "COLUMN" and not option.multiple and typed.count(name := option.opts[0]) > 1:
                advice = 'Add them up, as in --offset "a + b".' if name == "--offset" else "Keep one."
                raise InputError(f"{name} takes one column, but it is given {typed.count(name)} times. {advice}")
        return super().parse_args(ctx, args)


app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in COMMANDS:
    # A negative count must reach odds-ratio, which can say what is wrong with it.
    app.command(cls=_Command, context_settings={"ignore_unknown_options": command is exact_commands.odds_ratio})(
        command
    )


def _show_version(asked: bool) -> None:
    if asked:
        print(f"certlogit {certlogit.__version__}")
        raise typer.Exit


@app.callback(context_settings={"help_option_names": ["-h", "--help"]})
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Logistic regression and odds ratios for small, sparse and separated data, with certificates.

    \b
    certlogit firth study.csv "died ~ age + arm" --certificate fit.json
    certlogit verify fit.json
    """


def run(arguments: list[str] | None = None) -> NoReturn:
    """Run one command and exit; an error that the user can mend is one message."""
    try:
        app(arguments, prog_name="certlogit")
    except CertlogitError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}.")
    except MemoryError:
        _fail("There is not enough memory for this problem. Use fewer rows or terms.")
    sys.exit(0)


def _fail(message: str) -> NoReturn:
    print(f"Error: {printable(message)}", file=sys.stderr)
    sys.exit(FAILED)


def main() -> NoReturn:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
    # Most objects come from imports and last to the end. Looking among them for garbage takes a fifth of a small job.
    gc.set_threshold(GARBAGE_THRESHOLD)
    try:
        run()
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    finally:
        gc.freeze()
