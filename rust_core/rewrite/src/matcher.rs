//! Patterns, their index, and the search for a match.

use amdgpu_ir::{Context, FloatPredicate, Function, IntPredicate, Op, OpKind, Type, Value};
use serde::Deserialize;
use smallvec::SmallVec;

use crate::TypeSet;
use crate::filter::{Filter, Traits};
use crate::guard::Guard;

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
    flags: u16,
    /// Operands 0 and 1 are tried in both orders.
    pub commutes: bool,
    same_as: Option<NodeIndex>,
}

#[derive(Clone, Debug, Deserialize)]
struct Rule<P> {
    nodes: SmallVec<[Node; 3]>,
    guards: SmallVec<[Guard; 1]>,
    payload: P,
}

/// Rules in the order in which they are tried, indexed by the operation or intrinsic at their root, and its type.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Vec<Rule<P>>")]
pub struct RuleSet<P> {
    rules: Vec<Rule<P>>,
    /// For each key and each of `TYPE_GROUPS`, where its filters start. They end where the next start.
    starts: Vec<u32>,
    filters: Vec<Filter>,
    asks_for_uniform_roots: bool,
}

/// The commonest types each have their own list of rules, and the last list is for all others.
const LISTED_TYPES: [Type; 3] = [Type::I32, Type::I64, Type::F32];
const TYPE_GROUPS: usize = LISTED_TYPES.len() + 1;

#[inline]
fn type_group(ty: Type) -> usize {
    LISTED_TYPES.iter().enumerate().fold(LISTED_TYPES.len(), |group, (index, &it)| if it == ty { index } else { group })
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
fn key(op: Op, imm: u64) -> usize {
    if op == Op::Intrinsic { Op::COUNT + imm as usize } else { op as usize }
}

impl<P> Default for RuleSet<P> {
    fn default() -> Self {
        RuleSet { rules: Vec::new(), starts: Vec::new(), filters: Vec::new(), asks_for_uniform_roots: false }
    }
}

impl<P> TryFrom<Vec<Rule<P>>> for RuleSet<P> {
    type Error = &'static str;

    fn try_from(mut rules: Vec<Rule<P>>) -> Result<Self, Self::Error> {
        let (mut by_key, mut asks_for_uniform_roots) = (Vec::<Vec<Filter>>::new(), false);
        for (index, rule) in (0..).zip(&mut rules) {
            let [root @ Node { op: Some(op), .. }, ..] = &*rule.nodes else {
                return Err("the root of a pattern must be an operation");
            };
            if rule.nodes.len() > MAX_NODES {
                return Err("a pattern has too many nodes");
            }
            let key = key(*op, root.imm.unwrap_or(0));
            by_key.resize(by_key.len().max(key + 1), Vec::new());
            rule.guards.sort_by_key(|guard| !guard.is_cheap());
            let needs_uniform = rule.guards.iter().any(|guard| matches!(guard, Guard::IsUniform(0)));
            asks_for_uniform_roots |= needs_uniform;
            by_key[key].push(Filter::new(index, &rule.nodes, needs_uniform));
        }
        let (mut starts, mut filters) = (vec![0], Vec::new());
        for all in &by_key {
            for ty in LISTED_TYPES.map(Some).into_iter().chain([None]) {
                filters.extend(all.iter().filter(|filter| ty.is_none_or(|ty| filter.admits_type(ty))));
                starts.push(filters.len() as u32);
            }
        }
        Ok(RuleSet { rules, starts, filters, asks_for_uniform_roots })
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

    /// Whether any rule starts with this operation. `imm` matters only for an intrinsic.
    #[inline]
    pub fn has_rules_for(&self, op: Op, imm: u64) -> bool {
        !self.filters_for(op, imm, LISTED_TYPES.len()).is_empty()
    }

    #[inline]
    fn filters_for(&self, op: Op, imm: u64, group: usize) -> &[Filter] {
        let index = key(op, imm) * TYPE_GROUPS + group;
        self.starts.get(index..index + 2).map_or(&[], |bounds| &self.filters[bounds[0] as usize..bounds[1] as usize])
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
        let filters = self.filters_for(data.op, data.imm, type_group(data.ty));
        if filters.is_empty() {
            return None;
        }
        let traits = Traits::of(function, root, !self.asks_for_uniform_roots || facts.is_uniform(root));
        for filter in filters.iter().filter(|filter| filter.admits(&traits)) {
            let Rule { nodes, guards, payload } = &self.rules[filter.rule as usize];
            if is_wanted(payload) {
                let mut search = Search { function, context, facts, nodes, guards, values: [root; MAX_NODES] };
                if search.visit(0, root, 0) {
                    return Some(Match { payload, values: search.values, nodes });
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
    guards: &'a [Guard],
    values: [Value; MAX_NODES],
}

impl Search<'_> {
    /// Matches node `index` and all after it. `swapped` has a bit for each node whose operands have changed places.
    /// It calls itself only where both orders of a node's operands are possible.
    fn visit(&mut self, mut index: usize, mut value: Value, mut swapped: u32) -> bool {
        loop {
            self.values[index] = value;
            match self.orders(index, value) {
                (false, false) => return false,
                (true, false) => {}
                (true, true) if self.next(index, swapped).is_some_and(|next| self.visit(index + 1, next, swapped)) => {
                    return true;
                }
                (_, true) => swapped |= 1 << index,
            }
            let Some(next) = self.next(index, swapped) else {
                let Search { values, function, context, facts, .. } = self;
                return self.guards.iter().all(|guard| guard.holds(values, function, context, *facts));
            };
            (index, value) = (index + 1, next);
        }
    }

    /// Whether a value suits a node with its operands as they are, and with the first two exchanged.
    #[inline]
    fn orders(&mut self, index: usize, value: Value) -> (bool, bool) {
        let (node, data, types) = (&self.nodes[index], &self.function[value], &self.context.types);
        let has_type = node.types.is_any() || node.types.contains(types, data.ty);
        let Some(op) = node.op else {
            return (has_type && node.same_as.is_none_or(|other| self.values[usize::from(other)] == value), false);
        };
        if op != data.op
            || !has_type
            || node.flags & !data.flags.bits() != 0
            || node.arity.is_some_and(|arity| usize::from(arity) != self.function.arg_count(value))
            || index != 0 && op.kind() != OpKind::Leaf && !self.facts.may_look_into(value)
        {
            return (false, false);
        }
        let (straight, crossed) = match (node.imm, op) {
            (None, _) => (true, true),
            (Some(imm), Op::Const) => match types.bits(data.ty) {
                bits @ 1..=64 => (imm << (64 - bits) == data.imm << (64 - bits), false),
                _ => (imm == data.imm && imm as i64 >= 0, false),
            },
            (Some(imm), Op::ICmp) => (imm == data.imm, imm == IntPredicate::from_imm(data.imm).swapped() as u64),
            (Some(imm), Op::FCmp) => (imm == data.imm, imm == FloatPredicate::from_imm(data.imm).swapped() as u64),
            (Some(imm), _) => (imm == data.imm, imm == data.imm),
        };
        (straight, crossed && node.commutes)
    }

    /// The value for the node after `index`, if there is one.
    #[inline]
    fn next(&self, index: usize, swapped: u32) -> Option<Value> {
        let node = self.nodes.get(index + 1)?;
        let operand = node.operand ^ u8::from(node.operand < 2 && swapped >> node.parent & 1 != 0);
        Some(self.function.arg(self.values[usize::from(node.parent)], operand.into()))
    }
}
