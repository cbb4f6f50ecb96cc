"""The columns of a drop that the live config asks for, beside those of the version."""

from scorehouse.jobs.config.data import ColumnType
from scorehouse.jobs.config.expressions import name_key
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.config.schema import Schema, schema_for


def live_schema(config: Config) -> Schema:
    """What `portfolio.filter` reads, and the attributes. One that cannot be read is blank, and costs nobody a score."""
    declared = set(map(name_key, config.columns))
    others: dict[str, ColumnType] = {
        name: "text" for name in config.attributes if name_key(name) not in declared
    }
    kept = schema_for(config, (name for name in config.attributes if name not in others), {}).including(
        others
    )
    scope = schema_for(config, [], {"portfolio.filter": config.portfolio.filter})
    return scope.merged(kept.model_copy(update={"lenient": list(kept.read)}))


def spelled(names: list[str], schema: Schema) -> list[str]:
    return list(dict.fromkeys(filter(None, map(schema.spelling, names))))
