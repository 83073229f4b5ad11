//! A pattern as it is frozen, a list of nodes, and as it is matched, a list of the operations to take apart.

use amdgpu_ir::{Op, OpKind};
use serde::Deserialize;
use smallvec::SmallVec;

use crate::TypeSet;

/// A pattern's nodes are numbered in preorder, so the root is 0.
pub type NodeIndex = u8;

pub const MAX_NODES: usize = 24;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Node {
    pub parent: NodeIndex,
    /// Which operand of the parent this is.
    operand: u8,
    /// A variable has none.
    pub op: Option<Op>,
    /// None matches any operands.
    arity: Option<u8>,
    pub types: TypeSet,
    /// That of a constant is compared modulo the constant's width.
    pub imm: Option<u64>,
    pub flags: u16,
    /// Operands 0 and 1 are tried in both orders.
    pub commutes: bool,
    pub same_as: Option<NodeIndex>,
}

impl Node {
    pub fn is_instruction(&self) -> bool {
        self.op.is_some_and(|op| op.kind() != OpKind::Leaf)
    }

    /// Whether its operation and its type are all that it asks for.
    fn is_plain(&self) -> bool {
        self.op.is_none_or(|op| op == Op::Const && self.imm.is_none() && self.flags == 0)
    }
}

/// What can be asked of a value without looking into it.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Surface {
    /// From [`TypeSet::doubted_types`].
    pub doubted_types: u32,
    pub op: Option<Op>,
    pub node: NodeIndex,
}

/// Takes apart a node whose surface has matched. One with many operands needs several.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Branch {
    pub node: NodeIndex,
    pub arity: Option<u8>,
    pub flags: u16,
    pub imm: Option<u64>,
    pub commutes: bool,
    pub is_inner: bool,
    /// Which of the node's operands these are.
    pub first: u8,
    pub count: u8,
    /// The last one is repeated.
    pub operands: [Surface; 3],
}

/// In preorder.
pub(crate) fn branches(nodes: &[Node]) -> Result<SmallVec<[Branch; 1]>, &'static str> {
    let mut all = SmallVec::new();
    for (index, node) in (0..).zip(nodes).filter(|(index, node)| *index == 0 || !node.is_plain()) {
        let mut branch = Branch {
            node: index,
            arity: node.arity,
            flags: node.flags,
            imm: node.imm,
            commutes: node.commutes,
            is_inner: index != 0 && node.is_instruction(),
            first: 0,
            count: 0,
            operands: Default::default(),
        };
        for (child, operand) in (0..).zip(nodes).skip(1).filter(|(_, it)| it.parent == index) {
            if operand.operand != branch.first + branch.count || node.arity <= Some(operand.operand) {
                return Err("a pattern names all the operands of an operation, or none");
            }
            if usize::from(branch.count) == branch.operands.len() {
                all.push(branch);
                branch = Branch { first: operand.operand, count: 0, imm: None, commutes: false, ..branch };
            }
            let surface = Surface { doubted_types: operand.types.doubted_types(), op: operand.op, node: child };
            branch.operands[usize::from(branch.count)..].fill(surface);
            branch.count += 1;
        }
        if branch.count > 0 && node.arity != Some(branch.first + branch.count) {
            return Err("a pattern names all the operands of an operation, or none");
        }
        all.push(branch);
    }
    Ok(all)
}
