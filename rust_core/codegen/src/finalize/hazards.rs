//! Hazards between two instructions that the hardware does not interlock, from the rows of `targets/hazards.py`.

use amdgpu_isa::Opcode;
use serde::Deserialize;

use super::code::{Code, Insertion, Machine, Node, traits};
use super::flow::{self, Tracker};
use super::footprint::{FILE_COMBINATIONS, Selector, Span, Touch, members};
use super::opcodes::Concerns;
use super::target::Template;

/// Bit `i` stands for rule `i`.
type RuleSet = u128;

#[derive(Clone, Debug, Deserialize)]
struct Rule {
    first: Matcher,
    /// If present, the hazard only exists once such an instruction has come after the first.
    between: Option<Matcher>,
    second: Matcher,
    /// The registers that matter in each. With none for the second, any such instruction is at risk.
    first_operands: Option<Selector>,
    second_operands: Option<Selector>,
    relation: Relation,
    /// How many instructions of the clock's kind must lie between the two.
    distance: u8,
    clock: Clock,
    /// One such instruction in between ends the hazard; so do two of the next kind.
    ended_by: Option<Matcher>,
    ended_by_two: Option<Matcher>,
    fix: Fix,
}

#[derive(Clone, Debug, Deserialize)]
struct Matcher {
    classes: Vec<u8>,
    with: u8,
    without: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Relation {
    Overlap,
    OtherOpcode,
    /// All but the same opcode on exactly the same registers, which is how results are accumulated.
    Unchained,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Clock {
    WaitStates,
    VectorInstructions,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Fix {
    Nops,
    /// This vector instruction, as often as the distance asks.
    Pad(Template),
    /// `wait_alu` with this field.
    WaitAlu(u32),
}

/// For each of the five matchers of a rule, in their order, the rules that something satisfies.
type Matches = [RuleSet; 5];
const FIRST: usize = 0;
const BETWEEN: usize = 1;
const SECOND: usize = 2;
const ENDS: usize = 3;
const HALF_ENDS: usize = 4;

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Vec<Rule>")]
pub(super) struct HazardRules {
    rules: Vec<Rule>,
    by_class: Vec<Matches>,
    by_traits: Vec<Matches>,
    /// For each set of register files, the rules whose first instruction may write just those.
    by_written_files: Vec<RuleSet>,
}

impl TryFrom<Vec<Rule>> for HazardRules {
    type Error = String;

    fn try_from(rules: Vec<Rule>) -> Result<Self, String> {
        if rules.len() > RuleSet::BITS as usize {
            return Err(format!("a target can have at most {} hazard rules", RuleSet::BITS));
        }
        let mut by_class = vec![Matches::default(); usize::from(u8::MAX) + 1];
        let mut by_traits = vec![Matches::default(); traits::COMBINATIONS];
        let mut by_written_files = vec![0; FILE_COMBINATIONS];
        for (index, rule) in rules.iter().enumerate() {
            let Rule { first, between, second, ended_by, ended_by_two, .. } = rule;
            let matchers = [Some(first), between.as_ref(), Some(second), ended_by.as_ref(), ended_by_two.as_ref()];
            for (part, matcher) in matchers.into_iter().enumerate() {
                let Some(Matcher { classes, with, without }) = matcher else { continue };
                classes.iter().for_each(|&class| by_class[usize::from(class)][part] |= 1 << index);
                for present in (0..traits::COMBINATIONS as u8).filter(|set| set & with == *with && set & without == 0) {
                    by_traits[usize::from(present)][part] |= 1 << index;
                }
            }
            let needed = rule.first_operands.and_then(Selector::files_if_only_written);
            for (files, rules) in (0..).zip(&mut by_written_files) {
                *rules |= RuleSet::from(needed.is_none_or(|needed| needed & files != 0)) << index;
            }
        }
        Ok(Self { rules, by_class, by_traits, by_written_files })
    }
}

impl HazardRules {
    /// Whether it matters to any rule that an instruction has this trait.
    pub fn mentions(&self, wanted: u8) -> bool {
        (0..traits::COMBINATIONS).any(|set| self.by_traits[set] != self.by_traits[set ^ usize::from(wanted)])
    }

    #[inline]
    fn matching(&self, node: &Node, part: usize) -> RuleSet {
        self.by_class[usize::from(node.class)][part] & self.by_traits[usize::from(node.traits)][part]
    }

    #[inline]
    fn started_by(&self, node: &Node) -> RuleSet {
        self.matching(node, FIRST) & self.by_written_files[usize::from(node.footprint.written)]
    }
}

/// A first instruction that is still too close.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Open {
    rule: u8,
    span: Span,
    opcode: Opcode,
    armed: bool,
    half_ended: bool,
    left: u8,
}

impl Open {
    fn endangers(&self, rule: &Rule, opcode: Opcode, touches: &[Touch]) -> bool {
        let same_opcode = self.opcode == opcode;
        let Some(selector) = rule.second_operands else { return true };
        touches.iter().any(|touch| {
            let exempt = match rule.relation {
                Relation::Overlap => false,
                Relation::OtherOpcode => same_opcode,
                Relation::Unchained => same_opcode && touch.span == self.span,
            };
            touch.span.overlaps(self.span) && selector.takes(touch) && !exempt
        })
    }
}

struct Hazards<'a, 'code> {
    machine: &'a Machine<'a>,
    code: &'code Code,
    table: &'a HazardRules,
    /// The rules that anything in this function, or outside it, can be the second instruction of.
    relevant: RuleSet,
}

impl<'a> Hazards<'a, '_> {
    fn rule(&self, open: &Open) -> &'a Rule {
        &self.table.rules[usize::from(open.rule)]
    }

    fn pass_time(&self, state: &mut Vec<Open>, wait_states: u8, vector_instructions: u8) {
        state.retain_mut(|open| {
            let passed = if self.rule(open).clock == Clock::WaitStates { wait_states } else { vector_instructions };
            open.left = open.left.saturating_sub(passed);
            open.left > 0
        });
    }

    fn fix(&self, state: &mut Vec<Open>, open: Open, position: u32, out: &mut Vec<Insertion<'a>>) {
        let target = self.machine.target;
        match &self.rule(&open).fix {
            Fix::Nops => {
                let count = u32::from(open.left).min(target.longest_nop);
                out.push(target.roles.nop.before(position, count - 1));
                self.pass_time(state, count as u8, 0);
            }
            Fix::Pad(template) => {
                out.push(template.before(position, 0));
                // Padding of another kind may not count, so it only helps the rules that use the same.
                state.retain_mut(|other| {
                    let helps = matches!(&self.rule(other).fix, Fix::Pad(its) if its.opcode() == template.opcode());
                    other.left -= u8::from(helps);
                    other.left > 0
                });
            }
            &Fix::WaitAlu(field) => {
                out.extend(target.roles.wait_alu.iter().map(|wait| wait.before(position, field)));
                state.retain(|other| !matches!(self.rule(other).fix, Fix::WaitAlu(its) if its == field));
            }
        }
    }

    fn advance(&self, state: &mut Vec<Open>, node: &Node) {
        let [arms, ends, half_ends] = [BETWEEN, ENDS, HALF_ENDS].map(|part| self.table.matching(node, part));
        if arms | ends | half_ends != 0 {
            state.retain_mut(|open| {
                let has = |set: RuleSet| set >> open.rule & 1 != 0;
                let ended = has(ends) || (open.half_ended && has(half_ends));
                open.armed |= has(arms);
                open.half_ended |= has(half_ends);
                !ended
            });
        }
        let target = self.machine.target;
        let nop = &target.roles.nop;
        let field = if node.opcode == nop.opcode() { nop.field_of(&self.code.unselected(node)) } else { None };
        let extra = field.map_or(0, |field| field % target.longest_nop);
        self.pass_time(state, extra as u8 + 1, node.unit.is_valu().into());
    }

    /// Fixes the hazards that `node` is the second instruction of, and moves the others past it.
    #[inline(never)]
    fn pass(&self, state: &mut Vec<Open>, node: &Node, position: u32, settle: bool, out: &mut Vec<Insertion<'a>>) {
        let settle = settle || node.leaves_function();
        let at_risk = self.table.matching(node, SECOND);
        let is_due = |open: &&Open| {
            let is_spared =
                self.rule(open).second_operands.is_some() & (open.span.marks() & node.footprint.marks() == 0);
            settle
                || (at_risk >> open.rule & 1 != 0) & open.armed & !is_spared
                    && open.endangers(self.rule(open), node.opcode, self.code.touches(node))
        };
        while let Some(&worst) = state.iter().filter(is_due).max_by_key(|open| open.left) {
            self.fix(state, worst, position, out);
        }
        self.advance(state, node);
    }

    #[inline(never)]
    fn open(&self, state: &mut Vec<Open>, node: &Node, rules: RuleSet) {
        for index in members(rules) {
            let rule = &self.table.rules[index];
            let (opcode, armed) = (node.opcode, rule.between.is_none());
            let open = |span| Open { rule: index as u8, span, opcode, armed, half_ended: false, left: rule.distance };
            match rule.first_operands {
                None => state.push(open(Span::default())),
                Some(selector) => {
                    let touches = self.code.touches(node).iter().filter(|touch| selector.takes(touch));
                    touches.for_each(|touch| state.push(open(touch.span)));
                }
            }
        }
    }
}

impl<'a> Tracker for Hazards<'a, '_> {
    type State = Vec<Open>;
    type Need = Insertion<'a>;

    fn join(&self, into: &mut Vec<Open>, from: &Vec<Open>) -> bool {
        let mut changed = false;
        for open in from {
            match into.iter_mut().find(|known| Open { left: open.left, ..**known } == *open) {
                Some(known) if known.left >= open.left => continue,
                Some(known) => known.left = open.left,
                None => into.push(*open),
            }
            changed = true;
        }
        changed
    }

    #[inline]
    fn step(&mut self, state: &mut Vec<Open>, node: &Node, position: u32, settle: bool, out: &mut Vec<Self::Need>) {
        if !state.is_empty() {
            self.pass(state, node, position, settle, out);
        }
        let started = self.table.started_by(node) & self.relevant;
        if started != 0 {
            self.open(state, node, started);
        }
    }
}

pub(super) fn resolve_hazards(code: &mut Code, machine: &Machine) {
    let (table, census) = (&machine.target.hazards, &code.census);
    let unite = |[first, second]: [RuleSet; 2], more: &Matches| [first | more[FIRST], second | more[SECOND]];
    let by_class = census.classes().map(|class| &table.by_class[class]).fold([0; 2], unite);
    let by_traits = members(census.traits).map(|traits| &table.by_traits[traits]).fold([0; 2], unite);
    let at_risk = if census.concerns.contains(Concerns::LEAVES) { RuleSet::MAX } else { by_class[1] & by_traits[1] };
    let relevant = by_class[0] & by_traits[0] & at_risk;
    if relevant != 0 {
        let fixes = flow::solve(code, &mut Hazards { machine, code, table, relevant }, Vec::new());
        code.insert(machine, &fixes);
    }
}
