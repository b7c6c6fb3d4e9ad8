"""@task.data_quality: a TaskFlow task whose return value is checked before any other task can read it."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from airflow.sdk import Context
from airflow.sdk.bases.decorator import DecoratedOperator, TaskDecorator, task_decorator_factory

from airflow_provider.locations import call, is_frame
from airflow_provider.operators import DataQualityOperator

if TYPE_CHECKING:
    from dq_ops import Report


class _DataQualityDecoratedOperator(DecoratedOperator, DataQualityOperator):
    """Not a PythonOperator, which would log the frame."""

    template_fields: Sequence[str] = (*DecoratedOperator.template_fields, *DataQualityOperator.template_fields)
    custom_operator_name = "@task.data_quality"

    def __init__(self, *, python_callable: Callable[..., Any], **kwargs: Any) -> None:
        super().__init__(python_callable=python_callable, data=python_callable, **kwargs)

    def load_data(self, context: Context) -> Any:
        self._returned = call(self.python_callable, {**context, **self.op_kwargs}, list(self.op_args))
        return self.locate(self._returned, context)

    def conclude(self, report: "Report", data: Any, context: Context) -> Any:
        summary = super().conclude(report, data, context)
        # After publishing, the frame still holds the bad rows; and XCom can hold no frame but pandas'.
        fits_xcom = not is_frame(data) or any(kind.__module__.startswith("pandas") for kind in type(data).__mro__)
        return self._returned if fits_xcom and not report.outputs else summary


def data_quality(python_callable: Callable[..., Any] | None = None, **kwargs: Any) -> TaskDecorator:
    """Checks what the function returns. It takes the arguments of `DataQualityOperator`, except those that name the
    data."""
    return task_decorator_factory(python_callable, decorated_operator_class=_DataQualityDecoratedOperator, **kwargs)
