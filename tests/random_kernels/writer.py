"""Writes a kernel as LLVM IR in SSA form, with the promises and guards that the oracle's run allows."""

import struct

from .arithmetic import signed
from .effects import OPERATIONS
from .oracle import LOOP_MASK, TANGLE_FUEL
from .program import GLOBAL, I32, LDS, OBJECTS, PRIVATE, REGION, assigned_in, coin, pointer


def literal(ty, bits):
    if ty.kind == "i":
        return str(signed(bits, ty)) if ty.bits > 1 else ("false", "true")[bits]
    if ty.bits == 16:
        return f"0x{'R' if ty.kind == 'bf' else 'H'}{bits:04X}"
    return "0x" + (
        struct.pack(">d", *struct.unpack(">f", bits.to_bytes(4, "big"))).hex() if ty.bits == 32 else f"{bits:016x}"
    )


class Label:
    def __init__(self, name):
        self.name = name
        #: Each edge's block, and the variables' values there.
        self.edges, self.phis = [], {}

    def __str__(self):
        lines = [f"{self.name}:"]
        for variable, name in self.phis.items():
            incoming = ", ".join(f"[ {values[variable]}, %{block} ]" for block, values in self.edges)
            lines.append(f"  {name} = phi {variable.type} {incoming}")
        return "\n".join(lines)


class Writer:
    def __init__(self, kernel, notes):
        self.kernel, self.notes = kernel, notes
        self.slot_space = 13 if kernel.variables_in_vgprs else PRIVATE
        self.declarations, self.functions = {}, [kernel.function]

    def module(self):
        # Callees join the list as calls are written.
        definitions = [self.function(function) for function in self.functions]
        lds = f"@lds = internal addrspace(3) global [{REGION * self.kernel.block} x i8] poison, align 16"
        lds = [lds] * any("@lds" in text for text in definitions)
        return "\n".join(['target triple = "amdgcn-amd-amdhsa"', *lds, *definitions, *self.declarations.values(), ""])

    def function(self, function):
        self.lines, self.count, self.block, self.values, self.exits = [], 0, "entry", {}, {}
        self.slots = {}
        for variable in function.parameters + function.variables:
            self.declare(variable)
        for variable in function.parameters + function.variables:
            self.assign(variable, f"%{variable.name}" if variable in function.parameters else "zeroinitializer")
        self.exits[("return",)] = end = self.label()
        self.body(function.body)
        self.place(end, falls_in=True)
        parameters = [f"{variable.type} %{variable.name}" for variable in function.parameters]
        if function is self.kernel.function:
            alias = "noalias " * (self.kernel.seed % 3 != 0)
            buffers = [
                f"{pointer(GLOBAL)} {alias}align 16 %{name}" for name in ("input", "memory", "results", "counters")
            ]
            head, parameters = "amdgpu_kernel void", buffers + parameters
            self.line("ret void")
            self.open_kernel()
        else:
            head = f"internal {function.variables[0].type}"
            self.line(f"ret {function.variables[0].type} {self.read(function.variables[0])}")
        slots = [
            f"  {slot} = alloca {variable.type}, addrspace({self.slot_space})" for variable, slot in self.slots.items()
        ]
        head = f"define {head} @{function.name}({', '.join(parameters)}) {function.attributes} {{\nentry:"
        return "\n".join([head, *slots, *map(str, self.lines), "}"])

    def open_kernel(self):
        """Puts first the pointers to the regions that the body uses."""
        body, self.lines = self.lines, []
        used, memory = "\n".join(map(str, body)), pointer(GLOBAL)
        item, group = self.call("amdgcn.workitem.id.x", I32), self.call("amdgcn.workgroup.id.x", I32)
        first = self.value(f"mul i32 {group}, {self.kernel.block}")
        index = self.value(f"add i32 {first}, {item}")
        self.line(f"%own.results = getelementptr [{self.kernel.result_bytes} x i8], {memory} %results, i32 {index}")
        if f"%own.{GLOBAL}" in used:
            self.line(f"%group.memory = getelementptr [{REGION} x i8], {memory} %memory, i32 {first}")
            self.line(f"%own.{GLOBAL} = getelementptr [{REGION} x i8], {memory} %group.memory, i32 {item}")
        for space, definition in (
            (LDS, f"getelementptr [{REGION} x i8], {pointer(LDS)} @lds, i32 {item}"),
            (PRIVATE, f"alloca [{REGION // 4} x i32], align 16, addrspace(5)"),
        ):
            if f"%own.{space}" in used:
                self.line(f"%own.{space} = {definition}")
                self.line(f"store <{REGION // 4} x i32> zeroinitializer, {pointer(space)} %own.{space}, align 16")
        if "%own.offset" in used:
            self.line(f"%own.offset = mul nuw i32 {index}, {REGION}")
        for name in OBJECTS:
            if f"%own.{name}" in used:
                self.open_object(name)
        self.lines += body

    def open_object(self, name):
        element, private = self.kernel.array_element, pointer(PRIVATE)
        ty = f"[{element.count} x {element.element}]" if element.count == 3 else element
        ty = f"[{-(-REGION // element.size)} x {ty}]"
        if self.kernel.variables_in_vgprs and self.kernel.seed % 2:
            self.line(f"%own.{name}.vgprs = alloca {ty}, align 16, addrspace(13)")
            self.line(f"%own.{name} = addrspacecast {pointer(13)} %own.{name}.vgprs to {private}")
        else:
            self.line(f"%own.{name} = alloca {ty}, align 16, addrspace(5)")
        self.line(f"store {ty} zeroinitializer, {private} %own.{name}, align 16")

    def line(self, text):
        self.lines.append(f"  {text}")

    def name(self, prefix):
        self.count += 1
        return f"{prefix}{self.count}"

    def value(self, text):
        self.line(f"{(name := self.name('%t'))} = {text}")
        return name

    def call(self, intrinsic, result, *arguments):
        types = ", ".join(
            argument.split(" align ")[0] if " align " in argument else type_of(argument) for argument in arguments
        )
        self.declarations[intrinsic] = f"declare {result} @llvm.{intrinsic}({types})"
        text = f"call {result} @llvm.{intrinsic}({', '.join(arguments)})"
        return self.line(text) if result == "void" else self.value(text)

    def callee(self, function):
        self.functions += [function] * (function not in self.functions)
        return f"@{function.name}"

    def select(self, condition_type, condition, ty, a, b):
        return self.value(f"select {condition_type} {condition}, {ty} {a}, {ty} {b}")

    def cast(self, base, source, result):
        return base if source == result else self.value(f"addrspacecast {pointer(source)} {base} to {pointer(result)}")

    def barrier(self):
        self.line('fence syncscope("workgroup") release')
        self.call("amdgcn.s.barrier", "void")
        self.line('fence syncscope("workgroup") acquire')

    def constant(self, ty, elements):
        elements = elements if isinstance(elements, list) else [elements] * ty.width
        if not ty.count:
            return literal(ty, elements[0])
        return f"<{', '.join(f'{ty.element} {literal(ty, bits)}' for bits in elements)}>"

    def coin(self, expression, purpose, chance=0.5):
        return coin(self.kernel, expression, purpose, chance)

    def needs(self, expression, guard):
        """Code that never ran keeps its bounds, so that no constant address is out of bounds."""
        return guard in self.notes.get(expression, ["bound"])

    def promises(self, expression, flags):
        """Code that never ran makes none, as poison there could fold to such an address too."""
        return "".join(
            f" {flag}"
            for flag in flags
            if flag not in self.notes.get(expression, flags) and self.coin(expression, flag)
        )

    def declare(self, variable):
        if self.kernel.variables_in_memory:
            self.slots[variable] = f"%{variable.name}.slot"

    def read(self, variable):
        if variable in self.slots:
            return self.value(f"load {variable.type}, {pointer(self.slot_space)} {self.slots[variable]}")
        return self.values[variable]

    def assign(self, variable, value):
        if variable in self.slots:
            self.line(f"store {variable.type} {value}, {pointer(self.slot_space)} {self.slots[variable]}")
        else:
            self.values[variable] = value

    def label(self):
        return Label(self.name("b"))

    def edge(self, label):
        label.edges.append((self.block, dict(self.values)))
        return f"label %{label.name}"

    def branch(self, condition, taken, other):
        self.line(f"br i1 {condition}, {self.edge(taken)}, {self.edge(other)}")

    def place(self, label, falls_in=False, changing=()):
        """`changing` are the variables that edges yet to come may bring other values of."""
        if falls_in:
            self.line(f"br {self.edge(label)}")
        self.block, self.values = label.name, dict(label.edges[0][1])
        for variable, value in self.values.items():
            if variable in changing or any(values[variable] != value for _, values in label.edges[1:]):
                self.values[variable] = label.phis[variable] = self.name(f"%{variable.name}.")
        self.lines.append(label)

    def expression(self, expression):
        operands = [self.expression(operand) for operand in expression.operands]
        return OPERATIONS[expression.operation].write(self, expression, *operands)

    def body(self, statements):
        for statement in statements:
            getattr(self, f"write_{statement.kind}")(statement)

    def write_assign(self, statement):
        value = self.expression(statement.expressions[0])
        if statement.detail:
            self.assign(statement.detail, value)

    def write_if(self, statement):
        join = self.label()
        arms = [self.label(), self.label() if statement.bodies[1] else join]
        self.branch(self.expression(statement.expressions[0]), *arms)
        for arm, body in zip(arms, statement.bodies, strict=True):
            if arm is not join:
                self.place(arm)
                self.body(body)
                self.line(f"br {self.edge(join)}")
        self.place(join)

    def write_switch(self, statement):
        selector = self.value(f"and i32 {self.expression(statement.expressions[0])}, {LOOP_MASK}")
        *arms, join = (self.label() for _ in range(len(statement.bodies) + 1))
        cases = " ".join(
            f"i32 {value}, {self.edge(arm)}" for arm, (value, _) in zip(arms, statement.detail, strict=False)
        )
        self.line(f"switch i32 {selector}, {self.edge(arms[-1])} [ {cases} ]")
        for index, (body, (_, falls)) in enumerate(zip(statement.bodies, [*statement.detail, (0, False)], strict=True)):
            self.place(arms[index])
            self.body(body)
            self.line(f"br {self.edge(arms[index + 1] if falls else join)}")
        self.place(join)

    def write_loop(self, statement):
        (counter, tests_first), (count,) = statement.detail, statement.expressions
        count = (
            count.detail[0] & LOOP_MASK
            if count.operation == "constant"
            else self.value(f"and i32 {self.expression(count)}, {LOOP_MASK}")
        )
        header, latch, end = self.label(), self.label(), self.label()
        self.exits |= {("continue", counter): latch, ("break", counter): end}
        self.assign(counter, "0")
        self.place(header, falls_in=True, changing=assigned_in(statement))
        if tests_first:
            self.branch(self.value(f"icmp ult i32 {self.read(counter)}, {count}"), inside := self.label(), end)
            self.place(inside)
        self.body(statement.bodies[0])
        if latch.edges:
            self.place(latch, falls_in=True)
        self.assign(counter, self.value(f"add nuw nsw i32 {self.read(counter)}, 1"))
        if tests_first:
            self.line(f"br {self.edge(header)}")
        else:
            self.branch(self.value(f"icmp slt i32 {self.read(counter)}, {count}"), header, end)
        self.place(end)

    def write_leave(self, statement):
        self.branch(self.expression(statement.expressions[0]), self.exits[statement.detail], rest := self.label())
        self.place(rest)

    def write_tangle(self, statement):
        (fuel, targets), changing = statement.detail, assigned_in(statement)
        blocks = [self.label() for _ in range(len(targets) + 1)]
        self.assign(fuel, str(TANGLE_FUEL))
        self.line(f"br {self.edge(blocks[0])}")
        for index, (body, condition) in enumerate(zip(statement.bodies, statement.expressions, strict=True)):
            self.place(blocks[index], changing=changing if index in targets[index:] else ())
            self.body(body)
            wanted, left = self.expression(condition), self.read(fuel)
            jumps = self.value(f"and i1 {wanted}, {self.value(f'icmp ne i32 {left}, 0')}")
            self.assign(fuel, self.value(f"sub i32 {left}, {self.value(f'zext i1 {jumps} to i32')}"))
            self.branch(jumps, blocks[targets[index]], blocks[index + 1])
        self.place(blocks[-1])


def type_of(argument):
    return argument[: argument.index(">") + 1] if argument.startswith("<") else argument.rsplit(" ", 1)[0]
