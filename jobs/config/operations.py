"""Where and when jobs run."""

from pydantic import Field

from jobs.config.section import DataValue, Section


class SparkSettings(Section):
    master: str | None = None
    settings: dict[str, DataValue] = Field(default_factory=dict)


class Operations(Section):
    """The config's top-level keys on running jobs."""

    spark: SparkSettings = SparkSettings()
