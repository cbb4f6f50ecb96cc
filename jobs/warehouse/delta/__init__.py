"""A warehouse on an object store: dated tables in Delta, and all else by single or conditional writes."""
