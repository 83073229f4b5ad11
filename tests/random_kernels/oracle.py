"""Runs a kernel's meaning on the CPU, for all its work-items at once."""

import copy
from collections import defaultdict
from functools import cache

import numpy as np

from .effects import OPERATIONS
from .program import COUNTERS, GLOBAL, I32, INPUT_BYTES, LDS, OBJECTS, PRIVATE, REGION, coin

LOOP_MASK = 7
TANGLE_FUEL = 5


def random_bytes(seed):
    return _input(seed % 509)


@cache
def _input(seed):
    """Dwords of all kinds: any bits, small numbers, ordinary floats and the edges of each type."""
    random, count = np.random.RandomState(seed), INPUT_BYTES // 4
    edges = [0, 1, 0xFFFFFFFF, 0x80000000, 0x7FFFFFFF, 0x7F800000, 0x8000, 0xFFFF, 0x3C003C00, 0x3FF00000, 0x7C00, 0xFF]
    kinds = [
        random.randint(0, 2**32, count, np.uint32),
        random.randint(0, 40, count, np.uint32),
        (random.standard_normal(count) * 20).astype(np.float32).view(np.uint32),
        (random.standard_normal(2 * count) * 4).astype(np.float16).view(np.uint32),
        random.choice(np.array(edges, np.uint32), count),
    ]
    return np.choose(random.randint(0, len(kinds), count), kinds).view(np.uint8)


class Machine:
    def __init__(self, kernel, wave_size):
        self.kernel, items = kernel, kernel.block * kernel.grid
        self.item = np.arange(items)
        self.lane = self.item % kernel.block % wave_size
        self.wave = self.item - self.lane
        self.active = np.ones(items, bool)
        #: For each expression, the promises that it broke and the guards that it needed.
        self.notes = defaultdict(set)
        self.variables, self.waiting = {}, {}

        sizes = [
            INPUT_BYTES,
            REGION * items,
            kernel.result_bytes * items,
            4 * len(COUNTERS),
            *[REGION * items] * (2 + len(OBJECTS)),
        ]
        self.starts = np.cumsum([0, *sizes])
        self.memory = np.zeros(self.starts[-1], np.uint8)
        self.memory[:INPUT_BYTES] = random_bytes(kernel.seed)
        self.memory[self.starts[1] : self.starts[2]] = np.resize(random_bytes(kernel.seed + 1), sizes[1])
        self.memory[self.starts[3] : self.starts[4]] = 0x55
        starts = zip((GLOBAL, LDS, PRIVATE, *OBJECTS), [self.starts[1], *self.starts[4:-1]], strict=True)
        self.regions = {space: (start + REGION * self.item).astype(object)[:, None] for space, start in starts}
        self.results, self.counters = (self.starts[2] + kernel.result_bytes * self.item)[:, None], self.starts[3]

    def buffers(self):
        """The input, the regions of global memory, the results and the counters."""
        return [self.memory[self.starts[index] : self.starts[index + 1]].copy() for index in range(4)]

    def scalar_arguments(self):
        data = random_bytes(self.kernel.seed + 2).tobytes()
        return [data[64 * index :][: each.type.size] for index, each in enumerate(self.kernel.function.parameters)]

    def run(self):
        function = self.kernel.function
        elements = [
            np.frombuffer(data, f"u{each.type.bits // 8}").tolist()
            for data, each in zip(self.scalar_arguments(), function.parameters, strict=True)
        ]
        with np.errstate(all="ignore"):
            self.call(
                function,
                [self.splat(each.type, value) for each, value in zip(function.parameters, elements, strict=True)],
            )

    def note(self, expression, what, where):
        if self.notes is not None and what not in self.notes[expression] and np.count_nonzero(where[self.active]):
            self.notes[expression].add(what)

    def promise(self, expression, flag, broken):
        """Notes a flag that must not be written. Most are not wanted anyway, and so `broken` is a function."""
        if self.notes is not None and flag not in self.notes[expression] and coin(self.kernel, expression, flag):
            self.note(expression, flag, broken())

    def unobserved(self):
        machine = copy.copy(self)
        machine.notes = None
        return machine

    def splat(self, ty, elements):
        value = np.empty((len(self.item), ty.width), object)
        value[:] = elements[0] if len(elements) == 1 else np.array(elements, object)
        return value

    def call(self, function, arguments):
        outer = self.variables, self.active
        self.variables = {variable: self.splat(variable.type, [0]) for variable in function.variables}
        self.variables.update(zip(function.parameters, arguments, strict=True))
        self.body(function.body, self.active)
        result = self.variables[function.variables[0]]
        self.variables, self.active = outer
        return result

    def evaluate(self, expression, active):
        self.active = active
        values = [self.evaluate(operand, active) for operand in expression.operands]
        return OPERATIONS[expression.operation].run(self, expression, *values)

    def holds(self, condition, active):
        return active & (self.evaluate(condition, active)[:, 0] != 0)

    def assign(self, variable, value, active):
        self.variables[variable] = np.where(active[:, None], value, self.variables.get(variable, 0))

    def body(self, statements, active):
        """Gives the work-items that reach the end."""
        for statement in statements:
            if np.count_nonzero(active):
                active = getattr(self, f"run_{statement.kind}")(statement, active)
        return active

    def run_assign(self, statement, active):
        value = self.evaluate(statement.expressions[0], active)
        if statement.detail:
            self.assign(statement.detail, value, active)
        return active

    def run_if(self, statement, active):
        taken = self.holds(statement.expressions[0], active)
        return self.body(statement.bodies[0], taken) | self.body(statement.bodies[1], active & ~taken)

    def run_switch(self, statement, active):
        selector = self.evaluate(statement.expressions[0], active)[:, 0] & LOOP_MASK
        falling = done = np.zeros_like(active)
        for body, (value, falls) in zip(statement.bodies, statement.detail, strict=False):
            falling = self.body(body, falling | active & (selector == value))
            done, falling = (done, falling) if falls else (done | falling, np.zeros_like(active))
            active = active & (selector != value)
        return done | self.body(statement.bodies[-1], falling | active)

    def run_loop(self, statement, active):
        (counter, tests_first), done = statement.detail, np.zeros_like(active)
        count = self.evaluate(statement.expressions[0], active)[:, 0] & LOOP_MASK
        for trip in range(LOOP_MASK + 1):
            self.assign(counter, self.splat(I32, [trip]), active)
            if trip or tests_first:
                done, active = done | active & (count <= trip), active & (count > trip)
            if not active.any():
                break
            active = self.body(statement.bodies[0], active) | self.waiting.pop(("continue", counter), False)
        return done | self.waiting.pop(("break", counter), False)

    def run_leave(self, statement, active):
        taken = self.holds(statement.expressions[0], active)
        self.waiting[statement.detail] = self.waiting.get(statement.detail, False) | taken
        return active & ~taken

    def run_tangle(self, statement, active):
        (fuel, targets), count = statement.detail, len(statement.bodies)
        self.assign(fuel, self.splat(I32, [TANGLE_FUEL]), active)
        at = np.where(active, 0, count + 1)
        while (index := at.min()) < count:
            here = at == index
            at[here] = count + 1
            if (here := self.body(statement.bodies[index], here)).any():
                jumps = self.holds(statement.expressions[index], here) & (self.variables[fuel][:, 0] != 0)
                self.assign(fuel, self.variables[fuel] - 1, jumps)
                at[here], at[jumps] = index + 1, targets[index]
        return at == count
