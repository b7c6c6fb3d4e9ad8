"""`build_asset_checks` for defs.yaml."""

import importlib
import re
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import dagster as dg
from pydantic import Field, create_model

import dq_ops as dq
from dagster_integration.after_write import build_asset_checks
from dagster_integration.assets import Asset
from dagster_integration.connections import TABLE
from dq_ops.integration import DELTA_PREFIX, Keyword, keywords_of

PARTITION = "{partition}"
ASSET = "asset:"
SHAPES: dict[str, Any] = {
    "text": str | int | float,
    "list": str | list[str],
    "pairs": dict[str, Any],
    "flag": bool,
    "records": list[dict[str, Any]],
}
IN_YAML = {name: how for name, how in keywords_of("check", "publish").items() if how.shape in SHAPES}
TYPES = {name: SHAPES[how.shape] for name, how in IN_YAML.items()}
TYPES["partition_column"] |= dict[str, str]  # one for each dimension
TYPES["alert_to"] |= dict[str, str | list[str]]  # by owner

if TYPE_CHECKING:
    RunKeywords = dg.Model
else:
    RunKeywords = create_model(
        "RunKeywords",
        __base__=dg.Model,
        **{
            name: (TYPES[name] | None, Field(None, description=how.help, repr=not how.is_secret))
            for name, how in IN_YAML.items()
        },
    )


class DataQualityComponent(dg.Component, RunKeywords, dg.Resolvable):
    """Asset checks from a dq-ops suite. It also takes the keywords of a run.

    Paths are relative to defs.yaml, `table:NAME` is a table at `connection`, and a ref may be `asset:KEY`.
    `{partition}` stands for the run's partition key.
    """

    asset: str = Field(description="The key of the asset to check, such as warehouse/orders.")
    suite: str = Field(description="The suite's file.")
    defined_in: str | None = Field(None, description="The file or component that defines the asset, if partitioned.")
    data: str | None = Field(None, description="What the asset writes. By default its IO manager loads it.")
    connection: str | None = Field(None, repr=False, description="The URL of a database.")
    connection_resource: str | None = Field(None, description="The key of a resource that has the URL or the engine.")
    history_resource: str | None = Field(None, description="The key of a DataQualityHistory resource.")
    prefix: str = Field("", description="Goes before each check's name.")
    samples: bool = Field(False, description="Put failing rows into the checks' metadata.")
    plugins: list[str] | None = Field(None, description="Modules that register rules of your own.")

    def build_defs(self, context: dg.ComponentLoadContext) -> dg.Definitions:
        for module in self.plugins or ():
            importlib.import_module(module)
        self._refuse_blanks()
        if self.connection and self.connection_resource:
            raise dq.SuiteError("defs.yaml gives both `connection` and `connection_resource`; leave one out")
        given = {name: getattr(self, name) for name in IN_YAML}
        keywords = {
            name: self._keyword(context, value, IN_YAML[name]) for name, value in given.items() if value is not None
        }
        checks = build_asset_checks(
            self._asset(context),
            _beside(context, self.suite),
            data=self._place(context, self.data) if self.data else None,
            connection_resource=self.connection_resource,
            history_resource=self.history_resource,
            prefix=self.prefix,
            samples=self.samples,
            **keywords,
        )
        return dg.Definitions(asset_checks=[checks])

    def _refuse_blanks(self) -> None:
        """An unset `{{ env.NAME }}` gives nothing, and the gate would then check or publish something else."""
        for name in ("data", "good_to", "bad_to", "states"):
            if name in self.model_fields_set and not getattr(self, name):
                raise dq.SuiteError(f"defs.yaml gives no value for `{name}`; give it one, or leave the key out")

    def _keyword(self, context: dg.ComponentLoadContext, given: Any, how: Keyword) -> Any:
        """As `build_asset_checks` takes it: mostly as a function of the run."""
        if how.names == "data" and how.shape == "pairs":
            return {name: self._ref(context, address) for name, address in given.items()}
        if how.names == "data":
            return self._place(context, given)
        if how.names == "file" or how is IN_YAML["history"]:
            given = [_beside(context, each) for each in given] if isinstance(given, list) else _beside(context, given)
        return partial(_filled, given)

    def _ref(self, context: dg.ComponentLoadContext, address: str) -> Any:
        if address.startswith(ASSET):
            return dg.AssetKey.from_user_string(address.removeprefix(ASSET))
        return self._place(context, address)

    def _place(self, context: dg.ComponentLoadContext, address: str) -> Callable[[Any], Any]:
        if address.startswith(ASSET):
            raise dq.SuiteError(f"only a ref can be {address}")
        if address.startswith(TABLE) and not self.connection:
            if not self.connection_resource:
                raise dq.SuiteError(f"{address} needs a `connection` or a `connection_resource`")
            return partial(_filled, address)

        def place(run: dg.AssetCheckExecutionContext) -> Any:
            from dq_ops.integration.running import locate

            found = locate(_filled(address, run), self.connection)
            return _beside(context, found) if isinstance(found, str) else found

        return place

    def _asset(self, context: dg.ComponentLoadContext) -> Asset:
        key = dg.AssetKey.from_user_string(self.asset)
        if self.defined_in is None:
            return key
        for asset in context.build_defs((context.path / self.defined_in).resolve()).assets or ():
            if isinstance(asset, dg.AssetsDefinition) and key in asset.keys:
                return asset if len(asset.keys) == 1 else asset.get_asset_spec(key)
            if isinstance(asset, dg.AssetSpec | dg.SourceAsset) and asset.key == key:
                return asset
        raise dq.SuiteError(f"{self.defined_in} defines no asset {self.asset}")


def _beside(context: dg.ComponentLoadContext, path: str) -> str:
    if path.startswith(DELTA_PREFIX):
        return DELTA_PREFIX + _beside(context, path.removeprefix(DELTA_PREFIX))
    if re.match(r"\w\w+:", path):  # a URL, or some backend's own kind of address
        return path
    return str(context.path / path) + ("/" if path.endswith("/") else "")  # `orders.csv/` is a folder


def _filled(value: Any, run: dg.AssetCheckExecutionContext) -> Any:
    if isinstance(value, list):
        return [_filled(each, run) for each in value]
    if isinstance(value, dict):
        return {key: _filled(each, run) for key, each in value.items()}
    return value.replace(PARTITION, run.partition_key) if isinstance(value, str) and PARTITION in value else value
