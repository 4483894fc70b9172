"""Which steps and requests of a long trace its page holds."""

from itertools import filterfalse, islice

from iocpsim.experiment.points import spread
from iocpsim.trace.journeys import Journey
from iocpsim.trace.survey import Survey

MOST_STEPS = 3_000
_MOST_REQUESTS = 300


def select(
    survey: Survey, focus: Journey | None, opening: int, most: int
) -> tuple[list[int], list[Journey]]:
    """At most `most` steps, with those round `opening`; and requests that have all theirs kept."""
    journeys, count = survey.by_latency, len(survey.steps)
    slowest, others = journeys[: _MOST_REQUESTS * 2 // 3], journeys[_MOST_REQUESTS * 2 // 3 :]
    wanted = [*filter(None, [focus]), *slowest, *spread(others, _MOST_REQUESTS // 3)]
    if count <= most:
        return list(range(count)), list(dict.fromkeys(wanted))
    kept = {
        *range(most // 10),
        *range(count - most // 20, count),
        *spread(range(count), most // 20),
    }
    kept.update(range(max(0, opening - most // 20), min(count, opening + most // 10)))
    resizes = [n for n, step in enumerate(survey.steps[1:], 1) if step[0].kind in ("goal", "grow")]
    kept.update(spread(resizes, most // 20))
    lead_up = most // 5 // max(1, len(wanted[0].steps)) if wanted else 0
    for step in spread(wanted[0].steps, most // 2) if wanted else ():
        kept.update(range(max(0, step - min(lead_up, 30)), step + 1))
    listed = wanted[:1]
    # Slow and quick ones in turn, so that there are some of each to compare when room runs out.
    for _, journey in sorted(enumerate(wanted[1:]), key=lambda each: each[0] % len(slowest)):
        if len(kept) + len(new := set(journey.steps) - kept) <= most:
            kept |= new
            listed.append(journey)
    kept.update(
        islice(filterfalse(kept.copy().__contains__, range(count)), max(0, most - len(kept)))
    )
    return sorted(kept), list(dict.fromkeys(listed))
