"""``compile`` and ``optimize``: from the user's input and settings through a pipeline."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from . import _core
from .errors import CompileError
from .inputs import Inputs, parse
from .passes.base import OptionValue, Pass
from .passes.sequence import Pipeline
from .pipeline import DEFAULT, MIDDLE_END
from .plans import Plan, make_plan
from .results import CompiledCode
from .tables import intrinsics
from .targets.processors import TargetError

_OPTIMIZER = Pipeline(MIDDLE_END)


def _usual_plan(module: _core.Module, cpu: str | None, features: str, opt_level: int) -> Plan:
    return prepare(module, cpu, features, opt_level, (), None, DEFAULT, False, False)


_compile_usual = _core.KnownPlans(intrinsics, _usual_plan).compile
_new = object.__new__


def compile(
    ir: Inputs | _core.Module,
    cpu: str | None = None,
    *,
    features: str = "",
    opt_level: int = 3,
    disable: Iterable[str] = (),
    options: Mapping[str, OptionValue] | None = None,
    pipeline: Pipeline | Iterable[Pass | str] = DEFAULT,
    verify: bool = False,
    debug_lines: bool = False,
) -> CompiledCode:
    """Compiles LLVM IR to a code object, or raises ``CompileError``. Nothing is cached, and the GIL is released.

    ``ir`` is text, bitcode, a ``Path``, a list of those to link, or a ``Module``, which is left as it is. ``cpu``
    defaults to the IR's own. ``verify`` runs every checker, and ``debug_lines`` emits line tables.
    """
    # Python's own work counts in a small compile, so the usual one is a single call.
    is_usual = pipeline is DEFAULT and options is None and disable == () and not verify and not debug_lines
    if is_usual and (parts := _compile_usual(ir, cpu, features, opt_level)):
        code = _new(CompiledCode)
        code._module, code.target, code.binary = parts
        return code
    module = _module_of(ir)
    plan = prepare(module, cpu, features, opt_level, disable, options, pipeline, verify, debug_lines)
    plan.run(module)
    return finish(module, plan, verify)


def optimize(
    ir: Inputs | _core.Module,
    cpu: str | None = None,
    *,
    features: str = "",
    opt_level: int = 3,
    disable: Iterable[str] = (),
    options: Mapping[str, OptionValue] | None = None,
    pipeline: Pipeline | Iterable[Pass | str] = _OPTIMIZER,
    verify: bool = False,
) -> _core.Module:
    """Runs some passes, by default the middle end, and gives a new module, whose ``str`` is its text."""
    module = _module_of(ir)
    prepare(module, cpu, features, opt_level, disable, options, pipeline, verify, False).run(module)
    return module


def _module_of(ir: Inputs | _core.Module) -> _core.Module:
    return ir.copy() if isinstance(ir, _core.Module) else parse(ir)


def prepare(
    module: _core.Module,
    cpu: str | None,
    features: str,
    opt_level: int,
    disable: Iterable[str],
    options: Mapping[str, OptionValue] | None,
    pipeline: Pipeline | Iterable[Pass | str],
    verify: bool,
    debug_lines: bool,
) -> Plan:
    try:
        if pipeline is DEFAULT:
            chosen = None  # Quicker to hash.
        elif isinstance(pipeline, Pipeline):
            chosen = pipeline
        else:
            chosen = Pipeline(DEFAULT[each] if isinstance(each, str) else each for each in pipeline)
        disabled = (disable,) if isinstance(disable, str) else tuple(disable)
        given = tuple(options.items()) if options else ()
    except (TypeError, AttributeError):
        raise CompileError("pipeline and disable are lists, and options is a dict") from None
    for name in disabled:
        if not isinstance(name, str):
            raise CompileError(f"disable holds the names of passes, not {name!r}")
    for name, value in given:
        if not isinstance(value, (bool, int, str)):
            raise CompileError(f"the option '{name}' cannot be {value!r}")
    if opt_level not in (0, 1, 2, 3):
        raise CompileError(f"the optimisation level is 0, 1, 2 or 3, not {opt_level!r}")
    if not (cpu is None or isinstance(cpu, str)) or not isinstance(features, str):
        raise CompileError("cpu and features are strings, such as 'gfx942' and '+xnack'")
    triple, attributes = module.triple, tuple(module.target_attributes())
    try:
        return make_plan(cpu, features, triple, attributes, chosen, opt_level, disabled, given, verify, debug_lines)
    except TargetError as error:
        raise CompileError(str(error), module.name) from None


def finish(module: _core.Module, plan: Plan, verify: bool) -> CompiledCode:
    code = CompiledCode(module, plan.target_id)
    if verify:
        from .checker import check

        if findings := check(code.binary):
            advice = "Unless inline assembly or an access out of bounds is the cause, please report this fault"
            raise CompileError(f"internal error: the code fails its check: {findings[0]}. {advice}", module.name)
    return code
