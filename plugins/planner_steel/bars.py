"""How fast the centre of a long round bar cools in air or oil."""

import numpy as np

from planner import Array
from planner_steel.alloys import bar_time_constant
from planner_steel.structure import ROOM_TEMPERATURE

MEDIA = {"still air": 44.0, "forced air": 100.0, "oil": 1200.0}
"""Each one's heat transfer from 800 to 500 °C, in W/(m² K), with radiation and latent heat in it.

Still air's gives the 0.9 K/s that is measured in a 25 mm bar. The others are judgements, for a fan
at some 10 m/s and for moderately agitated oil.
"""
NEWTON_SPAN = 300 / np.log((800 - ROOM_TEMPERATURE) / (500 - ROOM_TEMPERATURE))
"""K above the room at which an exponential cooling has its mean rate from 800 to 500 °C."""


def centre_rate(diameter_mm: Array | float, heat_transfer: Array | float) -> Array:
    """The mean K/s from 800 to 500 °C."""
    return NEWTON_SPAN / bar_time_constant(diameter_mm, heat_transfer)
