"""KenLM's Python interface on nextgram's engine: `from nextgram import kenlm`."""

import sys

from nextgram._core import KenlmFullScore as FullScoreReturn
from nextgram._core import KenlmState as State
from nextgram.errors import InputError
from nextgram.kenlm.config import ARPALoadComplain, Config, LoadMethod
from nextgram.kenlm.model import LanguageModel, Model

__all__ = [
    "ARPALoadComplain",
    "Config",
    "FullScoreReturn",
    "LanguageModel",
    "LoadMethod",
    "Model",
    "State",
    "install",
]


def install() -> None:
    """Make `import kenlm` give this module, in this process and those that it forks.

    Call it before importing a library that uses KenLM.
    """
    ours = sys.modules[__name__]
    if sys.modules.get("kenlm") not in (None, ours):
        raise InputError(
            "KenLM's own module is already imported, and whatever imported it would keep using "
            "it; call nextgram.kenlm.install() before those imports"
        )
    sys.modules["kenlm"] = ours
