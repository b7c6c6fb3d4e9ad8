"""`build_asset_checks` for defs.yaml."""

import importlib
from typing import Any, Literal

import dagster as dg
from pydantic import Field

from dagster_integration.after_write import build_asset_checks
from dagster_integration.assets import Asset
from dq_ops.model.errors import SuiteError
from dq_ops.sources.sql_table import SqlTable

PARTITION = "{partition}"


class DataQualityComponent(dg.Component, dg.Model, dg.Resolvable):
    """Asset checks from a dq-ops suite.

    Paths are relative to defs.yaml, and `table:NAME` is a table at `connection`. In data, refs, targets and params,
    `{partition}` stands for the run's partition key.
    """

    asset: str = Field(description="The key of the asset to check, such as warehouse/orders.")
    suite: str = Field(description="The suite's file.")
    defined_in: str | None = Field(None, description="The file or component that defines the asset, if partitioned.")
    data: str | None = Field(None, description="What the asset writes. By default its IO manager loads it.")
    connection: str | None = Field(None, repr=False, description="The URL of a PostgreSQL database.")
    refs: dict[str, str] | None = Field(None, description="By name: asset:KEY, table:NAME or a path.")
    params: dict[str, Any] | None = Field(None, description="The value of each :name in the suite's SQL.")
    good_to: str | None = Field(None, description="Where to publish the good rows, unless blocked.")
    bad_to: str | None = Field(None, description="Where to write the bad rows.")
    report_to: str | None = Field(None, description="Where to save the report, in the format of its suffix.")
    report_url: str | None = Field(None, description="The saved report's web address, for alerts.")
    alert_to: list[str] | None = Field(None, repr=False, description="SMTP or webhook URLs to tell of a blocked run.")
    states: str | None = Field(None, description="Where incremental checks keep their states.")
    overwrite: bool | None = Field(None, description="Replace a target that holds other rows.")
    history_resource: str | None = Field(None, description="The key of a DataQualityHistory resource.")
    dataset: str | None = Field(None, description="The data's name in the report and in lineage.")
    engine: Literal["pandas", "spark"] | None = Field(None, description="For files; pandas by default.")
    prefix: str = Field("", description="Goes before each check's name.")
    samples: bool = Field(False, description="Put failing rows into the checks' metadata.")
    plugins: list[str] | None = Field(None, description="Modules that register rules of your own.")

    def build_defs(self, context: dg.ComponentLoadContext) -> dg.Definitions:
        for module in self.plugins or ():
            importlib.import_module(module)

        def beside(path: str) -> str:
            return path if "://" in path else str(context.path / path)

        def place(given: str) -> Any:
            if given.startswith("asset:"):
                raise SuiteError(f"only a ref can be {given}")
            if not given.startswith("table:"):
                return lambda run: _filled(beside(given), run)
            if not self.connection:
                raise SuiteError(f"{given} needs a `connection`")
            return lambda run: SqlTable(_filled(given.removeprefix("table:"), run), self.connection)

        def ref(given: str) -> Any:
            kind, _, key = given.partition(":")
            return dg.AssetKey.from_user_string(key) if kind == "asset" else place(given)

        places = {"data": self.data, "good_to": self.good_to, "bad_to": self.bad_to, "report_to": self.report_to}
        checks = build_asset_checks(
            self._asset(context),
            beside(self.suite),
            refs={name: ref(given) for name, given in (self.refs or {}).items()},
            params=lambda run: {name: _filled(value, run) for name, value in (self.params or {}).items()},
            report_url=lambda run: _filled(self.report_url, run),
            alert_to=self.alert_to,
            dataset=self.dataset,
            states=self.states and beside(self.states),
            overwrite=self.overwrite,
            history_resource=self.history_resource,
            engine=self.engine,
            prefix=self.prefix,
            samples=self.samples,
            **{name: place(given) for name, given in places.items() if given},
        )
        return dg.Definitions(asset_checks=[checks])

    def _asset(self, context: dg.ComponentLoadContext) -> Asset:
        key = dg.AssetKey.from_user_string(self.asset)
        if self.defined_in is None:
            return key
        for asset in context.build_defs((context.path / self.defined_in).resolve()).assets or ():
            if isinstance(asset, dg.AssetsDefinition) and key in asset.keys:
                return asset if len(asset.keys) == 1 else asset.get_asset_spec(key)
            if isinstance(asset, dg.AssetSpec | dg.SourceAsset) and asset.key == key:
                return asset
        raise SuiteError(f"{self.defined_in} defines no asset {self.asset}")


def _filled(value: Any, run: dg.AssetCheckExecutionContext) -> Any:
    return value.replace(PARTITION, run.partition_key) if isinstance(value, str) and PARTITION in value else value
