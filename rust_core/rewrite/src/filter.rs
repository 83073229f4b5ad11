//! A test of a few bits that rules out most rules before their patterns are tried.

use amdgpu_ir::{FloatPredicate, Function, IntPredicate, Op, Type, Value, ValueData};

use crate::pattern::Node;

/// What a root and its operands are like. Different things may share a bit.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Traits {
    /// Their operations, and the values of those that are constants.
    operands: u64,
    /// The root's type in the low half, and in the high half that of its first operand.
    types: u64,
    /// A bit for the root's immediate modulo 16, `DIVERGENT`, `UNMARKED_ONLY`, and the flags that the root lacks.
    others: u64,
}

const DIVERGENT: u64 = 1 << 16;
const UNMARKED_ONLY: u64 = 1 << 17;
const FIRST_FLAG_BIT: u32 = 18;
const FIRST_RULE_BIT: u32 = FIRST_FLAG_BIT + u16::BITS;

/// A rule needs all of some traits and none of others.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Filter {
    needed_operands: u64,
    refused_types: u64,
    /// Its highest bits, which no traits have, number the rule.
    refused_others: u64,
}

/// The bits below this are for operations.
const FIRST_CONSTANT_BIT: u8 = 56;

const OP_BITS: [u8; Op::COUNT] = {
    let (mut bits, mut op) = ([0; Op::COUNT], 0);
    while op < Op::COUNT {
        bits[op] = op as u8 % FIRST_CONSTANT_BIT;
        op += 1;
    }
    bits
};

#[inline]
fn op_bit(op: Op) -> u64 {
    1 << OP_BITS[op as usize]
}

/// Only the lowest bits count, since a pattern's constant is compared modulo its width.
#[inline]
fn constant_bits(ty: Type, imm: u64) -> u64 {
    let bits: u64 = if (Type::I8.0..=Type::F64.0).contains(&ty.0) { 1 << ((imm as u8) % 7) } else { 0xff };
    bits << FIRST_CONSTANT_BIT
}

#[inline]
fn type_bit(ty: Type) -> u64 {
    1u32.checked_shl(ty.0).unwrap_or(0).into()
}

#[inline]
fn imm_bit(imm: u64) -> u64 {
    1 << (imm & 15)
}

fn refused_imms(root: &Node) -> u64 {
    let Some(imm) = root.imm else { return 0 };
    let other = match root.op {
        Some(Op::Const) => return 0,
        Some(Op::ICmp) if root.commutes => IntPredicate::from_imm(imm).swapped() as u64,
        Some(Op::FCmp) if root.commutes => FloatPredicate::from_imm(imm).swapped() as u64,
        _ => imm,
    };
    0xffff ^ (imm_bit(imm) | imm_bit(other))
}

/// A bit for the operation of each operand, or all bits unless there are one to three.
#[inline]
pub(crate) fn operand_ops(operands: Option<[&ValueData; 3]>) -> u64 {
    operands.map_or(u64::MAX, |[a, b, c]| op_bit(a.op) | op_bit(b.op) | op_bit(c.op))
}

#[inline]
pub(crate) fn has_constant_bit(ops: u64) -> bool {
    ops & op_bit(Op::Const) != 0
}

impl Traits {
    #[inline]
    pub fn of(function: &Function, root: Value, is_uniform: bool, takes_marked: bool) -> Traits {
        let data = &function[root];
        let of_operand = |arg: Value| {
            let arg = &function[arg];
            op_bit(arg.op) | constant_bits(arg.ty, arg.imm) & u64::from(arg.op == Op::Const).wrapping_neg()
        };
        let (operands, first) = match function.short_args(root) {
            Some([a, b, c]) => (of_operand(a) | of_operand(b) | of_operand(c), Some(a)),
            None => (function.args(root).fold(0, |all, arg| all | of_operand(arg)), function.args(root).next()),
        };
        Traits {
            operands,
            types: type_bit(data.ty) | first.map_or(0, |first| type_bit(function[first].ty) << 32),
            others: imm_bit(data.imm)
                | if is_uniform { 0 } else { DIVERGENT }
                | if takes_marked { 0 } else { UNMARKED_ONLY }
                | u64::from(!data.flags.bits()) << FIRST_FLAG_BIT,
        }
    }
}

impl Filter {
    /// `nodes` is a pattern in preorder.
    pub fn new(rule: u32, nodes: &[Node], needs_uniform: bool) -> Filter {
        let (root, operands) = (&nodes[0], nodes[1..].iter().filter(|node| node.parent == 0));
        let needs = |node: &Node| match (node.op, node.imm) {
            (Some(Op::Const), Some(imm)) => op_bit(Op::Const) | constant_bits(Type::I32, imm),
            (op, _) => op.map_or(0, op_bit),
        };
        let firsts = operands.clone().take(if root.commutes { 2 } else { 1 });
        let refused_first = firsts.map(|node| node.types.refused_common_types()).reduce(|a, b| a & b).unwrap_or(0);
        Filter {
            needed_operands: operands.map(needs).fold(0, |all, one| all | one),
            refused_types: u64::from(root.types.refused_common_types()) | u64::from(refused_first) << 32,
            refused_others: refused_imms(root)
                | if needs_uniform { DIVERGENT } else { 0 }
                | u64::from(root.flags) << FIRST_FLAG_BIT
                | u64::from(rule) << FIRST_RULE_BIT,
        }
    }

    #[inline]
    pub fn rule(&self) -> usize {
        (self.refused_others >> FIRST_RULE_BIT) as usize
    }

    pub fn mark(&mut self) {
        self.refused_others |= UNMARKED_ONLY;
    }

    /// Bits of which [`operand_ops`] must have one. Constants are common, so another operation says more.
    pub fn telling_ops(&self) -> u64 {
        let ops = self.needed_operands & ((1 << FIRST_CONSTANT_BIT) - 1);
        let rare = ops & !op_bit(Op::Const);
        [rare & rare.wrapping_neg(), ops].into_iter().find(|&bits| bits != 0).unwrap_or(u64::MAX)
    }

    /// Whether an operand must have the bit that constants have.
    pub fn needs_constant(&self) -> bool {
        has_constant_bit(self.needed_operands)
    }

    pub fn admits_type(&self, ty: Type) -> bool {
        self.refused_types & type_bit(ty) == 0
    }

    #[inline]
    pub fn admits(&self, traits: &Traits) -> bool {
        self.needed_operands & !traits.operands
            | self.refused_types & traits.types
            | self.refused_others & traits.others
            == 0
    }
}
