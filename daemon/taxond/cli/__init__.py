"""The command line. A command's module is imported only when it runs, which keeps `--help` quick."""

import logging
import os
import signal
import sys
from importlib import import_module

from taxond.cli.arguments import build_parser
from taxond.logs import configure_logs, printable
from taxond.settings import load_settings, misspelt_variables
from taxond_core.errors import TaxondError


def main() -> None:
    arguments = build_parser().parse_args()
    # taxond's matrices are small or sparse, and idle BLAS threads only burn processor time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        settings = load_settings(vars(arguments), os.environ, arguments.config)
        configure_logs(settings.log_format, settings.log_level)
        for name, meant in misspelt_variables(os.environ).items():
            logging.getLogger("taxond").warning("%s is no setting and is ignored; did you mean %s?", name, meant)
        module, function = arguments.entry.split(".")
        status = getattr(import_module(f"taxond.cli.{module}"), function)(settings, arguments) or 0
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 128 + signal.SIGPIPE
    except KeyboardInterrupt:
        status = 128 + signal.SIGINT
    except (TaxondError, OSError) as error:
        print(f"taxond: {printable(str(error))}", file=sys.stderr)
        status = 1
    sys.exit(status)
