"""Makes a kernel from a seed. Each kernel draws its own few types and features, so that they meet often."""

import random
from bisect import bisect
from itertools import accumulate

import numpy as np

from .arithmetic import FLOAT_TESTS, INTEGER_TESTS, rounded
from .program import (
    BF16,
    CONSTANT,
    COUNTERS,
    F16,
    F32,
    F64,
    FLAT,
    GLOBAL,
    I1,
    I8,
    I16,
    I32,
    I64,
    INPUT_BYTES,
    LDS,
    OBJECTS,
    PRIVATE,
    REGION,
    Expression,
    Function,
    Kernel,
    Statement,
    Type,
    Variable,
    expressions_in,
    pointer,
)

FEATURES = {
    "loop": 0.6, "switch": 0.3, "leave": 0.4, "tangle": 0.25, "vector": 0.5, "odd": 0.15, "memory": 0.6, "atomic": 0.25,
    "wave": 0.3, "barrier": 0.2, "call": 0.2, "pressure": 0.08, "division": 0.3, "rare": 0.5, "unoptimised": 0.15,
    "buffer": 0.2, "vgpr_objects": 0.3, "array": 0.25, "copy": 0.2, "packed_pairs": 0.1, "revisit": 0.3, "repeat": 0.4,
}  # fmt: skip
#: LLVM 22 has no objects in VGPRs.
NOT_FOR_LLVM = ["vgpr_objects"]
COMMON_INTEGER = "add add sub mul and and or xor shl lshr ashr umin umax smin smax"
RARE_INTEGER = "uadd.sat usub.sat sadd.sat ssub.sat fshl fshr abs ctpop ctlz cttz bitreverse"
COMMON_FLOAT = "fadd fadd fsub fmul fmul fma fneg fabs minnum maxnum"
RARE_FLOAT = "floor ceil trunc rint roundeven round minimum maximum minimumnum maximumnum copysign ldexp"
UNARY = "abs ctpop ctlz cttz bitreverse bswap fneg fabs floor ceil trunc rint roundeven round sqrt"
ATOMICS = ["xchg", "add", "sub", "and", "nand", "or", "xor", "max", "min", "umax", "umin", "uinc_wrap", "udec_wrap"]
BUFFER_TYPES = [I8, I16, I32, F16, F32, *(ty._replace(count=count) for ty in (I32, F32) for count in (2, 4))]
OUT_OF_RANGE = 0x8000_0000
NEED_EVERYONE, NEED_CONVERGENCE = {"exchange", "other_lane"}, {"ballot", "first_lane", "dpp", "wave_reduce"}
ORDERS = ["monotonic", 'syncscope("agent") monotonic', 'syncscope("workgroup") acq_rel', "seq_cst"]
FLOAT_CONSTANTS = "0 -0 0.5 1 -1 2 4 -4 3 0.1 255 1e-6 1e30 1e-40 inf -inf nan"


def generate(seed, without=()):
    return Generator(seed, without).kernel()


class Generator:
    def __init__(self, seed, without):
        self.seed, self.random = seed, random.Random(seed)
        self.features = {name for name, chance in FEATURES.items() if self.chance(chance)}.difference(without)
        self.elements = [
            I32,
            *self.random.sample([I1, I8, I16, I32, I64, I64, F16, F32, F32, F64, BF16], self.random.randint(1, 4)),
        ]
        if "odd" in self.features:
            self.elements.append(Type("i", self.pick([3, 7, 12, 24, 31, 33, 48, 65, 96, 128, 128])))
        self.counts = self.random.sample([1, 2, 2, 2, 3, 4, 4, 5, 8, 16], 2)
        if self.has("packed_pairs"):
            self.features.add("vector")
            self.elements, self.counts = [I32, I64, F64], [2, self.pick([2, 4])]
        self.array_element = next((ty for ty in (self.stored_type() for _ in range(4)) if is_element(ty)), I32)
        self.block, self.grid = self.pick([(64, 1), (64, 1), (40, 2), (96, 1), (70, 1), (33, 2), (128, 1)])
        self.names, self.callees, self.in_kernel = 0, [], False

    def chance(self, probability):
        return self.random.random() < probability

    def pick(self, items):
        items = items.split() if isinstance(items, str) else items
        return items[int(self.random.random() * len(items))]

    def weighted(self, options):
        """Each is a weight, which may be a truth value, and a choice."""
        weights, choices = zip(*options, strict=True)
        ends = list(accumulate(weights))
        return choices[bisect(ends, self.random.random() * ends[-1])]

    def has(self, feature):
        return feature in self.features

    def kernel_has(self, feature):
        return self.in_kernel and self.has(feature)

    def type(self):
        element = self.pick(self.elements)
        return (
            element._replace(count=self.pick(self.counts))
            if self.has("vector") and self.chance(0.4) and element.bits <= 64
            else element
        )

    def stored_type(self):
        return next((ty for ty in (self.type() for _ in range(4)) if is_storable(ty)), I32)

    def variable(self, ty, uniform=False):
        self.names += 1
        return Variable(f"v{self.names}", ty, uniform)

    def kernel(self):
        for index in range(self.random.randint(1, 3) * self.has("call")):
            parameters = [self.variable(self.type()) for _ in range(self.pick([1, 2, 3, 12]))]
            parameters += [self.variable(pointer(self.pick([FLAT, GLOBAL, LDS, PRIVATE])))] * self.has("memory")
            attributes = self.pick(["noinline", "noinline", "", "alwaysinline"])
            self.callees.append(self.function(f"callee{index}", parameters, self.random.randint(1, 4), 4, attributes))
        self.in_kernel = True
        plain = [
            ty for ty in (self.stored_type() for _ in range(3)) if ty.bits in (8, 16, 32, 64) and ty.count in (0, 2, 4)
        ]
        parameters = [self.variable(ty, True) for ty in [I32, *plain]]
        count = self.pick([30, 60, 120]) if self.has("pressure") else self.random.randint(2, 9)
        attributes = f'"amdgpu-flat-work-group-size"="1,{self.pick([self.block, 256, 1024])}"'
        function = self.function("kernel", parameters, count, self.pick([3, 8, 16, 30]), attributes)
        offset = 0
        for variable in self.assignable:
            value, ty = Expression("variable", variable.type, [], variable), variable.type
            if ty.bits not in (8, 16, 32, 64, 128):
                value = Expression(
                    "convert", ty.of(Type("i", max(8, 1 << (ty.bits - 1).bit_length()))), [value], self.chance(0.5)
                )
            function.body.append(Statement("assign", [Expression("output", value.type, [value], offset)]))
            offset += -value.type.size // 16 * -16
        return Kernel(
            function,
            self.seed,
            self.block,
            self.grid,
            offset,
            self.has("unoptimised"),
            self.has("vgpr_objects"),
            self.has("wave"),
            self.array_element,
        )

    def function(self, name, parameters, count, size, attributes):
        self.readable = [each for each in parameters if each.type.kind != "p"]
        self.pointers = [each for each in parameters if each.type.kind == "p"]
        self.assignable, self.hidden, self.loops, self.budget = [], [], [], size
        # All lanes of the workgroup are here, or those of a wave that must be together.
        self.everyone = self.converged = self.in_kernel
        self.may_return = self.has("leave") and not (self.has("wave") or self.has("barrier"))
        body, self.recent, self.earlier = [], [], []
        for _ in range(count):
            variable = self.variable(self.type(), self.chance(0.3))
            body.append(Statement("assign", [self.expression(variable.type, 1, variable.uniform)], [], variable))
            self.assignable.append(variable)
            self.readable.append(variable)
        if self.in_kernel and self.has("memory") and self.chance(0.4):
            variable = self.variable(pointer(self.pick([FLAT, FLAT, GLOBAL, LDS, PRIVATE])))
            function = [Statement("assign", [self.base(variable.type.bits)], [], variable)]
            self.pointers, self.hidden, body = [variable], [*self.hidden, variable], function + body
        self.places = [self.place() for _ in range(3 * self.kernel_has("revisit"))]
        while self.budget > 0:
            body += self.statements(0)
        return Function(name, parameters, self.assignable + self.hidden, body, attributes)

    def statements(self, depth):
        body = [self.statement(depth) for _ in range(self.random.randint(1, 3))]
        if self.places:
            body = self.revisit() + body + self.revisit()
        return body + self.neighbours() if self.has_memory() and self.chance(0.2) else body

    def has_memory(self):
        return self.has("memory") and bool(self.in_kernel or self.pointers)

    def neighbours(self):
        """Loads and stores that are next to each other, or overlap."""
        self.recent, body = [], []
        base, index, variable = self.base(), self.leaf(I32, self.chance(0.3)), self.pick(self.assignable)
        ty = variable.type if is_storable(variable.type) and variable.type.size in (1, 2, 4, 8) else I32
        stores, first = self.chance(0.5), self.pick([0, 0, 1, 2])
        for place in self.random.sample(range(4), 4) if self.chance(0.3) else range(self.random.randint(2, 4)):
            stores ^= self.chance(0.15)
            operands, detail = [clone(base), clone(index)], (ty.size, (first + place) * ty.size, "")
            if stores:
                body.append(Statement("assign", [Expression("store", ty, [*operands, self.leaf(ty, False)], detail)]))
            else:
                variable = self.pick([each for each in self.assignable if each.type == ty] or [None])
                body.append(Statement("assign", [Expression("load", ty, operands, detail)], [], variable))
        return body

    def place(self):
        """A variable, and an address that often overlaps those of the other places."""
        variable = self.pick([each for each in self.assignable if is_storable(each.type)] or [None])
        ty, spaces = variable.type if variable else I32, [GLOBAL, LDS, PRIVATE, GLOBAL]
        base = Expression("region", pointer(spaces[self.seed % 4] if self.chance(0.8) else self.pick(spaces)))
        base = Expression("to_flat", pointer(FLAT), [base]) if self.chance(0.15) else base
        scale = min(ty.size & -ty.size, 16)
        index = Expression("and", I32, [self.leaf(I32, self.chance(0.3)), number(self.pick([0, 1, 1]))])
        return variable, Expression("load", ty, [base, index], (scale, self.pick([0, 0, scale]), ""))

    def revisit(self):
        """Loads and stores that come back to a few addresses."""
        body = []
        for variable, load in self.random.choices(self.places, k=self.random.randint(1, 3)):
            access = clone(load)
            if self.chance(0.45):
                access.operation, variable = "store", None
                access.operands.append(self.leaf(access.type, False))
            elif variable and self.chance(0.7):
                name = "fadd" if variable.type.is_float else "add"
                access = Expression(name, access.type, [access, Expression("variable", access.type, [], variable)])
            body.append(Statement("assign", [access], [], variable))
        return body

    def statement(self, depth):
        self.budget, self.recent = self.budget - 1, []
        nests, memory = depth < 4 and self.budget > 0, self.has_memory()
        may_loop = nests and len(self.loops) < 2
        exits = [(kind, loop) for loop in self.loops if loop for kind in ("break", "continue")] + [
            ("return",)
        ] * self.may_return
        make = self.weighted(
            [
                (5, self.assignment),
                (2 * nests, lambda: Statement("if", [self.condition()], self.nested(depth, [1, self.chance(0.5)]))),
                (nests and self.has("switch"), lambda: self.switch(depth)),
                (1.5 * (may_loop and self.has("loop")), lambda: self.loop(depth)),
                (may_loop and self.has("tangle"), lambda: self.tangle(depth)),
                (
                    bool(exits) * (1.5 if self.loops else 0.2),
                    lambda: Statement("leave", [self.condition()], [], self.pick(exits)),
                ),
                (2 * memory, lambda: Statement("assign", [self.store()])),
                (0.5 * memory, lambda: Statement("assign", [self.move()])),
                (3 * self.kernel_has("array"), lambda: Statement("assign", [self.element("store")])),
                (3 * self.kernel_has("copy"), lambda: Statement("assign", [self.copy()])),
                (self.kernel_has("buffer"), lambda: Statement("assign", [self.buffer_store()])),
                (
                    0.5 * bool(self.pointers and self.in_kernel),
                    lambda: Statement("assign", [self.base(self.pointers[0].type.bits)], [], self.pointers[0]),
                ),
                (
                    self.kernel_has("atomic"),
                    lambda: Statement(
                        "assign",
                        [Expression("count", I32, [self.expression(I32, 1)], self.random.randrange(len(COUNTERS)))],
                    ),
                ),
            ]
        )
        return make()

    def assignment(self):
        variable = self.pick(self.assignable)
        return Statement(
            "assign", [self.expression(variable.type, self.random.randint(1, 3), variable.uniform)], [], variable
        )

    def condition(self):
        self.recent = []
        return self.expression(I1, self.random.randint(1, 2), self.chance(0.35), leaf=False)

    def nested(self, depth, filled, converged=True):
        outer = self.everyone, self.converged
        self.everyone, self.converged = False, self.converged and converged
        bodies = [self.statements(depth + 1) if is_filled else [] for is_filled in filled]
        self.everyone, self.converged = outer
        return bodies

    def switch(self, depth):
        cases = [(value, self.chance(0.3)) for value in self.random.sample(range(8), self.random.randint(1, 4))]
        bodies = self.nested(depth, [self.chance(0.8) for _ in range(len(cases) + 1)], converged=False)
        return Statement("switch", [self.expression(I32, 1, self.chance(0.35))], bodies, cases)

    def loop(self, depth):
        counter, count = self.variable(I32, True), self.expression(I32, 1, self.chance(0.5))
        # Lanes that jump out of a nest need not meet again before the loop's end.
        has_exits = self.has("leave") and (not self.converged or not self.has("wave") or self.chance(0.5))
        self.hidden.append(counter)
        self.readable.append(counter)
        self.loops.append(has_exits and counter)
        bodies = self.nested(depth, [True], converged=not has_exits)
        self.loops.pop()
        return Statement("loop", [count], bodies, (counter, self.chance(0.5)))

    def tangle(self, depth):
        fuel, count = self.variable(I32), self.random.randint(2, 6)
        self.hidden.append(fuel)
        self.loops += [None, None]
        bodies = self.nested(depth + 2, [self.chance(0.8) for _ in range(count)], converged=False)
        outer, self.everyone, self.converged = (self.everyone, self.converged), False, False
        conditions = [self.condition() for _ in range(count)]
        self.everyone, self.converged = outer
        del self.loops[-2:]
        return Statement("tangle", conditions, bodies, (fuel, [self.random.randint(0, count) for _ in range(count)]))

    def base(self, space=None):
        """A pointer to one of the work-item's regions."""
        named = [each for each in self.pointers if space in (None, each.type.bits)]
        if named and (not self.in_kernel or self.chance(0.3)):
            return Expression("variable", named[0].type, [], named[0])
        space = self.pick([FLAT, GLOBAL, GLOBAL, LDS, PRIVATE, PRIVATE]) if space is None else space
        if space != FLAT:
            return Expression("region", pointer(space))
        if self.chance(0.4):
            return Expression("select", pointer(FLAT), [self.condition(), self.base(FLAT), self.base(FLAT)])
        return Expression("to_flat", pointer(FLAT), [self.base(self.pick([GLOBAL, LDS, PRIVATE]))])

    def placement(self, size, natural, room=REGION):
        align = min(self.pick([1, 2, 4, 16] + [natural] * 6), 16)
        return align, self.random.randrange(0, (room - size) // self.pick([1, 2, 8]) + 1, align)

    def index(self, uniform=False):
        if (counters := [each for each in self.hidden if each in self.readable]) and self.loops and self.chance(0.4):
            return Expression("variable", I32, [], counters[-1])
        return number(0) if self.chance(0.4) else self.expression(I32, 1, uniform or self.chance(0.3))

    def access(self, ty):
        return (*self.placement(ty.size, 1 << (ty.size - 1).bit_length()), "volatile " * self.chance(0.05))

    def store(self):
        ty = self.stored_type()
        return Expression("store", ty, [self.base(), self.index(), self.expression(ty, 2)], self.access(ty))

    def move(self):
        size = self.pick([1, 4, 7, 8, 12, 16, 24, 32])
        align, offset = self.placement(size, 4)
        source = self.expression(I8, 0) if self.chance(0.3) else self.base()
        return Expression(
            "move",
            I32,
            [self.base(), self.index(), source],
            (align, offset, size, self.random.randrange(0, REGION - size + 1, align)),
        )

    def element(self, operation):
        """An access to the private array, which now and then falls inside an element."""
        ty = self.array_element
        detail = self.access(ty) if self.chance(0.05) else (ty.size, self.pick([0, 0, 1]) * ty.size, "")
        operands = [Expression("region", pointer(PRIVATE), [], "array"), self.index()]
        return Expression(operation, ty, operands + ([self.expression(ty, 1)] if operation == "store" else []), detail)

    def struct_place(self, space, depth=2):
        """One of the regions that are copied whole, or a select of them."""
        ty = pointer(space)
        if depth and self.chance(0.25 * depth):
            arms = [self.struct_place(space, depth - 1) for _ in range(2)]
            return Expression("select", ty, [self.condition(), *arms])
        if space == FLAT:
            return Expression("to_flat", ty, [self.struct_place(self.pick([GLOBAL, PRIVATE]), 0)])
        region = Expression("region", ty, [], self.pick(OBJECTS[:2]) if space == PRIVATE else None)
        return Expression("or_null", ty, [self.condition(), region]) if space == GLOBAL and depth else region

    def copy(self):
        to, source = (self.struct_place(self.pick([FLAT, GLOBAL, PRIVATE, PRIVATE])) for _ in range(2))
        detail = self.pick([1, 2, 4, 16]), self.pick([0, 0, 0, 16]), self.pick([3, 4, 8, 12, 16, 32, 48])
        return Expression("move", I32, [to, number(0), source], (*detail, self.pick([0, 0, 0, 16])))

    def constant(self, ty):
        def element():
            if ty.is_float:
                value = float(self.pick(FLOAT_CONSTANTS)) if self.chance(0.7) else self.random.gauss(0, 30)
                with np.errstate(all="ignore"):
                    return rounded(np.array([value]), ty)[0]
            bit = 1 << self.random.randrange(ty.bits)
            small = self.random.randrange(min(ty.bits, 32))
            edges = [0, 1, -1, small, small, small, bit, bit - 1, -bit, ty.mask >> 1, -small, 255]
            return self.pick([*edges, self.random.getrandbits(ty.bits)]) & ty.mask

        return Expression(
            "constant", ty, [], [element()] * ty.width if self.chance(0.6) else [element() for _ in range(ty.width)]
        )

    def leaf(self, ty, uniform):
        named = [each for each in self.readable if each.type == ty and (each.uniform or not uniform)]
        make = self.weighted(
            [
                (8 * bool(named), lambda: Expression("variable", ty, [], self.pick(named))),
                (2, lambda: self.constant(ty)),
                (ty == I32, lambda: Expression("group" if uniform or self.chance(0.2) else "item", I32)),
                (0.3 * (ty == I32 and not uniform and self.has("wave")), lambda: Expression("lane", I32)),
                ((1 if named else 6) * (self.in_kernel and is_storable(ty)), lambda: self.input(ty, uniform)),
                (
                    4 * (not named and not is_storable(ty)),
                    lambda: self.conversion(ty, ty.of(I32), self.leaf(ty.of(I32), uniform)),
                ),
            ]
        )
        return make()

    def input(self, ty, uniform):
        index = self.leaf(I32, uniform) if uniform or self.chance(0.3) else Expression("item", I32)
        place = self.placement(ty.size, 1 << (ty.size - 1).bit_length(), self.pick([REGION, INPUT_BYTES // 2]))
        return Expression("input", ty, [index], (*place, self.pick([GLOBAL] * 6 + [FLAT, CONSTANT])))

    def conversion(self, ty, source, value):
        """Those to and from bfloat go through float."""
        if BF16 in (ty.element, source.element) and F32 not in (ty.element, source.element) and ty != source:
            source, value = ty.of(F32), self.conversion(ty.of(F32), source, value)
        return value if ty == source else Expression("convert", ty, [value], self.chance(0.5))

    def expression(self, ty, depth, uniform=False, leaf=True):
        """Often one that the statement already holds, as in the idioms that compilers look for."""
        again = [each for each, is_uniform in self.recent if each.type == ty and is_uniform >= uniform]
        if again and leaf and self.chance(0.2):
            return clone(self.pick(again))
        if depth and self.has("repeat") and self.chance(0.25):
            again = [each for each, is_uniform in self.earlier[-40:] if each.type == ty and is_uniform >= uniform]
            if again and self.may_stand_here(chosen := self.pick(again)):
                return clone(chosen)
        result = self.new_expression(ty, depth, uniform, leaf)
        self.earlier += [(result, uniform)] * (0 < depth < 3)
        self.recent += [(result, uniform)] * (depth < 2)
        return result

    def may_stand_here(self, expression):
        parts = [each.operation for each in expressions_in([expression])]
        return (
            len(parts) < 20
            and (self.everyone or NEED_EVERYONE.isdisjoint(parts))
            and (self.converged or NEED_CONVERGENCE.isdisjoint(parts))
        )

    def new_expression(self, ty, depth, uniform, leaf):
        if depth <= 0 or (leaf and self.chance(0.15)):
            return self.leaf(ty, uniform)

        def node(operation, *types, detail=None):
            return Expression(operation, ty, [self.expression(each, depth - 1, uniform) for each in types], detail)

        def extra(operation, detail, *operands):
            return Expression(operation, ty, list(operands), detail)

        other, rare, vectors = ty.of(self.pick(self.elements)), self.has("rare"), self.has("vector") and ty.bits <= 64
        other = other if other.bits <= 64 or not ty.count else ty.of(I32)
        is_test, vector = ty.element == I1, ty._replace(count=self.pick(self.counts))
        memory = self.has_memory() and not uniform and is_storable(ty)
        callees = [each for each in self.callees if each.variables[0].type == ty and not uniform]
        callees = [each for each in callees if self.in_kernel or not self.has("memory")]
        wave = self.has("wave") and self.converged
        make = self.weighted(
            [
                (2 if is_test else 10, lambda: self.arithmetic(ty, node)),
                (
                    12 * is_test,
                    lambda: node(
                        "compare", other, other, detail=self.pick(FLOAT_TESTS if other.is_float else INTEGER_TESTS)
                    ),
                ),
                (
                    is_test and rare and other.is_float,
                    lambda: node("class", other, detail=self.random.randrange(1, 255) << 2 | self.pick([0, 3])),
                ),
                (
                    is_test and rare and other.kind == "i" and other.bits > 1,
                    lambda: node("overflow", other, other, detail=self.pick("uadd sadd usub ssub umul smul")),
                ),
                (1.5, lambda: node("select", self.pick([I1, ty.of(I1)]), ty, ty)),
                (1 if is_test else 3, lambda: self.conversion(ty, other, self.expression(other, depth - 1, uniform))),
                (ty.bits * ty.width % 8 == 0, lambda: node("bitcast", self.same_size(ty))),
                (0.1, lambda: node("freeze", ty)),
                (0.2, lambda: node("member", I1, ty, ty, other)),
                (
                    6 * (self.kernel_has("array") and ty == self.array_element and not uniform),
                    lambda: self.element("load"),
                ),
                (
                    2 * (self.kernel_has("copy") and is_storable(ty) and not uniform),
                    lambda: extra("load", (4, self.pick([0, 4, 16]), ""), self.struct_place(PRIVATE, 0), number(0)),
                ),
                (
                    8 * (self.has("packed_pairs") and bool(ty.count)),
                    lambda: extra("splat", None, self.leaf(ty.element, True)),
                ),
                (2 * (wave and ty == I32 and not uniform), lambda: node("dpp", I32, I32, detail=self.dpp_detail())),
                (
                    wave and ty == I32,
                    lambda: extra("wave_reduce", self.pick("umin umax"), self.expression(ty, depth - 1)),
                ),
                (2 * (0 < ty.count <= 4), lambda: node("build", *[ty.element] * ty.count)),
                (bool(ty.count), lambda: node("splat", ty.element)),
                (
                    4 * (self.kernel_has("buffer") and ty in BUFFER_TYPES),
                    lambda: self.buffer_load(ty, uniform),
                ),
                (
                    2 * (vectors and not ty.count),
                    lambda: extra(
                        "extract", None, self.expression(vector, depth - 1, uniform), self.position(vector, uniform)
                    ),
                ),
                (
                    vectors and rare and not ty.count and ty.kind == "i",
                    lambda: node("reduce", vector, detail=self.pick("add mul and or xor umax smin")),
                ),
                (
                    2 * bool(ty.count),
                    lambda: extra("insert", None, *node("", ty, ty.element).operands, self.position(ty, uniform)),
                ),
                (
                    2 * bool(ty.count),
                    lambda: node(
                        "shuffle",
                        vector,
                        vector,
                        detail=[self.random.randrange(2 * vector.count) for _ in range(ty.count)],
                    ),
                ),
                (3 * memory, lambda: extra("load", self.access(ty), self.base(), self.index())),
                (
                    2 * (memory and self.has("atomic") and ty in (I8, I16, I32, I64, F16, F32, F64)),
                    lambda: self.atomic(ty),
                ),
                (4 * bool(callees), lambda: self.call(self.pick(callees))),
                (
                    3 * (wave and ty in (I32, I64)),
                    lambda: self.conversion(ty, I64, Expression("ballot", I64, [self.expression(I1, depth - 1)])),
                ),
                (
                    2 * (wave and ty in (I16, I32, I64, F32, F64)),
                    lambda: extra("first_lane", None, self.expression(ty, depth - 1)),
                ),
                (
                    2 * (wave and self.everyone and ty == I32 and self.block % 32 == 0),
                    lambda: node("other_lane", I32, I32, detail=self.pick("readlane bpermute")),
                ),
                (
                    2 * (self.has("barrier") and self.everyone and is_storable(ty)),
                    lambda: extra(
                        "exchange", self.pick([LDS, GLOBAL]), self.expression(ty, depth - 1), self.index(uniform)
                    ),
                ),
            ]
        )
        return make()

    def arithmetic(self, ty, node):
        names = (COMMON_FLOAT if ty.is_float else COMMON_INTEGER).split() * 2
        if self.has("rare"):
            names += (RARE_FLOAT if ty.is_float else RARE_INTEGER + " bswap" * (ty.bits % 16 == 0)).split()
        if self.has("division"):
            names += ("fdiv sqrt" if ty.is_float else "udiv urem sdiv srem").split() * 2
        name = self.pick("and or xor xor add sub umax smax" if ty.bits == 1 else names)
        if name == "ldexp":
            return node(name, ty, ty.of(I32))
        name = "fmul" if name == "fma" and ty.kind == "bf" else name
        result = node(name, *[ty] * (1 if name in UNARY.split() else 3 if name in ("fma", "fshl", "fshr") else 2))
        if len(result.operands) > 1 and self.chance(0.25):
            result.operands[-1] = self.constant(ty)
        return result

    def same_size(self, ty):
        bits = ty.bits * ty.width
        elements = [
            each
            for each in [*self.elements, ty.as_integer.element]
            if bits % each.bits == 0 and bits // each.bits <= 32
        ]
        shapes = [each._replace(count=bits // each.bits if bits > each.bits else 0) for each in elements]
        return self.pick([shape for shape in shapes if self.has("vector") or not shape.count] or [ty])

    def position(self, vector, uniform):
        if self.chance(0.7):
            return number(self.random.randrange(vector.count))
        return self.leaf(I32, uniform or self.chance(0.4))

    def buffer_load(self, ty, uniform):
        """At a sum of offsets, each masked so that it may or may not be in range, or wrap."""
        masks = [self.pick([0x3C, 0xFC, 0xFC, 0x7FC, 0x8000_007C, 0xFFFF_FFFC]) for _ in range(3)]
        parts = [self.leaf(I32, uniform), self.leaf(I32, True), self.constant(I32)]
        parts = [Expression("and", I32, [part, number(mask)]) for part, mask in zip(parts, masks, strict=True)]
        first, *rest = self.random.sample(parts, self.random.randint(1, 3))
        for part in rest:
            first = Expression(self.pick("add add add or sub"), I32, [first, part])
        if self.chance(0.2):
            first = Expression("shl", I32, [first, number(self.pick([1, 2]))])
        if self.chance(0.3):
            first = Expression("select", I32, [self.expression(I1, 1, uniform), first, number(OUT_OF_RANGE)])
        return Expression("buffer_load", ty, [first], (self.pick([100, 256, INPUT_BYTES]), self.pick([0, 0, 16])))

    def buffer_store(self):
        ty = self.pick([each for each in BUFFER_TYPES if each.element in self.elements])
        first, second = (Expression("and", I32, [self.leaf(I32, uniform), number(12)]) for uniform in (False, True))
        if self.chance(0.4):
            first = Expression("select", I32, [self.condition(), first, number(OUT_OF_RANGE)])
        detail = REGION * self.pick([20, self.block * self.grid]), self.pick([0, 0, 16])
        return Expression("buffer_store", ty, [self.expression(ty, 1), first, second], detail)

    def dpp_detail(self):
        control = self.pick([self.random.randrange(256), self.pick([0x100, 0x110, 0x120]) + self.random.randint(1, 15)])
        return control, self.pick([15, 15, 5, 10]), self.pick([15, 15, 3, 14]), self.chance(0.5)

    def atomic(self, ty):
        values = [self.leaf(ty, False) for _ in range(1 + (self.chance(0.2) and not ty.is_float))]
        detail = (
            ty.size,
            self.random.randrange(0, REGION // 2, ty.size),
            self.pick("fadd fsub" if ty.is_float else ATOMICS),
            self.pick(ORDERS),
        )
        return Expression("atomic", ty, [self.base(), self.index(), *values], detail)

    def call(self, callee):
        types = [each.type for each in callee.parameters]
        operands = [self.base(ty.bits) if ty.kind == "p" else self.leaf(ty, False) for ty in types]
        return Expression("call", callee.variables[0].type, operands, callee)


def number(value):
    return Expression("constant", I32, [], [value])


def is_element(ty):
    """Arrays of it have no padding, if three elements are written as an array."""
    return ty.bits in (8, 16, 32, 64) and ty.count != 5


def clone(expression):
    return Expression(expression.operation, expression.type, list(map(clone, expression.operands)), expression.detail)


def is_storable(ty):
    return ty.size <= REGION // 2 and (ty.bits in (8, 16, 32, 64) or (not ty.count and ty.bits % 8 == 0))
