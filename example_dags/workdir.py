"""Where the example DAGs keep their data."""

import os
from pathlib import Path

WORKDIR = Path(os.environ.get("DQ_EXAMPLES_WORKDIR") or Path(__file__).parent.parent / "build" / "examples")
