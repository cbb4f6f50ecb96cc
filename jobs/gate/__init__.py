"""Hold rows to the suite, and describe their columns for later drops to be compared with."""
