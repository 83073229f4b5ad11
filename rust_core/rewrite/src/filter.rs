//! A test of a few bits that rules out most rules before their patterns are tried.

use amdgpu_ir::{Function, Op, Type, Value, ValueData};

use crate::pattern::Node;

/// What a root and its operands are like. Different things may share a bit.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Traits {
    /// Their operations, and the values of those that are constants.
    operands: u64,
    /// The root's type in the low half, and in the high half that of its first operand.
    types: u64,
    /// A bit for the predicate of a comparison, `DIVERGENT` and `UNMARKED_ONLY`.
    others: u32,
}

const DIVERGENT: u32 = 1 << 16;
const UNMARKED_ONLY: u32 = 1 << 17;

/// A rule needs all of some traits and none of others.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Filter {
    needed_operands: u64,
    refused_types: u64,
    refused_others: u32,
    pub rule: u32,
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
fn is_comparison(op: Op) -> bool {
    matches!(op, Op::ICmp | Op::FCmp)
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
        let predicate = if is_comparison(data.op) { 1 << (data.imm & 15) } else { 0 };
        let mut traits = Traits {
            operands: 0,
            types: type_bit(data.ty),
            others: predicate | if is_uniform { 0 } else { DIVERGENT } | if takes_marked { 0 } else { UNMARKED_ONLY },
        };
        for (index, arg) in function.args(root).enumerate() {
            let arg = &function[arg];
            traits.operands |= op_bit(arg.op) | if arg.op == Op::Const { constant_bits(arg.ty, arg.imm) } else { 0 };
            traits.types |= if index == 0 { type_bit(arg.ty) << 32 } else { 0 };
        }
        traits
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
        let predicate = root.imm.filter(|_| root.op.is_some_and(is_comparison) && !root.commutes);
        Filter {
            needed_operands: operands.map(needs).fold(0, |all, one| all | one),
            refused_types: u64::from(root.types.refused_common_types()) | u64::from(refused_first) << 32,
            refused_others: predicate.map_or(0, |predicate| 0xffff ^ 1 << (predicate & 15))
                | if needs_uniform { DIVERGENT } else { 0 },
            rule,
        }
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
            | u64::from(self.refused_others & traits.others)
            == 0
    }
}
