"""Where tasks and queries run: in this process, or on Spark. No job asks which."""
