"""Which features the age rule governs, and which would escape it."""

from credit_models.age import looks_like_age, reveals_age
from credit_models.features import ELDERLY_FROM
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.config.schema import schema_for
from scorehouse.jobs.errors import UsageError


def age_features(config: Config) -> set[str]:
    """The columns that hold an applicant's age, if the rule is on. Unless the config says, their names tell."""
    if not config.age_rule:
        return set()
    if config.age_column is not None:
        return set(config.named_ages)
    found = {name for name in config.columns if looks_like_age(name)}
    # A number computed from an age, such as a capped one, may no longer show who is elderly.
    return {
        name for name in found if config.columns[name].type != "numeric" or not found & _sources(config, name)
    }


def require_age_rule_holds(config: Config) -> None:
    """Refuse a feature through which a model would read age with no rule on it."""
    if not config.age_rule or config.age_column in (False, []):
        return
    ages = age_features(config)
    for name in config.feature_names:
        carriers = sorted(
            each for each in {name, *_sources(config, name)} if each in ages or reveals_age(each)
        )
        if carriers and name not in ages:
            how = "seems to give an age" if name in carriers else f"is derived from {carriers[0]!r}"
            raise UsageError(
                f"{name!r} {how}, so it could count age against applicants of {ELDERLY_FROM} and over. "
                "If it is their age in years, or in bands such as 25-34 and 65+, list it under `age_column`. "
                "Otherwise add it to `exclude`. Where the law allows it, set `age_rule: false`."
            )


def _sources(config: Config, name: str) -> set[str]:
    if not config.columns[name].is_computed:
        return set()
    return set(schema_for(config, [name], {}).types) - {name}
