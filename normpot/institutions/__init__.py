"""A posted rule, sanctions, immunity and their accounts, for any stock substrate with a zapper."""

from normpot.institutions.config import InstitutionConfig
from normpot.institutions.environment import Violation, build_institution
from normpot.institutions.frame import Frame

__all__ = ["Frame", "InstitutionConfig", "Violation", "build_institution"]
