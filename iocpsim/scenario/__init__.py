"""Scenario files: reading, checking and expanding them into the points of a sweep."""

from .problems import Problem, ScenarioError
from .read.draft import trial
from .read.knob import Knob, dotted_key
from .read.loader import as_scenario, bundled, from_text, load, starter
from .read.measured import Measurement
from .read.sweep import CONCURRENCY, THREADS, VARIANT, Axis, Point, Scenario, describe_values
from .spec.demand import Demand
from .spec.loads import Load
from .spec.pool import PoolSpec, PortSpec
from .spec.schema import json_schema
from .spec.setup import ResourceSpec, Setup
from .spec.steps import Step
from .spec.times import Time
from .units import UNLIMITED, format_time, parse_option_time
