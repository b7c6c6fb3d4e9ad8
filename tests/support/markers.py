"""A pytest plugin that marks each test with the services that it needs, and fails one that reaches any other.

Markers come from a test's fixtures, parameters and folder. A test that asks for a service in its body, as
`engines("spark")` does, or that starts Spark in another process, is marked by hand.
"""

import re

import pytest

MARKER_OF_FIXTURE = {
    "spark": "spark",
    "postgres": "postgresql",
    "mariadb": "mariadb",
    "snowflake": "snowflake",
    "trino": "trino",
    "s3_server": "s3",
    "sftp_server": "sftp",
    "browser": "browser",
    "new_home": "airflow",
}
MARKER_OF_FOLDER = {"airflow_gates": "airflow", "dagster_gates": "dagster", "dagster_project": "dagster"}
MARKER_OF_PARAMETER = {
    r"spark|spark frame|\w+ on spark": "spark",
    r"postgresql": "postgresql",
    r"mariadb": "mariadb",
    r"trino": "trino",
    r"s3|s3 [\w ]+": "s3",
    r"sftp": "sftp",
}


def _markers_for(item):
    markers = {marker for fixture, marker in MARKER_OF_FIXTURE.items() if fixture in item.fixturenames}
    parameters = item.callspec.params.values() if hasattr(item, "callspec") else []
    for value in parameters:
        for pattern, marker in MARKER_OF_PARAMETER.items():
            if isinstance(value, str) and re.fullmatch(pattern, value):
                markers.add(marker)
    if item.path.parent.name in MARKER_OF_FOLDER:
        markers.add(MARKER_OF_FOLDER[item.path.parent.name])
    return markers


def _require_marker(item, fixture):
    marker = MARKER_OF_FIXTURE.get(fixture)
    if marker and not item.get_closest_marker(marker):
        pytest.fail(f"this test uses the fixture `{fixture}`, so it needs @pytest.mark.{marker}", pytrace=False)


@pytest.hookimpl(tryfirst=True)  # before -m selects
def pytest_collection_modifyitems(items):
    for item in items:
        for marker in _markers_for(item):
            item.add_marker(marker)


@pytest.fixture(autouse=True)
def only_marked_services(request):
    # A JVM that is started without our fixture, here or in another process, finds no Java, and its error says why.
    with pytest.MonkeyPatch.context() as patch:
        if not request.node.get_closest_marker("spark"):
            patch.setenv("JAVA_HOME", "/this-test-needs-the-marker-spark")
        yield
    for fixture in request.fixturenames:  # by now, also those that the test's body asked for
        _require_marker(request.node, fixture)
