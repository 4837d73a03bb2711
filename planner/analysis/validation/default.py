"""The former home of ``with_reference``."""

from planner.models.learned.table import with_reference as with_reference
