"""The rule notation, and the rule sets by topic. docs/rules.md explains the notation.

``ops`` has the operations, ``types`` the types and ``expressions`` the guards.
"""

from .expressions import Expr
from .patterns import Constant, Flag, Leaf, Node, Operand, any_value, constants, literal, undef, variable, variables
from .rewrites import Rewrite, freeze_rewrites, keep, refuse, rewrite
from .rule_sets import Rule, freeze_rules
from .types import RuleError, Type

__all__ = [
    "Constant",
    "Expr",
    "Flag",
    "Leaf",
    "Node",
    "Operand",
    "Rewrite",
    "Rule",
    "RuleError",
    "Type",
    "any_value",
    "constants",
    "freeze_rewrites",
    "freeze_rules",
    "keep",
    "literal",
    "refuse",
    "rewrite",
    "undef",
    "variable",
    "variables",
]
