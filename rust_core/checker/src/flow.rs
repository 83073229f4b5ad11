//! Carries what is still unsafe forwards along all paths, until nothing changes.
//!
//! A rule's first instruction leaves a fact about its registers. Later instructions move the fact's clocks until it
//! ends, and one of the rule's dangers that meets it before then is a finding.

use std::collections::{BTreeMap, BTreeSet};

use amdgpu_isa::{Isa, Opcode, Unit};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::Report;
use crate::graph::Graph;
use crate::rules::{Danger, KindSet, MAX_CLOCKS, Relation, Rule, Rules};
use crate::step::{HARDWARE_REGISTERS, Places, Step, overlap};

/// The hardware register that turns the interlocks between vector instructions and memory off.
const SCHEDULING_MODE: u16 = HARDWARE_REGISTERS.start + 26;

#[derive(Clone)]
struct Fact {
    rule: u16,
    places: Places,
    /// The least that each clock has moved, over the paths.
    ages: [u8; MAX_CLOCKS],
    /// One of the steps that left it.
    origin: usize,
}

struct Flow<'a> {
    isa: &'a Isa,
    steps: &'a [Step],
    rules: &'a Rules,
    /// Of each step.
    kinds: Vec<KindSet>,
    expert_mode: bool,
    /// From a rule and an origin to the first step that it endangers.
    violations: BTreeMap<(u16, usize), usize>,
}

pub fn check(graph: &Graph, rules: &Rules, report: &mut Report) {
    let (isa, steps) = (report.isa, &graph.steps[..]);
    let expert_mode = steps.iter().any(|step| step.touched(true).any(|places| places.start == SCHEDULING_MODE));
    let mut flow =
        Flow { isa, steps, rules, kinds: classify(isa, steps, rules), expert_mode, violations: BTreeMap::new() };
    let mut states: Vec<Vec<Fact>> = vec![Vec::new(); graph.blocks.len()];
    let mut pending: BTreeSet<usize> = (0..graph.blocks.len()).collect();
    let mut next = 0;
    // In sweeps, so that a loop's back edges are gathered before its body is walked again.
    while let Some(&index) = pending.range(next..).next().or(pending.first()) {
        pending.remove(&index);
        next = index + 1;
        let (block, mut facts) = (&graph.blocks[index], states[index].clone());
        block.steps.clone().for_each(|step| flow.pass(step, &mut facts));
        for &successor in &block.successors {
            if facts.iter().filter(|&fact| flow.add(fact.clone(), &mut states[successor])).count() != 0 {
                pending.insert(successor);
            }
        }
    }
    for ((rule, origin), step) in flow.violations {
        let rule = &rules.rules[usize::from(rule)];
        let problem = format!("needs {} after {}", rule.remedy, report.describe(steps[origin].address));
        report.at_instruction(steps[step].address, &rule.name, &problem);
    }
}

fn classify(isa: &Isa, steps: &[Step], rules: &Rules) -> Vec<KindSet> {
    let mut by_row: FxHashMap<Opcode, Vec<u8>> = FxHashMap::default();
    let kinds_of = |step: &Step| {
        let info = isa.info(step.inst.opcode);
        let of_row =
            || (0..).zip(&rules.kinds).filter(|(_, kind)| kind.has_row(info)).map(|(index, _)| index).collect();
        let candidates = by_row.entry(step.inst.opcode).or_insert_with(of_row);
        candidates.iter().copied().filter(|&index| rules.kinds[usize::from(index)].has_step(step)).collect()
    };
    steps.iter().map(kinds_of).collect()
}

impl<'a> Flow<'a> {
    fn rule(&self, fact: &Fact) -> &'a Rule {
        &self.rules.rules[usize::from(fact.rule)]
    }

    /// Whether `facts` did not already imply it.
    fn add(&self, new: Fact, facts: &mut Vec<Fact>) -> bool {
        // Taking the least of two clocks at once could invent a path, so the short ones keep facts apart.
        let clocks = &self.rule(&new).clocks;
        let alike =
            |old: &Fact| (1..clocks.len()).all(|clock| clocks[clock].limit != 2 || old.ages[clock] == new.ages[clock]);
        let Some(old) = facts.iter_mut().find(|old| old.rule == new.rule && old.places == new.places && alike(old))
        else {
            facts.push(new);
            return true;
        };
        let ages = std::array::from_fn(|clock| old.ages[clock].min(new.ages[clock]));
        let changed = ages != old.ages;
        if changed {
            *old = Fact { ages, ..new };
        }
        changed
    }

    fn endangers(&self, fact: &Fact, danger: &Danger, step: &Step) -> bool {
        if danger.once_moved.is_some_and(|clock| fact.ages[clock] == 0) {
            return false;
        }
        let Some(access) = &danger.side.access else { return true };
        access.places(step).any(|places| {
            overlap(&places, &fact.places)
                && match danger.relation {
                    Relation::Overlap => true,
                    Relation::Same => places == fact.places,
                    Relation::NotSame => places != fact.places,
                    Relation::OtherOpcode => step.inst.opcode != self.steps[fact.origin].inst.opcode,
                }
        })
    }

    fn pass(&mut self, index: usize, facts: &mut Vec<Fact>) {
        let (step, kinds) = (&self.steps[index], self.kinds[index]);
        let info = self.isa.info(step.inst.opcode);
        let waits: SmallVec<[(u8, u8); 8]> = match info.unit {
            Unit::Control | Unit::Salu => self.rules.waits(self.isa, step).collect(),
            _ => SmallVec::new(),
        };
        let nop_states = if info.name == "s_nop" { (step.immediate(self.isa) & 15) as u8 + 1 } else { 1 };
        let new = self.facts_of(index, facts);
        let overwrites =
            |fact: &Fact| step.touched(true).any(|places| overlap(&(2 * places.start..2 * places.end), &fact.places));
        let finished =
            facts.iter().filter(|fact| self.rule(fact).in_order && overwrites(fact)).map(|fact| fact.ages[0]).min();
        facts.retain_mut(|fact| {
            let rule = self.rule(fact);
            if rule.dangers.iter().any(|danger| danger.side.kinds.meets(kinds) && self.endangers(fact, danger, step)) {
                self.violations.entry((fact.rule, fact.origin)).or_insert(index);
            }
            let ended = (rule.ends_at_overwrite && overwrites(fact))
                || (rule.in_order && finished.is_some_and(|age| age <= fact.ages[0]));
            !ended
                && rule.clocks.iter().zip(&mut fact.ages).all(|(clock, age)| {
                    if clock.kinds.meets(kinds) {
                        *age += if clock.counts_nop_states { nop_states } else { 1 };
                    }
                    *age < clock.limit
                        && !waits.iter().any(|&(counter, count)| {
                            clock.counter == Some(counter) && count + u8::from(clock.by_later) <= *age
                        })
                })
        });
        for fact in new {
            self.add(fact, facts);
        }
    }

    /// What the step leaves, given the facts that hold before it.
    fn facts_of(&self, origin: usize, facts: &[Fact]) -> SmallVec<[Fact; 8]> {
        let (step, mut new) = (&self.steps[origin], SmallVec::<[Fact; 8]>::new());
        for (number, rule) in (0..).zip(&self.rules.rules) {
            if !rule.first.kinds.meets(self.kinds[origin]) || (rule.expert_only && !self.expert_mode) {
                continue;
            }
            let fact = |places| Fact { rule: number, places, ages: [0; MAX_CLOCKS], origin };
            let Some(access) = &rule.first.access else {
                new.push(fact(0..0));
                continue;
            };
            for places in access.places(step) {
                let earlier = |rule| facts.iter().chain(&new).filter(move |fact| fact.rule == rule);
                if rule.after.is_none_or(|rule| earlier(rule).any(|fact| overlap(&fact.places, &places))) {
                    new.push(fact(places));
                }
            }
        }
        new
    }
}
