"""Figures of a campaign, drawn from what ``Campaign`` returns. They work for any template."""

from planner.report.plots.canvas import save as save
from planner.report.plots.sweep import sweep_figure as sweep_figure
