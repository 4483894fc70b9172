"""Scenario files: reading, checking and expanding them into the points of a sweep."""

from .demand import Demand
from .loader import as_scenario, bundled, from_text, load, starter
from .loads import Load
from .problems import Problem, ScenarioError
from .schema import json_schema
from .setup import Setup
from .steps import Step
from .sweep import CONCURRENCY, POOL, VARIANT, Axis, Point, Scenario
from .times import Time
from .units import UNLIMITED, format_time, parse_option_time

__all__ = [
    "CONCURRENCY",
    "POOL",
    "UNLIMITED",
    "VARIANT",
    "Axis",
    "Demand",
    "Load",
    "Point",
    "Problem",
    "Scenario",
    "ScenarioError",
    "Setup",
    "Step",
    "Time",
    "as_scenario",
    "bundled",
    "format_time",
    "from_text",
    "json_schema",
    "load",
    "parse_option_time",
    "starter",
]
