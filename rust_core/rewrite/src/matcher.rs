//! Patterns, their index, and the search for a match.

use amdgpu_ir::{Context, EntityRef, FloatPredicate, Function, IntPredicate, Op, OpKind, Value};
use serde::Deserialize;

use crate::{Expr, TypeSet};

/// A pattern's nodes are numbered in preorder, so the root is 0.
pub type NodeIndex = u8;

pub const MAX_NODES: usize = 24;

/// What the user of the matcher knows. Each default is the answer that is safe when nothing is known.
pub trait Facts {
    /// Whether a pattern may take apart an instruction below its root.
    fn may_look_into(&mut self, _inner: Value) -> bool {
        true
    }

    fn has_one_use(&mut self, _value: Value) -> bool {
        false
    }

    fn is_uniform(&mut self, _value: Value) -> bool {
        false
    }

    fn known_zeros(&mut self, _function: &Function, _context: &Context, _value: Value) -> u64 {
        0
    }

    /// How many of the top bits are known to be equal.
    fn sign_bits(&mut self, _function: &Function, _context: &Context, _value: Value) -> u32 {
        1
    }

    /// What `fact(name, value)` stands for in a guard.
    fn named(&mut self, _function: &Function, _context: &Context, _name: &str, _value: Value) -> i64 {
        0
    }
}

pub struct NoFacts;

impl Facts for NoFacts {}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct Node {
    parent: NodeIndex,
    /// Which operand of the parent this is.
    operand: u8,
    /// A variable has none.
    op: Option<Op>,
    /// None matches any operands.
    arity: Option<u8>,
    types: TypeSet,
    /// That of a constant is compared modulo the constant's width.
    imm: Option<u64>,
    flags: u16,
    /// Operands 0 and 1 are tried in both orders.
    commutes: bool,
    same_as: Option<NodeIndex>,
}

#[derive(Clone, Debug, Deserialize)]
struct Rule<P> {
    nodes: Box<[Node]>,
    guards: Box<[Expr]>,
    payload: P,
}

#[derive(Clone, Copy, Debug)]
struct Candidate {
    /// The operations that must occur among the root's operands, as [`op_bit`]s.
    operand_ops: u64,
    rule: u32,
}

/// Rules in the order in which they are tried, indexed by the operation or intrinsic at their root.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Vec<Rule<P>>")]
pub struct RuleSet<P> {
    rules: Vec<Rule<P>>,
    candidates: Vec<Vec<Candidate>>,
}

pub struct Match<'a, P> {
    pub payload: &'a P,
    /// The value at each node of the pattern.
    pub values: [Value; MAX_NODES],
    nodes: &'a [Node],
}

impl<P> Match<'_, P> {
    #[inline]
    pub fn value(&self, node: NodeIndex) -> Value {
        self.values[usize::from(node)]
    }

    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    /// The instructions below the root that the pattern took apart, outer ones first.
    pub fn inner(&self) -> impl Iterator<Item = Value> + '_ {
        let is_instruction = |node: &Node| node.op.is_some_and(|op| op.kind() != OpKind::Leaf);
        self.nodes.iter().zip(self.values).skip(1).filter(move |(node, _)| is_instruction(node)).map(|(_, value)| value)
    }
}

#[inline]
fn op_bit(op: Op) -> u64 {
    1 << (op as u8 % 64)
}

#[inline]
fn key(op: Op, imm: u64) -> usize {
    if op == Op::Intrinsic { Op::COUNT + imm as usize } else { op as usize }
}

impl<P> Default for RuleSet<P> {
    fn default() -> Self {
        RuleSet { rules: Vec::new(), candidates: Vec::new() }
    }
}

impl<P> TryFrom<Vec<Rule<P>>> for RuleSet<P> {
    type Error = &'static str;

    fn try_from(rules: Vec<Rule<P>>) -> Result<Self, Self::Error> {
        let mut candidates: Vec<Vec<Candidate>> = Vec::new();
        for (index, rule) in rules.iter().enumerate() {
            let [root @ Node { op: Some(op), .. }, below @ ..] = &*rule.nodes else {
                return Err("the root of a pattern must be an operation");
            };
            if rule.nodes.len() > MAX_NODES {
                return Err("a pattern has too many nodes");
            }
            let operand_ops = below
                .iter()
                .filter(|node| node.parent == 0)
                .filter_map(|node| node.op)
                .fold(0, |ops, op| ops | op_bit(op));
            let key = key(*op, root.imm.unwrap_or(0));
            candidates.resize(candidates.len().max(key + 1), Vec::new());
            candidates[key].push(Candidate { operand_ops, rule: index as u32 });
        }
        Ok(RuleSet { rules, candidates })
    }
}

impl<P> RuleSet<P> {
    pub fn is_empty(&self) -> bool {
        self.rules.is_empty()
    }

    /// The operation at the root of each rule.
    pub fn root_ops(&self) -> impl Iterator<Item = Op> {
        self.rules.iter().filter_map(|rule| rule.nodes[0].op)
    }

    pub fn payloads(&self) -> impl Iterator<Item = &P> {
        self.rules.iter().map(|rule| &rule.payload)
    }

    pub fn payloads_mut(&mut self) -> impl Iterator<Item = &mut P> {
        self.rules.iter_mut().map(|rule| &mut rule.payload)
    }

    /// Whether any rule starts with this operation. `imm` matters only for an intrinsic.
    #[inline]
    pub fn has_rules_for(&self, op: Op, imm: u64) -> bool {
        self.candidates.get(key(op, imm)).is_some_and(|candidates| !candidates.is_empty())
    }

    /// The first rule that matches at `root`.
    #[inline]
    pub fn find(
        &self,
        function: &Function,
        context: &Context,
        root: Value,
        facts: &mut dyn Facts,
    ) -> Option<Match<'_, P>> {
        self.find_if(function, context, root, facts, |_| true)
    }

    /// The first rule that matches at `root` and whose payload `is_wanted`, which is asked before the pattern is tried.
    #[inline]
    pub fn find_if(
        &self,
        function: &Function,
        context: &Context,
        root: Value,
        facts: &mut dyn Facts,
        mut is_wanted: impl FnMut(&P) -> bool,
    ) -> Option<Match<'_, P>> {
        let data = &function[root];
        let candidates = self.candidates.get(key(data.op, data.imm)).filter(|candidates| !candidates.is_empty())?;
        let present = function.args(root).fold(0, |ops, arg| ops | op_bit(function[arg].op));
        let mut search =
            Search { function, context, facts, nodes: &[], guards: &[], values: [Value::new(0); MAX_NODES] };
        for candidate in candidates.iter().filter(|candidate| candidate.operand_ops & !present == 0) {
            let rule = &self.rules[candidate.rule as usize];
            if rule.nodes[0].types.contains(&context.types, data.ty) && is_wanted(&rule.payload) {
                (search.nodes, search.guards) = (&rule.nodes, &rule.guards);
                if search.visit(0, root, 0) {
                    return Some(Match { payload: &rule.payload, values: search.values, nodes: &rule.nodes });
                }
            }
        }
        None
    }
}

struct Search<'a> {
    function: &'a Function,
    context: &'a Context,
    facts: &'a mut dyn Facts,
    nodes: &'a [Node],
    guards: &'a [Expr],
    values: [Value; MAX_NODES],
}

impl Search<'_> {
    /// Matches node `index` and all after it. `swapped` has a bit for each node whose operands have changed places.
    fn visit(&mut self, index: usize, value: Value, swapped: u32) -> bool {
        let (node, data, types) = (&self.nodes[index], &self.function[value], &self.context.types);
        self.values[index] = value;
        if let Some(other) = node.same_as {
            return self.values[usize::from(other)] == value && self.visit_next(index, swapped);
        }
        if node.op.is_some_and(|op| op != data.op)
            || !node.types.contains(types, data.ty)
            || node.flags & !data.flags.bits() != 0
            || node.arity.is_some_and(|arity| usize::from(arity) != self.function.arg_count(value))
        {
            return false;
        }
        let (straight, crossed) = match (node.imm, data.op) {
            (None, _) => (true, true),
            (Some(imm), Op::Const) => match types.bits(data.ty) {
                bits @ 1..=64 => (imm << (64 - bits) == data.imm << (64 - bits), false),
                _ => (imm == data.imm && imm as i64 >= 0, false),
            },
            (Some(imm), Op::ICmp) => (imm == data.imm, imm == IntPredicate::from_imm(data.imm).swapped() as u64),
            (Some(imm), Op::FCmp) => (imm == data.imm, imm == FloatPredicate::from_imm(data.imm).swapped() as u64),
            (Some(imm), _) => (imm == data.imm, imm == data.imm),
        };
        let crossed = crossed && node.commutes;
        let takes_apart = index != 0 && node.op.is_some() && data.op.kind() != OpKind::Leaf;
        if !(straight || crossed) || takes_apart && !self.facts.may_look_into(value) {
            return false;
        }
        straight && self.visit_next(index, swapped) || crossed && self.visit_next(index, swapped | 1 << index)
    }

    #[inline]
    fn visit_next(&mut self, index: usize, swapped: u32) -> bool {
        let Some(node) = self.nodes.get(index + 1) else {
            return self
                .guards
                .iter()
                .all(|guard| guard.evaluate(&self.values, self.function, self.context, self.facts) != 0);
        };
        let operand = node.operand ^ u8::from(node.operand < 2 && swapped >> node.parent & 1 != 0);
        self.visit(index + 1, self.function.arg(self.values[usize::from(node.parent)], operand.into()), swapped)
    }
}
