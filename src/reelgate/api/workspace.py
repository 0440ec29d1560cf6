"""The class that users call."""

from reelgate.api.data import DataMethods
from reelgate.api.exchange import ExchangeMethods
from reelgate.api.operations import OperationMethods
from reelgate.api.releases import ReleaseMethods
from reelgate.api.scoring import ScoringMethods
from reelgate.api.training import TrainingMethods


# The reference lists the methods of the last base first.
class Workspace(OperationMethods, ExchangeMethods, ReleaseMethods, ScoringMethods, TrainingMethods, DataMethods):
    """A folder with a team's data, settings and models. Its methods are named after the commands.

    Wherever a method takes a `model`, that is `"production"`, `"latest"` or a version such as `"v3"`. A method that
    takes `wait` raises an error if another command is changing the workspace, unless `wait` is true.
    """
