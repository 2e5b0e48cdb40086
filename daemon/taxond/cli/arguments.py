"""Every command and its arguments."""

import argparse
from dataclasses import fields
from typing import Any

from taxond.settings import INPUT, LOGS, MODEL, SERVERS, WORKER, Settings, flag, variable

_FILES = "files, folders, or - for standard input"
_SINCE = "an ISO 8601 time, or an age such as 90s, 30m, 12h or 7d"


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any) -> None:
        from importlib.metadata import version

        print("taxond", version("taxond"))
        parser.exit()


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("taxond", description="Files a stream of crawled pages into a topic hierarchy.")
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    _command(commands, "run", "run.run", "run a worker", SERVERS, INPUT, MODEL, WORKER)

    demo = _command(
        commands, "demo", "demo.demo", "try taxond on a local Redis and Kafka", INPUT, MODEL, "http", "refresh_seconds"
    )
    demo.add_argument("files", nargs="*", metavar="FILE", help="pages to stream (default: a small bundled directory)")
    demo.add_argument("--taxonomy", metavar="FILE", help="import this taxonomy first")
    demo.add_argument("--once", action="store_true", help="exit when every page is answered")

    feed = _command(
        commands, "feed", "stream.feed", "send pages from files to the input topic", SERVERS, INPUT, "partitions"
    )
    feed.add_argument("files", nargs="+", metavar="FILE", help=_FILES)

    tail = _command(commands, "tail", "stream.tail", "print assignments as they come", SERVERS)
    tail.add_argument("--from-beginning", action="store_true", help="start with the oldest assignment")
    tail.add_argument("--since", metavar="WHEN", help=f"start at {_SINCE}")
    tail.add_argument("--once", action="store_true", help="print what the topic holds, and exit")
    _json_flag(tail)

    _json_flag(_command(commands, "status", "state.status", "show what is learned and served", SERVERS, "inputs"))

    classify = _command(commands, "classify", "classify.classify", "answer the pages in files", SERVERS, INPUT, MODEL)
    classify.add_argument("files", nargs="+", metavar="FILE", help=_FILES)
    classify.add_argument("--train", action="append", metavar="FILE", help="learn this in memory, and use no server")
    classify.add_argument("--taxonomy", metavar="FILE", help="use this taxonomy in memory, and no server")

    _evaluate(commands)
    _taxonomy(commands)

    replay = _command(
        commands, "replay", "replay.replay", "answer earlier pages again", SERVERS, INPUT, "inputs", "threshold"
    )
    replay.add_argument("--since", required=True, metavar="WHEN", help=_SINCE)

    letters = _command(
        commands, "dead-letters", "dead_letters.dead_letters", "list unusable records, or feed them again", SERVERS
    )
    letters.add_argument("--since", metavar="WHEN", help=f"only those from {_SINCE}")
    letters.add_argument("--cause", help="only those with this cause, such as unknown_label")
    letters.add_argument("--feed", action="store_true", help="send them to their topics again")
    _json_flag(letters)

    _command(commands, "backup", "state.backup", "save the learned state to a file", SERVERS).add_argument(
        "file", metavar="FILE"
    )
    restore = _command(commands, "restore", "state.restore", "replace the learned state with a backup", SERVERS)
    restore.add_argument("file", metavar="FILE")
    _yes_flag(restore)
    _yes_flag(
        _command(commands, "reset", "state.reset", "delete the learned state, and learn from the topics again", SERVERS)
    )
    check = _command(commands, "check", "state.check", "compare the counts with the page records", SERVERS)
    check.add_argument("--repair", action="store_true", help="recompute the counts that differ")
    return parser


def _evaluate(commands: Any) -> None:
    evaluate = _command(
        commands, "evaluate", "evaluate.evaluate", "measure taxond on labelled files", INPUT, "threshold"
    )
    evaluate.add_argument("files", nargs="+", metavar="FILE", help=_FILES)
    evaluate.add_argument("--taxonomy", metavar="FILE", help="the taxonomy that the labels belong to")
    split = evaluate.add_mutually_exclusive_group()
    split.add_argument("--test", action="append", metavar="FILE", help="learn FILE..., and ask these pages")
    split.add_argument("--stream", action="store_true", help="ask each stretch of the pages, then learn it")
    split.add_argument("--repeats", type=int, default=3, metavar="N", help="hold pages out N times (default: 3)")
    evaluate.add_argument(
        "--test-share", type=float, default=0.2, metavar="SHARE", help="share held out (default: 0.2)"
    )
    evaluate.add_argument("--by-host", action="store_true", help="keep each host's pages on one side of the split")
    for name, example in (
        ("model", "linear,afln,sbc-plus"),
        ("measure", "odds-ratio,random or all"),
        ("vector-size", "0.5,1,2"),
    ):
        destination = f"each_{name.replace('-', '_')}"
        evaluate.add_argument(
            f"--{name}", dest=destination, action="append", metavar="LIST", help=f"to compare, such as {example}"
        )
    evaluate.add_argument("--report", metavar="FILE", help="also write an HTML report")
    evaluate.add_argument("--json", action="store_true", help="print JSON")


def _taxonomy(commands: Any) -> None:
    parent = commands.add_parser("taxonomy", help="import, export or edit the hierarchy")
    actions = parent.add_subparsers(title="actions", metavar="ACTION", required=True)
    _command(actions, "export", "taxonomy.export", "print the taxonomy, in a form that import reads", SERVERS)

    def edit(name: str, summary: str, *positionals: str) -> argparse.ArgumentParser:
        action = _command(actions, name, "taxonomy.edit", summary, SERVERS)
        action.set_defaults(action=name)
        for positional in positionals:
            action.add_argument(positional.lower().replace("name", "new_name"), metavar=positional)
        action.add_argument("--dry-run", action="store_true", help="only show what would change")
        _yes_flag(action)
        return action

    edit("import", "switch to the taxonomy in a file", "FILE").add_argument(
        "--language", help="of SKOS labels, such as en"
    )
    add = edit("add", "add a node", "NAME")
    add.add_argument("--id", help="its id (default: its first parent's id, a slash and its name)")
    add.add_argument("--synonym", action="append", default=[], help="another name for it; repeat for several")
    add.add_argument("--description", default="", help="what belongs in it")
    for action in (add, edit("move", "give a node other parents", "NODE")):
        action.add_argument(
            "--parent", action="append", default=[], metavar="NODE", help="repeat for several; none for the top"
        )
    edit("rename", "rename a node; its id stays", "NODE", "NAME")
    edit("merge", "give a node's pages and children to another", "NODE", "INTO")
    edit("delete", "delete a node; its pages and children go to its parent", "NODE")


def _command(commands: Any, name: str, entry: str, summary: str, *wanted: str) -> argparse.ArgumentParser:
    """`wanted` names the settings, or groups of settings, that the command takes as flags."""
    command: argparse.ArgumentParser = commands.add_parser(name, help=summary, description=summary.capitalize() + ".")
    command.set_defaults(entry=entry)
    group = command.add_argument_group("settings")
    group.add_argument("--config", metavar="FILE", help="TOML file of settings [TAXOND_CONFIG]")
    for setting in fields(Settings):
        if {setting.name, setting.metadata["group"]} & {*wanted, LOGS}:
            choices = f": {', '.join(setting.metadata['choices'])}" if "choices" in setting.metadata else ""
            default = "" if setting.default is None else f" (default: {setting.default})"
            text = f"{setting.metadata['help']}{choices}{default} [{variable(setting)}]"
            group.add_argument(flag(setting), metavar="VALUE", help=text)
    return command


def _json_flag(command: argparse.ArgumentParser) -> None:
    command.add_argument("--json", action="store_true", help="print JSON, as it does when not on a terminal")


def _yes_flag(command: argparse.ArgumentParser) -> None:
    command.add_argument("--yes", "-y", action="store_true", help="do not ask for confirmation")
