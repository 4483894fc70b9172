"""A JSON Schema of scenario files, for editors."""

from typing import Any

from .sections import Sections

_PARAM = {"type": "string", "pattern": r"^\$"}
_SCALAR: dict[str, Any] = {"type": ["string", "number"]}
_SHORT_FORMS = dict.fromkeys(("Time", "Arrival", "ResourceSpec", "QuotaSpec"), _SCALAR) | {
    "PausesSpec": {"enum": ["off"]},
    "LogSpec": {"type": ["string", "array"]},
    "Load": {"enum": ["saturated"]},
}


def json_schema() -> dict[str, Any]:
    schema = Sections.model_json_schema()
    definitions, properties = schema["$defs"], schema["properties"]
    # A variant or a sweep may supply what the rest of the file leaves out.
    schema["if"] = {"not": {"anyOf": [{"required": ["variants"]}, {"required": ["sweep"]}]}}
    schema["then"] = {
        "required": schema.pop("required"),
        "properties": {"machine": {"required": definitions["MachineSpec"].pop("required")}},
    }
    definitions["Time"]["properties"]["samples"]["anyOf"].append({"required": ["file"]})
    for name, definition in definitions.items():
        short = _SHORT_FORMS.get(name, {"type": "null"})
        definitions[name] = {"anyOf": [definition, short, _PARAM]}
    steps = {"type": "array", "items": {"$ref": "#/$defs/Step"}, "minItems": 1}
    properties["handler"] = {"anyOf": [steps, properties["handler"], _PARAM]}
    for key, field in Sections.model_fields.items():  # pydantic leaves some out
        properties[key]["description"] = field.description
    properties |= {
        "name": _SCALAR | {"description": "The title of the report."},
        "question": {"type": "string", "description": "A line under that title."},
        "written_by": {"type": "string", "description": "The version that wrote a resolved file."},
        "log_folder": {"type": "string", "description": "Where logs are, if not beside this file."},
        "params": {"type": "object", "description": "Named values. Write `$name` to use one."},
        "measured": {
            "type": "array",
            "description": "Load tests of the real server.",
            "items": {"type": "object"},
        },
        "unsettled": {
            "type": "array",
            "description": "Keys that `fit` could not determine. No goal is met while one is here.",
            "items": {"type": "string"},
        },
        "variants": {
            "type": "object",
            "description": "Named alternatives, each with the keys that it changes.",
            "additionalProperties": {"type": ["object", "null"]},
        },
        "sweep": {
            "type": "object",
            "description": "Dotted keys, each with the values to try.",
            "additionalProperties": {"type": "array", "minItems": 1},
        },
    }
    return {"$schema": "https://json-schema.org/draft/2020-12/schema"} | schema
