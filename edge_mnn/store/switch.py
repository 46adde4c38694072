"""Changing the model in use, in the home and in a running service. Loads no numpy."""

from edge_mnn.records import EdgeMnnError
from edge_mnn.store.client import reload_service
from edge_mnn.store.models import Model, rollback, use_model
from edge_mnn.store.paths import Home


def switch_model(home: Home, name: str) -> Model:
    """Put a model in use. When this returns, a running service reads with it."""
    return _announce(home, use_model(home, name))


def switch_back(home: Home) -> Model:
    """Go back to the model that was in use before."""
    return _announce(home, rollback(home))


def _announce(home: Home, model: Model) -> Model:
    try:
        reload_service(home)
    except EdgeMnnError as error:
        raise EdgeMnnError(f"{model.name} is chosen, but the running service reports: {error}") from error
    return model
