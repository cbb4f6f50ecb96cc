"""Charts as inline SVG. Templates reach each function marked `@chart` as `draw.<name>`."""
