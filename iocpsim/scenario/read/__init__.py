"""From text to checked points: YAML with its lines, overrides, params and sweeps."""
