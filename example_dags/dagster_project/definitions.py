"""From the repository's root: dagster dev -m example_dags.dagster_project.definitions"""

from pathlib import Path

import dagster as dg

from example_dags.dagster_project import defs as defs_folder

defs = dg.ComponentTree.from_module(defs_folder, project_root=Path(__file__).parent).build_defs()
