"""A small table of orders to profile, and its way into an engine."""

import numpy as np
import pandas as pd
import pyarrow as pa


def orders(rows=400):
    random = np.random.default_rng(1)
    city = random.choice(["Oslo", "Bergen", "Lund", "Lyon"], rows, p=[0.4, 0.3, 0.2, 0.1])
    quantity = random.integers(1, 60, rows)
    return pd.DataFrame(
        {
            "order_id": np.arange(rows) // 4,
            "line": np.arange(rows) % 4,
            "city": city,
            "country": pd.Series(city).map({"Oslo": "NO", "Bergen": "NO", "Lund": "SE", "Lyon": "FR"}),
            "quantity": quantity,
            "total": np.where(np.arange(rows) % 10, (quantity * random.uniform(4, 5, rows)).round(2), np.nan),
            "weight": [{3: "N/A", 7: None}.get(n % 20, f"{x:.1f}") for n, x in enumerate(random.normal(9, 2, rows))],
            "ordered": pd.Timestamp("2026-01-01") + pd.to_timedelta(random.integers(0, 10**6, rows), "s"),
            "due": [f"{n % 28 + 1:02}/02/2026" for n in range(rows)],
            "reach": [f"canary{n % 50}@example.com" for n in range(rows)],
        }
    ).astype({"ordered": "datetime64[us]"})


def load(engine, frame):
    table = pa.Table.from_pandas(frame).replace_schema_metadata()
    return engine.load(
        table.cast(pa.schema([f.with_type(pa.string()) if f.type == pa.large_string() else f for f in table.schema]))
    )
