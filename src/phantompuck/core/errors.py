"""The ways in which a run can fail. Every message names the cause and the remedy."""


class BadInput(ValueError):
    """A `ValueError`: the user's input cannot be used. The command line exits with 2."""


class MissingTool(BadInput):
    """A program that the job needs is not installed. The message says what to install."""


class RigFault(RuntimeError):
    """A `RuntimeError`: the rig cannot continue. The command line exits with 1."""


class SafetyFault(RigFault):
    """A `RigFault` that a person must check. Ask a person before you arm the rig again."""
