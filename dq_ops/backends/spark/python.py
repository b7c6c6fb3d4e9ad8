"""Rules in Python on Spark's executors, as temporary functions that are dropped when the run ends."""

import os
import pickle
import sys
import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from types import ModuleType
from typing import Any

import pyarrow as pa
from pyspark import cloudpickle
from pyspark.sql import SparkSession
from pyspark.sql.pandas.functions import pandas_udf
from pyspark.sql.types import StringType

from dq_ops.backends.spark.errors import spark_errors
from dq_ops.backends.spark.sessions import shares_our_disk
from dq_ops.model.errors import RuleError
from dq_ops.sql import python_verdicts
from dq_ops.sql.expr import Expr
from dq_ops.sql.python_calls import Call

_defining = threading.Lock()  # it changes settings of the whole process for a moment


class SparkCalls:
    def __init__(self, session: SparkSession, cleanup: ExitStack) -> None:
        self._session = session
        self._cleanup = cleanup
        self._names: dict[Call, str] = {}

    def spell(self, call: Expr, args: Sequence[str]) -> str:
        if call.detail not in self._names:
            self._names[call.detail] = self._define(call.detail)
        # On their way through pandas, integers with a NULL among them would be rounded to doubles.
        filled = [
            f"COALESCE({sql}, 0)" if arg.type.kind == "integer" else sql
            for arg, sql in zip(call.args, args, strict=True)
        ]
        return f"{self._names[call.detail]}({', '.join(filled)})"

    def _define(self, call: Call) -> str:
        name = f"dq_python_{uuid.uuid4().hex}"
        with _defining, self._our_python(), spark_errors():
            # PySpark's stubs lack this form, which takes the kind of function from its type hints.
            function = pandas_udf(_on_executors(call), StringType())  # type: ignore[call-overload]
            self._session.udf.register(name, function)
        self._cleanup.callback(self._drop, name)
        return name

    def _drop(self, name: str) -> None:
        with spark_errors():
            self._session.sql(f"DROP TEMPORARY FUNCTION IF EXISTS {name}")

    @contextmanager
    def _our_python(self) -> Iterator[None]:
        """On this machine Spark would take the first python3 on the path, which may lack the function's libraries."""
        if "PYSPARK_PYTHON" in os.environ or not shares_our_disk(self._session):
            yield
            return
        context = self._session.sparkContext
        usual = context.pythonExec
        context.pythonExec = sys.executable
        try:
            yield
        finally:
            context.pythonExec = usual


def _on_executors(call: Call) -> Callable[..., Any]:
    """It refers to nothing of ours, since dq_ops need not be installed there."""
    ours = _pickled((python_verdicts.verdicts, python_verdicts.FunctionError), python_verdicts)
    try:
        theirs = _pickled(call.function, _module_of_rule(call.function))
    except Exception as error:
        raise RuleError(
            f"the function cannot be sent to Spark's executors ({type(error).__name__}); "
            "let it call a module that is installed there, or open its connections and locks itself"
        ) from None
    types = call.types
    loaded: list[Callable[..., Any]] = []

    def judge(*columns):  # type: ignore[no-untyped-def]  # PySpark would read annotations
        verdicts, error_type = pickle.loads(ours)

        def function(*arrays: pa.Array) -> object:
            try:
                if not loaded:
                    loaded.append(pickle.loads(theirs))
            except ImportError as error:
                raise error_type(f"Spark's executors lack the module {error.name}") from None
            return loaded[0](*arrays)

        wanted, *values = (pa.array(column) for column in columns)
        values = [each.combine_chunks() if isinstance(each, pa.ChunkedArray) else each for each in values]
        return verdicts(function, types, wanted, values).to_pandas()

    return judge


def _module_of_rule(function: Callable[..., Any]) -> ModuleType | None:
    """The one in which the rule has taken the function's name. A library's own function is imported, and not sent."""
    module = sys.modules.get(getattr(function, "__module__", ""))
    named = getattr(module, getattr(function, "__name__", ""), None)
    return module if getattr(named, "function", None) is function else None


def _pickled(thing: object, sent_along: ModuleType | None) -> bytes:
    pickler: Any = cloudpickle
    with ExitStack() as undo:
        if sent_along and sent_along.__name__ not in pickler.list_registry_pickle_by_value():
            pickler.register_pickle_by_value(sent_along)
            undo.callback(pickler.unregister_pickle_by_value, sent_along)
        return bytes(pickler.dumps(thing))
