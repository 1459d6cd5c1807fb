"""For a kernel under test: a machine that "measures" what the shipped recording holds.

The result cache and the saved profile work as they do live. A test spoils one run with `spoil`.
"""

from labutils.places import here, recordings, result_cache
from labutils.places.request import Request
from labutils.store.tables import DISTURBED

runs = []
_spoilers = {}
_serve = here.serve


def spoil(experiment, **changes):
    """The next run of this experiment has these functions applied to its columns."""
    _spoilers[experiment] = changes or {
        "verdict": lambda _: DISTURBED,
        "reason": lambda _: f"a rival of {experiment}",
    }


def _measure(request):
    recording = recordings.open_recording()
    if not recording.find(keys := recordings.keys_of(request)):
        return _serve(
            Request(request.task, request.parameters, request.name, True), lambda *_: None
        )
    answer = recording.answer(keys, request.name)
    del answer["recording"], answer["provenance"]["recording"]
    answer["provenance"]["origin"] = "measured"
    for name, change in _spoilers.pop(request.name, {}).items():
        answer["columns"][name] = [change(value) for value in answer["columns"][name]]
    runs.append(request.name)
    return answer


def _serve_recorded(request, progress):
    if request.task != "experiment":
        return _serve(request, progress)
    return result_cache.cached(request, lambda: _measure(request))


def install():
    here.serve = _serve_recorded
