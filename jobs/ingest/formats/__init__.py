"""Each kind of file, opened as pieces that tasks can read into Arrow."""
