"""Lines of assembly for every layout of every row, with each operand and modifier at its limits in turn."""

from amdgpu_cc.targets.instructions import Kinds, encodings, instructions
from amdgpu_cc.targets.instructions.encodings import dual
from amdgpu_cc.targets.instructions.encodings.lanes import dpp_controls
from amdgpu_cc.targets.instructions.encodings.layout import OFFSET_OPERAND
from amdgpu_cc.targets.instructions.resolve import dual_formats, entries

LITERALS = {"i16": "0x1234", "f16": "0x1234", "bf16": "0x1234"}


def registers(prefix, first, dwords):
    return f"{prefix}{first}" if dwords == 1 else f"{prefix}[{first}:{first + dwords - 1}]"


class Samples:
    """The first line is plain. Each of the others changes one thing, and may not be legal."""

    def __init__(self, target, known, layout, mnemonic=None):
        self.target, self.known, self.layout = target, known, layout
        self.mnemonic = (mnemonic or known.mnemonic) + layout.suffix

    def lines(self):
        choices = [self.operand_choices(index) for index in self.layout.order]
        plain = [each[0] for each in choices]
        modifiers = [(syntax, self.modifier_choices(syntax)) for syntax in self.layout.syntax]
        required = {syntax: texts[0] for syntax, texts in modifiers if syntax.required}
        yield self.line(plain, required)
        for position, each in enumerate(choices):
            for text in each[1:]:
                yield self.line([*plain[:position], text, *plain[position + 1 :]], required)
        for syntax, texts in modifiers:
            for text in texts:
                yield self.line(plain, {**required, syntax: text})
        if self.known.unit == "buffer" and "off" in plain:
            for address, flags in (("v255", "offen"), ("v1", "idxen"), ("v[254:255]", "idxen offen")):
                yield self.line([address if text == "off" else text for text in plain], required, flags)
        if self.known.unit in ("flat", "global") and any(operand.variable for operand in self.known.operands):
            roles = {"address": "v255", "scalar_base": "s[100:101]"}
            texts = [
                roles.get(self.known.operands[index].role, text)
                for index, text in zip(self.layout.order, plain, strict=True)
            ]
            yield self.line(texts, required)
            yield self.line(texts, required, "scale_offset")

    def line(self, operands, modifiers, flags=""):
        ordered = [modifiers[syntax] for syntax in self.layout.syntax if syntax in modifiers]
        return " ".join(filter(None, [self.mnemonic, ", ".join(operands), flags, *ordered]))

    def offsets(self, field):
        held = self.layout.fields[field]
        width = sum(run[2] for run in held.runs) - held.signed
        return [1, (1 << width) - 1, *([-(1 << width)] if held.signed else [])]

    def operand_choices(self, index):
        if index == OFFSET_OPERAND:
            return [str(offset) for offset in self.offsets("offset")]
        slot, operand = self.layout.slots[index], self.known.operands[index]
        # A layout may decode more than the table lets selection choose.
        slot = slot._replace(kinds=slot.kinds & (operand.kinds | Kinds.LITERAL))
        if slot.kinds == Kinds.OFF:
            return ["null"]
        if self.known.unit == "control" and operand.kinds & Kinds.INLINE:
            return ["m0", "-1"]
        if slot.coding == "vcc":
            return ["vcc" if self.target.wave_size == 64 else "vcc_lo"]
        if slot.coding == "immediate":
            return ["1", "3", *(["0xfffe"] if operand.role == "target" or "k_" in self.known.name else [])]
        if slot.spells_off and (slot.coding == "absent" or self.known.unit == "buffer"):
            return ["off"]
        has_base = operand.variable and self.known.unit == "flat" and self.layout.slots[index + 1].coding != "absent"
        choices = ["off"] if slot.spells_off and Kinds.OFF in slot.kinds else []
        choices += ["1"] * (operand.role == "lane_select") + self.register_choices(
            index, slot, 1 if has_base else operand.dwords
        )
        if Kinds.INLINE in slot.kinds:
            choices += ["64", "-16", *(["0.5", "-4.0"] if operand.ty in ("f16", "f32", "f64", "pk_f16") else [])]
        if Kinds.LITERAL in slot.kinds:
            choices.append(LITERALS.get(operand.ty, "0x7654321"))
        if (
            Kinds.OFF in slot.kinds
            and not slot.spells_off
            and operand.role != "resource"
            and self.target.processor.has("null_register")
        ):
            choices.append("null")
        bit = 1 << index - self.known.defs if index >= self.known.defs else 0
        signs = (("neg", "-{}"), ("abs", "|{}|"))
        choices += [
            text.format(choices[0])
            for name, text in signs
            if self.layout.mask_of(name) & self.layout.signs_in_place & bit
        ]
        return choices + [f"sext({choices[0]})"] * bool(self.layout.mask_of("sext") & bit)

    def register_choices(self, index, slot, dwords):
        choices = []
        for prefix, kind in (("v", Kinds.VGPR), ("a", Kinds.AGPR)):
            if kind in slot.kinds:
                end = 128 if slot.packs_half else 256
                last = end - dwords - (dwords > 1) * (dwords % 2)
                first = (8 if slot.packs_half else 32) * index
                choices += [registers(prefix, number, dwords) for number in (first, last)]
        if slot.half is not None and choices and self.layout.names_halves == "always":
            choices = [f"{choices[0]}.l", f"{choices[1]}.h"]
        if Kinds.SGPR in slot.kinds:
            step = min(4, 1 << (dwords - 1).bit_length())
            last = (self.target.processor.sgprs - dwords) // step * step
            choices += [registers("s", number, dwords) for number in (16 * index, last)]
            if self.known.unit == "salu":
                choices += {1: ["m0", "exec_hi", "ttmp15"], 2: ["vcc", "ttmp[14:15]"]}[dwords]
        return choices

    def modifier_choices(self, syntax):
        if syntax.field == "scale_offset" or (syntax.name == "op_sel" and self.layout.names_halves != "never"):
            return []
        if syntax.name == "index_key":
            return [] if "x64_iu4" in self.mnemonic else ["index_key:1"]
        if syntax.style == "choice":
            return [text.replace("BYPASS", "BYPASS scope:SCOPE_SYS") for text, _, _ in syntax.items if text]
        if syntax.style == "list":
            count = len(syntax.items)
            return [f"{syntax.name}:{[int(at == one) for at in range(count)]}" for one in range(count)]
        if syntax.style == "dpp_lanes":
            return ["dpp8:[7,6,5,4,3,2,1,0]"]
        if syntax.style == "dpp_control":
            controls = reversed(dpp_controls(self.target.processor))
            named = [f"{name}:{numbers[1]}" if numbers else name for name, _, numbers in controls]
            return [*named, "quad_perm:[3,2,1,0]"] if "mov_b" in self.mnemonic else named[:1]
        return [f"{syntax.name}:{value}" for value in self.offsets(syntax.field)]


def single_samples(target):
    """For each layout of each row, its lines. Only the first row of a family has more than the plain line."""
    seen = set()
    for name, (spec, _) in entries(target).items():
        for layout in encodings.family(spec).layouts:
            lines = Samples(target, instructions(target)[name], layout).lines()
            yield [next(lines)] if spec in seen else list(lines)
        seen.add(spec)


def dual_samples(target):
    """Each half beside a move in other banks."""
    for halves in dual_formats(target):
        for is_y, rows in enumerate(halves[:2]):
            for name, (layout, _) in rows.items():
                known = instructions(target)[name]
                mnemonic = dual.MNEMONICS.get(name, "v_dual" + known.mnemonic[1:])
                # Results of the same parity need the wide format.
                other = f"v_dual_mov_b32 v{201 if halves.rules['opposite_results'] else 200}, v202"
                lines = Samples(target, known, layout, mnemonic).lines()
                if halves.rules["opposite_results"]:
                    lines = (line for line in lines if f"{mnemonic} v255" not in line)
                yield [f"{other} :: {line}" if is_y else f"{line} :: {other}" for line in lines]
