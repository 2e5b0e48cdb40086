"""The command line. A command's module is imported only when it is named, which keeps `--help` quick."""

import gc
import os
import signal
import sys
from importlib import import_module

import click

from taxond.logs import printable
from taxond_core.errors import TaxondError

# Each command's name, where in this package it is declared, and its line in `taxond --help`.
COMMANDS = {
    "demo": ("demo.demo", "Try taxond on a temporary Redis and Kafka."),
    "serve": ("serve.serve", "Run Redis, Kafka and a worker, with their data in a folder."),
    "run": ("run.run", "Run a worker on your own Redis and Kafka."),
    "feed": ("stream.feed", "Send pages from files to the input topic."),
    "tail": ("stream.tail", "Print assignments as they come."),
    "status": ("status.status", "Show what is learned and served."),
    "export": ("export.export", "Write the directory as a table."),
    "classify": ("classify.classify", "Answer the pages in files."),
    "save": ("save.save", "Write a model to one file."),
    "evaluate": ("evaluate.evaluate", "Measure taxond on labelled files."),
    "audit": ("audit.audit", "List the labels that are probably wrong."),
    "taxonomy": ("taxonomy.taxonomy", "Import, export or edit the hierarchy."),
    "history": ("history.history", "List label changes by source and time."),
    "undo": ("history.undo", "Take label changes back."),
    "replay": ("replay.replay", "Answer earlier pages again."),
    "dead-letters": ("dead_letters.dead_letters", "List unusable records, or feed them again."),
    "backup": ("state.backup", "Save the learned state to a file."),
    "restore": ("state.restore", "Replace the learned state with a backup."),
    "reset": ("state.reset", "Delete the learned state, and learn from the topics again."),
    "check": ("state.check", "Compare the counts with the page records."),
    "completion": ("completion.completion", "Print the script that completes commands in a shell."),
}


class _LazyGroup(click.Group):
    """Lists and completes placeholders, and loads the real command once it is chosen."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, chosen, rest = super().resolve_command(ctx, args)
        if name is None or chosen is None:
            return name, chosen, rest
        place, summary = COMMANDS[name]
        module, attribute = place.split(".")
        command: click.Command = getattr(import_module(f"{__name__}.{module}"), attribute)
        if not command.short_help:
            command.short_help, command.help = summary, f"{summary}\n\n{command.help or ''}"
        return name, command, rest


@click.group(
    cls=_LazyGroup,
    commands=[click.Command(name, short_help=summary) for name, (_, summary) in COMMANDS.items()],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)
@click.version_option(package_name="taxond", message="taxond %(version)s")
def taxond() -> None:
    """Files a stream of crawled pages into a topic hierarchy."""


def main() -> None:
    # taxond's matrices are small or sparse, and idle BLAS threads only burn processor time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports and batches make many objects and few cycles, so frequent collections would only cost time.
    gc.set_threshold(100_000)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        status = taxond.main(prog_name="taxond", standalone_mode=False)
    except click.ClickException as error:
        error.show()
        status = error.exit_code
    except click.Abort:
        status = 128 + signal.SIGINT
    except (TaxondError, OSError) as error:
        print(f"taxond: {printable(str(error))}", file=sys.stderr)
        status = 1
    # The collections at exit would add a quarter of a second to each command that has loaded a kernel.
    gc.freeze()
    sys.exit(status)
