"""Neural language models on NumPy and C++ kernels. Start with `train` or `from_pretrained`."""

from nextgram.neural.config import Config, Recipe
from nextgram.neural.history import History
from nextgram.neural.model import NeuralModel
from nextgram.neural.pretrained import from_pretrained
from nextgram.neural.training import train

__all__ = ["Config", "History", "NeuralModel", "Recipe", "from_pretrained", "train"]
