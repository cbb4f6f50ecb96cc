"""The process that local Python workers are forked from. It loads once what each would load for itself."""

import gc
import sys
from importlib import import_module
from pathlib import Path


def _is_packed_copy(entry: str) -> bool:
    """Whether this is an archive inside an installed pyspark, which has the same code with its bytecode."""
    path = Path(entry)
    return path.suffix in (".zip", ".jar") and any(
        folder.name == "pyspark" and (folder / "__init__.py").is_file() for folder in path.parents
    )


if __name__ == "__main__":
    # From archives, every module is compiled afresh, and every task reads their lists of files again.
    sys.path[:] = [entry for entry in sys.path if not _is_packed_copy(entry)]
    sys.path_importer_cache.clear()
    gc.disable()
    for module in ("pyspark.daemon", "pyarrow.parquet", "credit_models.scoring.scorer"):
        import_module(module)
    # Workers collect garbage after every task, and need not walk all this each time.
    gc.freeze()
    gc.enable()
    sys.modules["pyspark.daemon"].manager()
