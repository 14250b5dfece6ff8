"""scikit-learn's metadata routing, for a wrapper that hands its arguments on by their names."""

from typing import Any

from sklearn.utils.metadata_routing import get_routing_for_object

_METHODS = ("fit", "predict", "predict_proba", "decision_function", "score")


def inherited_requests(own: Any, estimator: Any) -> Any:
    """`own` requests, with those of `estimator` wherever they are unset."""
    inner = get_routing_for_object(estimator)
    for method in _METHODS:
        requests = getattr(own, method)
        for name, alias in _requests(inner, method).items():
            if alias is not None and requests.requests.get(name) is None:
                requests.add_request(param=name, alias=alias)
    return own


def _requests(routing: Any, method: str) -> dict[str, Any]:
    if hasattr(routing, method):
        return dict(getattr(routing, method).requests)
    return dict.fromkeys(
        routing.consumes(method, ["sample_weight", "groups", "exposure", "offset"]), True
    )
