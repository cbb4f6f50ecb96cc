"""The five published studies, rerun from the configs in examples/."""
