"""The input search: finds calls that tell survivors from the original, and makes tests of them.

`rounds` and `suggest` drive it through the verifier. `explore` (on the original) and `compare`
(on a mutant) are what the verifier's workers run.
"""

from pytest_reqmut.propose.search.hooks import INPUTS_INSTRUCTIONS
from pytest_reqmut.propose.search.suggest import Found, try_inputs, write_suggestions

__all__ = ["INPUTS_INSTRUCTIONS", "Found", "try_inputs", "write_suggestions"]
