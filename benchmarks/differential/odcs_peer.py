"""Runs datacontract-cli on each contract given, and prints the results of each table. It has its own environment."""

import json
import sys
from collections import defaultdict

from datacontract.data_contract import DataContract

found = {}
for path in sys.argv[1:]:
    results = defaultdict(list)
    for check in DataContract(data_contract_file=path).test().checks:
        results[check.model].append([check.result.value, check.reason])
    found[path] = results
print(json.dumps(found))
