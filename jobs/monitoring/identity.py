"""Whether a run's account ids mean the same people in another file."""

from scorehouse.jobs.warehouse.interface import PublishedRun, Warehouse, run_record

_NO_IDENTITY = {
    "position": "are numbered by their position in the file",
    "unnamed": "are keyed by an unnamed first column",
}


def why_not_joinable(warehouse: Warehouse, published: PublishedRun) -> str | None:
    """None if the run's accounts can be followed into other files."""
    # The version decides the key. The run's record only adds what stood in for a missing one.
    if warehouse.models.load(published.model_version).manifest.inputs.key:
        return None
    kind = run_record(warehouse, published.run_id).get("key_kind", "")
    return (
        f"The accounts of {published.as_of} {_NO_IDENTITY.get(kind, 'have no named key')}, so they cannot be "
        "followed into another file. Name the account column under `key` in the config, then train and score again."
    )
