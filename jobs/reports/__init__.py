"""Self-contained HTML pages, drawn from the same rows that go to the warehouse's tables."""
