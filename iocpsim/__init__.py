"""A simulator and visualizer of Windows I/O completion port scheduling."""

__version__ = "0.1.0"
