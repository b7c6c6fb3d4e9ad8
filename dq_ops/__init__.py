"""dq-ops: the gate that keeps bad data from being published.

The public names are listed in __init__.pyi. Each is imported on first use, so that parsing a DAG loads no engine.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
