"""Models that were trained elsewhere, behind the interface that every kind shares."""
