"""Shrinks a kernel, in place, while it still fails in the same way."""

from .program import Expression, expressions_in, statements_in


def reduce(kernel, fails):
    while any([shrink_function(function, fails) for function in functions_of(kernel.function)]):
        pass
    if kernel.variables_in_memory:
        kernel.variables_in_memory = False
        kernel.variables_in_memory = not fails()


def functions_of(function):
    yield function
    roots = [expression for statement in statements_in(function.body) for expression in statement.expressions]
    for callee in dict.fromkeys(each.detail for each in expressions_in(roots) if each.operation == "call"):
        yield from functions_of(callee)


def attempt(items, start, end, replacement, fails):
    old = items[start:end]
    items[start:end] = replacement
    if not (kept := fails()):
        items[start : start + len(replacement)] = old
    return kept


def shrink_function(function, fails):
    changed = shrink_body(function.body, fails)
    for statement in statements_in(function.body):
        changed |= shrink_expressions(statement.expressions, fails)
    return changed


def is_removable(statement):
    """A pointer variable must keep a value."""
    return not (statement.kind == "assign" and statement.detail and statement.detail.type.kind == "p")


def shrink_body(body, fails):
    changed, size = False, max(len(body) // 2, 1)
    while size:
        for start in reversed(range(0, len(body), size)):
            if all(map(is_removable, body[start : start + size])):
                changed |= attempt(body, start, start + size, [], fails)
        size //= 2
    for index in reversed(range(len(body))):
        statement = body[index]
        exits = any(each.kind == "leave" for each in statements_in([statement])) and statement.kind == "loop"
        hoisted = not exits and any(
            attempt(body, index, index + 1, inner, fails) for inner in statement.bodies if inner
        )
        changed |= hoisted or any([shrink_body(inner, fails) for inner in statement.bodies])
    return changed


def shrink_expressions(expressions, fails):
    changed = False
    for index, expression in enumerate(expressions):
        ty = expression.type
        simpler = [each for each in expressions_in(expression.operands) if each.type == ty][:4]
        if expression.operation != "constant" and ty.kind != "p":
            simpler = [Expression("constant", ty, [], [value] * ty.width) for value in (0, 1)] + simpler
        changed |= any(attempt(expressions, index, index + 1, [each], fails) for each in simpler)
        changed |= shrink_expressions(expressions[index].operands, fails)
    return changed
