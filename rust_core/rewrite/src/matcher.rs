//! Rule sets, and the index that finds the rules worth trying.

use amdgpu_ir::{Context, Function, Op, Type, Value, ValueData, prefetch};
use serde::Deserialize;
use smallvec::SmallVec;

use crate::filter::{Filter, Traits, has_constant_bit, operand_ops};
use crate::guard::{Guard, Guards};
use crate::pattern::{self, Branch, MAX_NODES, Node, NodeIndex};
use crate::search::Search;
use crate::{Expr, TypeSet};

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

#[derive(Deserialize)]
struct FrozenRule<P> {
    nodes: Vec<Node>,
    guards: Vec<Expr>,
    payload: P,
}

#[derive(Clone, Debug)]
#[repr(C)] // What a search reads comes first, and mostly lies in the rule: each pointer followed is a cache miss.
struct Rule<P> {
    branches: SmallVec<[Branch; 1]>,
    /// A bit for each node below the root that is an instruction.
    inner: u32,
    root: Op,
    /// For each node.
    types: Box<[TypeSet]>,
    guards: Guards,
    payload: P,
}

/// Rules in the order in which they are tried, indexed by the operation or intrinsic at their root, and its type.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Vec<FrozenRule<P>>")]
pub struct RuleSet<P> {
    rules: Vec<Rule<P>>,
    /// For each key and each of `TYPE_GROUPS`, where its filters start. They end where the next start.
    starts: Vec<u32>,
    filters: Vec<Filter>,
    /// For each list of filters, their [`Filter::telling_ops`] together: of those that need no constant, and of all.
    telling_ops: Vec<u64>,
    asks_for_uniform_roots: bool,
}

/// The commonest types each have their own list of rules, and the last list is for all others.
const LISTED_TYPES: [Type; 3] = [Type::I32, Type::I64, Type::F32];
const TYPE_GROUPS: usize = LISTED_TYPES.len() + 1;
const PREFETCHED_FILTERS: usize = 16;

#[inline]
fn type_group(ty: Type) -> usize {
    LISTED_TYPES.iter().enumerate().fold(LISTED_TYPES.len(), |group, (index, &it)| if it == ty { index } else { group })
}

pub struct Match<'a, P> {
    pub payload: &'a P,
    /// The value at each node of the pattern.
    pub values: [Value; MAX_NODES],
    node_count: usize,
    inner: u32,
}

impl<P> Match<'_, P> {
    #[inline]
    pub fn value(&self, node: NodeIndex) -> Value {
        self.values[usize::from(node)]
    }

    pub fn node_count(&self) -> usize {
        self.node_count
    }

    /// The instructions below the root that the pattern took apart, outer ones first.
    pub fn inner(&self) -> impl Iterator<Item = Value> + '_ {
        (1..self.node_count).filter(|node| self.inner >> node & 1 != 0).map(|node| self.values[node])
    }
}

#[inline]
fn key(op: Op, imm: u64) -> usize {
    if op == Op::Intrinsic { Op::COUNT + imm as usize } else { op as usize }
}

/// What [`RuleSet::may_match`] needs to know of an instruction.
#[derive(Clone, Copy)]
pub struct Outline {
    place: usize,
    operand_ops: u64,
}

impl Outline {
    /// `operands` is [`Function::short_arg_data`].
    #[inline]
    pub fn new(data: &ValueData, operands: Option<[&ValueData; 3]>) -> Outline {
        let list = key(data.op, data.imm) * TYPE_GROUPS + type_group(data.ty);
        let operand_ops = operand_ops(operands);
        Outline { place: 2 * list + usize::from(has_constant_bit(operand_ops)), operand_ops }
    }
}

impl<P> Default for RuleSet<P> {
    fn default() -> Self {
        let (rules, starts, filters, telling_ops) = Default::default();
        RuleSet { rules, starts, filters, telling_ops, asks_for_uniform_roots: false }
    }
}

impl<P> TryFrom<Vec<FrozenRule<P>>> for RuleSet<P> {
    type Error = &'static str;

    fn try_from(frozen: Vec<FrozenRule<P>>) -> Result<Self, Self::Error> {
        let (mut by_key, mut asks_for_uniform_roots) = (Vec::<Vec<Filter>>::new(), false);
        let mut rules = Vec::with_capacity(frozen.len());
        for (index, FrozenRule { nodes, guards: conditions, payload }) in (0..).zip(frozen) {
            let [Node { op: Some(root), imm, .. }, ..] = nodes[..] else {
                return Err("the root of a pattern must be an operation");
            };
            if nodes.len() > MAX_NODES {
                return Err("a pattern has too many nodes");
            }
            let key = key(root, imm.unwrap_or(0));
            by_key.resize(by_key.len().max(key + 1), Vec::new());
            let mut guards = Guards::new();
            conditions.into_iter().for_each(|condition| Guard::add(condition, &mut guards));
            guards.extend((0..).zip(&nodes).filter_map(|(node, it)| Some(Guard::Same(node, it.same_as?))));
            guards.sort_by_key(Guard::cost);
            // The filter settles this one.
            let needs_uniform = guards.iter().any(|guard| matches!(guard, Guard::IsUniform(0)));
            guards.retain(|guard| !matches!(guard, Guard::IsUniform(0)));
            asks_for_uniform_roots |= needs_uniform;
            by_key[key].push(Filter::new(index, &nodes, needs_uniform));
            let branches = pattern::branches(&nodes)?;
            let inner = (0..).zip(&nodes).skip(1).map(|(node, it)| u32::from(it.is_instruction()) << node).sum();
            let types = nodes.into_iter().map(|node| node.types).collect();
            rules.push(Rule { branches, inner, root, types, guards, payload });
        }
        let (mut starts, mut filters) = (vec![0], Vec::new());
        for all in &by_key {
            for ty in LISTED_TYPES.map(Some).into_iter().chain([None]) {
                filters.extend(all.iter().filter(|filter| ty.is_none_or(|ty| filter.admits_type(ty))));
                starts.push(filters.len() as u32);
            }
        }
        let lists = starts.windows(2).map(|bounds| &filters[bounds[0] as usize..bounds[1] as usize]);
        let together = |list: &[Filter], has_constant: bool| {
            list.iter().filter(|it| has_constant || !it.needs_constant()).fold(0, |all, it| all | it.telling_ops())
        };
        let telling_ops = lists.flat_map(|list| [together(list, false), together(list, true)]).collect();
        Ok(RuleSet { rules, starts, filters, telling_ops, asks_for_uniform_roots })
    }
}

impl<P> RuleSet<P> {
    pub fn is_empty(&self) -> bool {
        self.rules.is_empty()
    }

    /// The operation at the root of each rule.
    pub fn root_ops(&self) -> impl Iterator<Item = Op> {
        self.rules.iter().map(|rule| rule.root)
    }

    pub fn payloads(&self) -> impl Iterator<Item = &P> {
        self.rules.iter().map(|rule| &rule.payload)
    }

    /// Whether any rule starts with this operation. `imm` matters only for an intrinsic.
    #[inline]
    pub fn has_rules_for(&self, op: Op, imm: u64) -> bool {
        !self.filters_for(op, imm, LISTED_TYPES.len()).is_empty()
    }

    /// A test of one word that spares most searches which would find nothing.
    #[inline]
    pub fn may_match(&self, outline: Outline) -> bool {
        self.telling_ops.get(outline.place).unwrap_or(&0) & outline.operand_ops != 0
    }

    #[inline]
    fn filters_for(&self, op: Op, imm: u64, group: usize) -> &[Filter] {
        let index = key(op, imm) * TYPE_GROUPS + group;
        self.starts.get(index..index + 2).map_or(&[], |bounds| &self.filters[bounds[0] as usize..bounds[1] as usize])
    }

    /// Starts to fetch what [`Self::may_match`] and [`Self::prefetch_filters`] read for a function's operations.
    #[inline(never)]
    pub fn prefetch_index(&self, function: &Function) {
        for op in function.made_ops() {
            let list = op as usize * TYPE_GROUPS;
            self.starts.get(list..=list + TYPE_GROUPS).into_iter().for_each(prefetch);
            self.telling_ops.get(2 * list..2 * (list + TYPE_GROUPS)).into_iter().for_each(prefetch);
        }
    }

    /// Starts to fetch the first filters for the newest value of each operation.
    #[inline(never)]
    pub fn prefetch_filters(&self, function: &Function) {
        for value in function.made_ops().into_iter().filter_map(|op| function.newest_with(op)) {
            let ValueData { op, ty, imm, .. } = function[value];
            let filters = self.filters_for(op, imm, type_group(ty));
            prefetch(&filters[..filters.len().min(PREFETCHED_FILTERS)]);
        }
    }

    /// Marks the rules that [`RuleSet::find_among`] can leave out.
    pub fn mark(&mut self, is_marked: impl Fn(&P) -> bool) {
        let rules = &self.rules;
        self.filters.iter_mut().filter(|it| is_marked(&rules[it.rule()].payload)).for_each(Filter::mark);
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
        self.find_among(function, context, root, facts, true)
    }

    /// The first rule that matches at `root`, of all or of those that are not marked.
    #[inline]
    pub fn find_among(
        &self,
        function: &Function,
        context: &Context,
        root: Value,
        facts: &mut dyn Facts,
        takes_marked: bool,
    ) -> Option<Match<'_, P>> {
        let data = &function[root];
        let filters = self.filters_for(data.op, data.imm, type_group(data.ty));
        if filters.is_empty() {
            return None;
        }
        let traits = Traits::of(function, root, !self.asks_for_uniform_roots || facts.is_uniform(root), takes_marked);
        let mut values = [root; MAX_NODES];
        for filter in filters.iter().filter(|filter| filter.admits(&traits)) {
            let rule @ Rule { branches, inner, types, guards, payload, .. } = &self.rules[filter.rule()];
            prefetch(rule);
            let mut search = Search { function, context, facts, types, guards, values: &mut values };
            if (data.ty.is_common() || types[0].contains(&context.types, data.ty)) && search.visit(branches) {
                return Some(Match { payload, values, node_count: types.len(), inner: *inner });
            }
        }
        None
    }
}
