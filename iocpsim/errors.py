"""Failures that a user can put right, and that the command line reports with no traceback."""


class InputError(ValueError):
    """A scenario, an option or an output folder cannot be used."""

    def _render_traceback_(self) -> list[str]:
        """What IPython shows in place of a traceback."""
        return str(self).splitlines()


class WorkerLost(RuntimeError):
    """A run was cut short. What it had finished is in the cache."""
