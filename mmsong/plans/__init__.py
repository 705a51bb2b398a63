"""Describes a melody in musical terms. A plan is measured from a song, or written by the user."""

from mmsong.plans.measuring import plan_like, plan_of
from mmsong.plans.plan import Plan

__all__ = ["Plan", "plan_like", "plan_of"]
