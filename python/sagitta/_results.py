"""Tells a chain's results, which `plot` and `display` show whatever their schema, from the rest."""

from ._event_file import EventFile, StoredProduct

# The steps on the way to tracks, and the truth. These are large, and say little by themselves.
_WORKING_SCHEMAS = frozenset(
    """raw digis clusters cluster_members hits hit_errors hit_mask calo_hits doublets ntuplets
    seed_pairs track_score_terms residuals paths
    collisions crossings particles particle_hits track_truth truth_links""".split()  # noqa: SIM905
)


def result_products(file: EventFile) -> list[StoredProduct]:
    """Any schema that this package does not know, such as a user's own, counts as a result."""
    return [
        product
        for product in file.products.values()
        if product.kind == "per_event" and product.schema not in _WORKING_SCHEMAS
    ]
