"""Runs in Soda's own environment: `python -P soda_peer.py 3|4 FOLDER`. It reads jobs.json and writes answers.json."""

import json
import logging
import os
import re
import sys
from datetime import datetime
from pathlib import Path

import duckdb

ORDER = ["fail", "warn", "none", "pass"]


def sodacl(connection, text, now):
    from soda.scan import Scan

    scan = Scan()
    scan.add_duckdb_connection(connection)
    scan.set_data_source_name("duckdb")
    scan.add_variables({"NOW": now})
    scan.add_sodacl_yaml_str(text)
    scan.execute()
    if "were not computed" in (scan.get_error_logs_text() or "") and len(scan.get_error_logs()) == 1:
        return "fail"  # a query gave no number, which ends the scan in an error
    if scan.has_error_logs():
        return f"error: {scan.get_error_logs_text()[:300]}"
    outcomes = [check["outcome"] or "none" for check in scan.get_scan_results()["checks"]]
    return min(outcomes, key=ORDER.index, default="none")


def contract(connection, text, now):
    from soda_core.contracts import verify_contract_locally
    from soda_duckdb import DuckDBDataSource

    Path("contract.yml").write_text(text)
    source = DuckDBDataSource.from_existing_cursor(connection, name="shop")
    session = verify_contract_locally(
        contract_file_path="contract.yml", data_sources=[source], data_timestamp=datetime.fromisoformat(now).isoformat()
    )
    words = {"FAILED": "fail", "WARN": "warn", "NOT_EVALUATED": "none", "PASSED": "pass"}
    outcomes = [words[each.outcome.name] for each in session.contract_verification_results[0].check_results]
    if not outcomes or (session.has_errors and "none" not in outcomes):
        return f"error: {session.get_errors_str()[:300]}"
    return min(outcomes, key=ORDER.index)


def formats(samples):
    """Which of the samples each named format accepts."""
    from soda.execution.data_source import FormatHelper

    patterns = FormatHelper.build_default_formats()
    return {name: [bool(re.search(each, text, re.ASCII)) for text in samples] for name, each in patterns.items()}


def main(version, folder):
    os.chdir(folder)
    # Soda 3 reads this file, and Soda 4 the variable, before either sends usage statistics.
    os.environ |= {"HOME": folder, "SODA_CORE_TELEMETRY_ENABLED": "false"}
    Path(".soda").mkdir(exist_ok=True)
    Path(".soda/config.yml").write_text("send_anonymous_usage_stats: false\n")
    logging.disable(logging.WARNING)
    jobs = json.loads(Path("jobs.json").read_text())
    run = sodacl if version == "3" else contract
    verdicts = {}
    for table in jobs["tables"]:
        verdicts[table] = []
        connection = duckdb.connect(config={"threads": 1})
        connection.execute(f"CREATE TABLE orders AS FROM '{table}.parquet'")
        connection.execute("CREATE TABLE customers AS FROM 'customers.parquet'")
        for text in jobs["files"]:
            verdicts[table].append(run(connection.cursor(), text, jobs["now"]))
    answers = {"verdicts": verdicts, "formats": formats(jobs["samples"]) if version == "3" else {}}
    Path("answers.json").write_text(json.dumps(answers))


if __name__ == "__main__":
    main(*sys.argv[1:])
