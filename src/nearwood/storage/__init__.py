"""The model file, and the care due to any file that is written."""
