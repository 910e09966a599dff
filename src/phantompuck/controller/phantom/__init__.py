"""Phantom induction: learning to aim from misses (Brodie and DeJong, AAAI-98).

An explanation turns each miss into a phantom: the decision that would have hit. A Gaussian process
turns phantoms into a strategy. `PhantomLearner` and the robot both learn through two functions:
`parameters.fit_parameters` for the theory, and `search.search` for what the theory gets wrong. They
differ in the process's prior: the robot's is a `basis`, and `PhantomLearner`'s is only `smooth`.
"""

from phantompuck.controller.phantom.induction import Generaliser, Phantom, Strategy
from phantompuck.controller.phantom.relations import Relation, direction, falls, rises

__all__ = ["Generaliser", "Phantom", "Relation", "Strategy", "direction", "falls", "rises"]
