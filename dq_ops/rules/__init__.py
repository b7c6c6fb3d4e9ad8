"""The rule catalogue. A rule registers itself, so adding one touches only the file that it is written in."""

import importlib
import pkgutil

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
