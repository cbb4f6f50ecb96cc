"""Whether a drop has broken on its way, as against its portfolio having changed."""
