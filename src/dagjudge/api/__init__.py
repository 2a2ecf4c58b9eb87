"""The fronts of the Python interface. They hand the work to `compiler` and `running`."""
