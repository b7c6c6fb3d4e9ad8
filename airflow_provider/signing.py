"""Users can edit XComs and a task's state, so a gate signs what it will trust later."""

import hmac
import json

# Not the SDK's `conf`, where a key that is not set reads as a placeholder that everyone knows. Here it is random.
from airflow.configuration import conf

from dq_ops import SuiteError


def signature(*parts: object) -> str:
    secret = conf.get("api", "secret_key")
    if not secret:
        raise SuiteError("Airflow's [api] secret_key is empty; set it to a random text")
    return hmac.new(secret.encode(), json.dumps(parts).encode(), "sha256").hexdigest()
