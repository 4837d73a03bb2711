"""Plans a casting lab's next melts, and learns from the results.

These are the public names: ``Campaign`` for users, and the rest for plugins.
"""

import inspect

from lab_data.dilatometry.curve import Curve as Curve
from lab_data.dilatometry.curve import Reader as Reader
from lab_data.elements import ELEMENTS as ELEMENTS
from lab_data.errors import Refusal as Refusal
from lab_data.layout import Column as Column
from lab_data.layout import Layout as Layout
from lab_data.records import File as File
from lab_data.records import Value as Value
from lab_data.sheets import read_alloys as read_alloys
from lab_data.tables import read_file as read_file
from planner._util.extras import require as require
from planner._util.parallel import parallel_map as parallel_map
from planner._util.progress import track as track
from planner.campaign import Campaign as Campaign
from planner.cli.output import format_option as format_option
from planner.cli.output import note as note
from planner.cli.output import show_table as show_table
from planner.problem.hookspecs import hookimpl as hookimpl
from planner.spec.constraint import Advice as Advice
from planner.spec.constraint import Constraint as Constraint
from planner.spec.constraint import Inequality as Inequality
from planner.spec.constraint import Interval as Interval
from planner.spec.constraint import Setting as Setting
from planner.spec.goal import Goal as Goal
from planner.spec.prior import Domain as Domain
from planner.spec.prior import Prior as Prior
from planner.spec.prior import Scores as Scores
from planner.spec.quantity import ANGULAR as ANGULAR
from planner.spec.quantity import LINEAR as LINEAR
from planner.spec.quantity import LOG as LOG
from planner.spec.quantity import Download as Download
from planner.spec.quantity import Need as Need
from planner.spec.quantity import Quantity as Quantity
from planner.spec.quantity import Results as Results
from planner.spec.quantity import Scale as Scale
from planner.spec.quantity import Source as Source
from planner.spec.quantity import Variable as Variable
from planner.spec.rows import Array as Array
from planner.spec.rows import Formula as Formula
from planner.spec.rows import Rows as Rows
from planner.spec.template import Range as Range
from planner.spec.template import Regressor as Regressor
from planner.spec.template import Template as Template
from planner.spec.virtual_lab import VirtualLab as VirtualLab

# Importing a module of the package also names it here. Those names are not public.
__all__ = [name for name in dir() if name[0] != "_" and not inspect.ismodule(globals()[name])]
