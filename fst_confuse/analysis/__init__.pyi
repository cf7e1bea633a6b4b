from .potential_confusions import analyze as analyze
from .simulation import simulate as simulate
from .validation import validate as validate
