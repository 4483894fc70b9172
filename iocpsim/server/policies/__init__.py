"""The behaviour of each policy that scenario/model/pools.py declares."""

from iocpsim.server.stage import Stage

from .dotnet.framework import FrameworkPool
from .dotnet.pool import DotNetPool
from .fixed import FixedPool
from .growing import GrowingPool
from .per_request import ThreadPerRequest

STAGES: dict[str, type[Stage]] = {
    "fixed": FixedPool,
    "growing": GrowingPool,
    "dotnet": DotNetPool,
    "framework": FrameworkPool,
    "per_request": ThreadPerRequest,
}
