"""The pass marks by which models are watched."""

from pydantic import Field

from jobs.config.section import Section


class Monitoring(Section):
    watch: float = Field(0.10, gt=0)
    alert: float = Field(0.25, gt=0)


class Oversight(Section):
    """The config's top-level keys on drift and back-tests."""

    monitoring: Monitoring = Monitoring()
