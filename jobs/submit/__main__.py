"""The file that spark-submit runs. Its folder joins `sys.path`, so it holds nothing else."""

from scorehouse.jobs.cli import main

main()
