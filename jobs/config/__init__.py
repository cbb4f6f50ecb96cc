"""`scorehouse.yaml`. DAG files import this package, so it imports no Spark, GX or model code."""
