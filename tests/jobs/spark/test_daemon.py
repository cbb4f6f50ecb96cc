import sys
from pathlib import Path

import pytest


@pytest.mark.skipif(
    sys.platform != "linux", reason="Only on Linux are workers forked with the models loaded."
)
def test_local_workers_start_with_the_models_loaded_and_one_thread(spark):
    def report(_):
        import pyspark
        from threadpoolctl import threadpool_info

        threads = {pool["num_threads"] for pool in threadpool_info()}
        return "credit_models.scoring.scorer" in sys.modules, Path(pyspark.__file__).is_file(), threads

    assert spark.sparkContext.parallelize([0], 1).map(report).collect() == [(True, True, {1})]
