"""Exact results from queueing theory. Times may be in any unit, and rates in its inverse."""

from .gate import Gate as Gate
from .gate import gate
from .queues import erlang_c, finite_source_use, mg1_mean, mmc_mean, mmc_percentile, mmck_rejection

__all__ = [
    "erlang_c",
    "finite_source_use",
    "gate",
    "mg1_mean",
    "mmc_mean",
    "mmc_percentile",
    "mmck_rejection",
]
