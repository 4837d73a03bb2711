"""Dilatometer files, from an instrument's bytes to readings. See docs/dilatometry.md."""

from lab_data.dilatometry.analysis import Analysis as Analysis
from lab_data.dilatometry.analysis import analyze as analyze
from lab_data.dilatometry.curve import Curve as Curve
from lab_data.dilatometry.curve import Reader as Reader
from lab_data.dilatometry.exports import Match as Match
from lab_data.dilatometry.exports import find_export as find_export
from lab_data.dilatometry.exports import fingerprint as fingerprint
from lab_data.dilatometry.figure import plot as plot
from lab_data.dilatometry.findings import Kind as Kind
from lab_data.dilatometry.readers import is_curve as is_curve
from lab_data.dilatometry.readers import read_curve as read_curve
from lab_data.dilatometry.tangents import METHODS as METHODS
from lab_data.dilatometry.tangents import Method as Method
