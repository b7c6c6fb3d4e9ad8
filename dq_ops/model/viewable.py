"""What a report, a profile and a scan share: they can be shown and saved."""

from typing import Any


class Viewable:
    """A mixin for a Pydantic model. The reporters are a layer above, so they are imported when they are used."""

    def to_json(self) -> str:
        return self.render("json")

    def render(self, format: str, history: Any = None) -> str:
        """As `json`, `html` or `console` text; a report also as `markdown`, `junit`, `csv` or `log`."""
        from dq_ops.reporters import formats

        return formats.render(self, format, history)

    def write(self, url: object, history: Any = None, **storage_options: Any) -> None:
        """Save to a path or an fsspec URL, in the format of its suffix. With `history`, a report's page has trends."""
        from dq_ops.reporters import formats

        formats.write(self, url, history, storage_options)

    def show(self, format: str | None = None, history: Any = None) -> None:
        """In the terminal or in Jupyter; or printed in a format of `render`, or as `zeppelin`."""
        from dq_ops.reporters import formats

        formats.show(self, format, history)

    def _repr_html_(self) -> str:
        return self.render("notebook")
