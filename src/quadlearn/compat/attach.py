"""Attaching a view to an estimator's class, without importing the views, which import it."""

from importlib import import_module
from typing import Any

from sklearn.utils.validation import check_is_fitted


class View:
    """An attribute that `compat.views` makes on first use, by the function of the same name."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, model: Any, owner: type | None = None) -> Any:
        if model is None:
            return self
        if self.name in vars(model):
            return vars(model)[self.name]
        make = getattr(import_module("quadlearn.compat.views"), self.name)
        if not self.name.endswith("_"):
            return make(model)
        check_is_fitted(model)
        state = vars(model)
        shown, views = state.get("_model") or state["_schema"], state.setdefault("_views", {})
        if views.get(self.name, [None])[0] is not shown:
            views[self.name] = shown, make(model)
        return views[self.name][1]

    def __set__(self, model: Any, part: Any) -> None:
        """The model then predicts with this part."""
        import_module("quadlearn.compat.views").replace_part(model, self.name, part)
