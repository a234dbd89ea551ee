"""The command line, stopped once the rides are stored: no command ends before the features."""

import sys

from tapmine.process import tune_process

tune_process()

from tapmine.cli import main  # noqa: E402
from tapmine.run import days  # noqa: E402

days.build_daily = lambda *_: None
days.ensure_daily = lambda *_: sys.exit()
main(sys.argv[1:])
