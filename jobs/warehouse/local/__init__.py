"""A warehouse in a folder of a local or shared file system."""
