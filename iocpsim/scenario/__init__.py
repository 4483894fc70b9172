"""Scenario files: reading, checking and compiling them into a model for each point of a sweep."""

from .model.model import Model, Slots
from .model.pools import CONCURRENCY, THREADS, Pool
from .model.shortcuts import Shortcut
from .model.sources import Source
from .model.times import Time
from .problems import Problem, ScenarioError
from .read.draft import trial
from .read.knob import Knob, dotted_key
from .read.loader import as_scenario, bundled, from_text, load, starter
from .read.measured import Measurement
from .read.sweep import VARIANT, Axis, Point, Scenario, describe_values
from .spec.schema import json_schema
from .units import UNLIMITED, format_time, parse_option_time
