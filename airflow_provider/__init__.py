"""The Airflow provider. Airflow imports this module on every command, so it imports no operator."""

from typing import Any


def get_provider_info() -> dict[str, Any]:
    return {
        "package-name": "dq-ops",
        "name": "dq-ops",
        "description": "Gates that keep bad data from being published.",
        "task-decorators": [{"name": "data_quality", "class-name": "airflow_provider.decorators.data_quality"}],
        "extra-links": ["airflow_provider.links.ReportLink"],
    }
