//! A symbolic checker of allocation.
//!
//! It proves that on every path each operand of each instruction finds, in the place that it was given, what the
//! virtual register held there before allocation. It runs the function before and after side by side, and keeps for each
//! dword of each virtual register the places that hold it. Scalars follow wave edges and vectors lane edges. It shares
//! nothing with liveness, and reads moves, spills and reloads from the instructions that were emitted.

use std::collections::BTreeSet;

use amdgpu_ir::{Error, Result};
use amdgpu_isa::{Implicit, Reg, RegClass};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Context;
use super::moves::Place;
use super::target::{CLASSES, File};
use crate::liveness::{Cells, Constraints, accepted_kinds, copied_pieces, is_copy};
use crate::mir::{Function, Inst, Kind, Operand, abi};

/// A dword before allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Name {
    Cell(u32),
    Physical(Place),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Holder {
    /// The value is undefined, so any place will do.
    Anything,
    Const(u32),
    At(Place),
}

/// Stands for one value. Constants and the undefined value have their own.
type Token = u64;
const UNDEFINED: Token = u64::MAX;
const FIRST_UNKNOWN: Token = 1 << 32;

/// What holds each cell at the edge of a block, in order.
type Facts = Vec<(u32, Holder)>;

pub(super) struct Checker<'a> {
    before: &'a Function,
    after: &'a Function,
    /// For each instruction of `after`, whether allocation made it.
    is_new: &'a [Vec<bool>],
    lane_vgprs: &'a [u32],
    context: &'a Context<'a>,
    cells: Cells,
    is_vector: Vec<bool>,
    /// For each cell, the last block that could still read it.
    last_needed: Vec<u32>,
    has_def: Vec<bool>,
    names: FxHashMap<Name, Token>,
    contents: FxHashMap<Place, SmallVec<[Token; 2]>>,
    /// The unknown values that are known to equal a constant.
    constants: FxHashMap<Token, u32>,
    next_token: Token,
    /// What SGPRs hold as scratch addresses: an offset in the frame.
    addresses: FxHashMap<u16, u32>,
}

impl<'a> Checker<'a> {
    pub fn new(
        before: &'a Function,
        after: &'a Function,
        is_new: &'a [Vec<bool>],
        lane_vgprs: &'a [u32],
        context: &'a Context,
    ) -> Self {
        let cells = Cells::new(before);
        let mut is_vector = vec![false; cells.count()];
        before
            .registers
            .iter()
            .for_each(|(reg, it)| is_vector[cells.of_register(reg)].fill(it.class != RegClass::Sgpr));
        // Only edges to loop headers go back, so a block is never reached again once its outermost loop is left.
        let mut loop_ends: Vec<u32> = (0..before.blocks.len() as u32).collect();
        for (index, block) in (0..).zip(&before.blocks) {
            for header in block.wave_succs().into_iter().chain(block.lane_succs.iter().copied()) {
                loop_ends[header as usize] = loop_ends[header as usize].max(index + u32::from(header <= index));
            }
        }
        (1..loop_ends.len()).for_each(|index| loop_ends[index] = loop_ends[index].max(loop_ends[index - 1]));
        let (mut last_needed, mut has_def) = (vec![0; cells.count()], vec![false; cells.count()]);
        for (index, block) in before.blocks.iter().enumerate() {
            let mut written = BTreeSet::new();
            for inst in &block.insts {
                for cell in inst.uses().iter().flat_map(|&it| cells.of(it)).filter(|cell| !written.contains(cell)) {
                    last_needed[cell] = loop_ends[index];
                }
                written.extend(inst.defs().iter().flat_map(|&it| cells.of(it)));
            }
            written.into_iter().for_each(|cell| has_def[cell] = true);
        }
        let (names, contents, constants, addresses) = Default::default();
        Checker {
            before,
            after,
            is_new,
            lane_vgprs,
            context,
            cells,
            is_vector,
            last_needed,
            has_def,
            names,
            contents,
            constants,
            next_token: FIRST_UNKNOWN,
            addresses,
        }
    }

    pub fn run(mut self) -> Result<()> {
        let count = self.before.blocks.len();
        // On entry to each block, for scalars and for vectors. None until an edge has reached it.
        let mut entries: Vec<[Option<Facts>; 2]> = vec![[None, None]; count];
        entries[0] = [Some(Facts::new()), Some(Facts::new())];
        let (mut work, mut next) = (BTreeSet::from([0]), 0);
        // In whole sweeps: going back at once would solve inner loops again for each change of an outer one.
        while let Some(index) = work.range(next..).next().or(work.first()).copied() {
            work.remove(&index);
            next = index + 1;
            let block = &self.before.blocks[index];
            if entries[index][0].is_none() || block.has_lanes && entries[index][1].is_none() {
                continue;
            }
            self.enter(entries[index].iter().flatten().flatten());
            self.run_block(index)?;
            for (graph, successors) in [block.wave_succs(), block.lane_succs.clone()].into_iter().enumerate() {
                let facts = self.facts(graph == 1);
                for successor in successors {
                    let needed =
                        facts.iter().copied().filter(|&(cell, _)| self.last_needed[cell as usize] >= successor.max(1));
                    let entry = &mut entries[successor as usize][graph];
                    let met = entry
                        .as_ref()
                        .map_or_else(|| needed.clone().collect(), |old| meet(old, &needed.clone().collect::<Facts>()));
                    if entry.as_ref() != Some(&met) {
                        *entry = Some(met);
                        work.insert(successor as usize);
                    }
                }
            }
        }
        Ok(())
    }

    fn fresh(&mut self) -> Token {
        self.next_token += 1;
        self.next_token
    }

    fn enter<'b>(&mut self, facts: impl Iterator<Item = &'b (u32, Holder)>) {
        (self.names, self.contents, self.constants, self.addresses) = Default::default();
        for &(cell, holder) in facts {
            let token = FIRST_UNKNOWN * 2 + Token::from(cell) + (1 << 60);
            self.names.insert(Name::Cell(cell), if holder == Holder::Anything { UNDEFINED } else { token });
            match holder {
                Holder::Anything => {}
                Holder::Const(bits) => drop(self.constants.insert(token, bits)),
                Holder::At(place) => self.contents.entry(place).or_default().push(token),
            }
        }
    }

    fn constant_of(&self, token: Token) -> Option<u32> {
        u32::try_from(token).ok().or_else(|| self.constants.get(&token).copied())
    }

    fn facts(&self, of_vectors: bool) -> Facts {
        let mut places: FxHashMap<Token, Vec<Place>> = FxHashMap::default();
        for (&place, tokens) in
            self.contents.iter().filter(|(place, _)| of_vectors != matches!(place.file, File::Sgpr | File::Lane))
        {
            tokens.iter().for_each(|&token| places.entry(token).or_default().push(place));
        }
        let mut facts = Facts::new();
        for (&name, &token) in &self.names {
            let Name::Cell(cell) = name else { continue };
            if self.is_vector[cell as usize] == of_vectors {
                let constant = self.constant_of(token);
                let held = [Some(token), constant.map(Token::from)].into_iter().filter_map(|token| places.get(&token?));
                facts.extend(held.flatten().map(|&place| (cell, Holder::At(place))));
                facts.extend(constant.map(|bits| (cell, Holder::Const(bits))));
                facts.extend((token == UNDEFINED).then_some((cell, Holder::Anything)));
            }
        }
        facts.sort_unstable();
        facts.dedup();
        facts
    }

    fn name_of(&self, operand: Operand, dword: u8) -> Option<Name> {
        match operand {
            Operand::Virtual(part) => Some(Name::Cell(self.cells.of_part(part).start as u32 + u32::from(dword))),
            Operand::Physical(reg) => Some(Name::Physical(Place::of(reg).plus(dword.into()))),
            Operand::Off | Operand::Const(_) => None,
        }
    }

    /// What a dword of an operand holds before allocation.
    fn token_of(&mut self, operand: Operand, dword: u8) -> Token {
        let Some(name) = self.name_of(operand, dword) else {
            return if let Operand::Const(bits) = operand.slice(dword, 1) { bits } else { UNDEFINED };
        };
        if let Some(&token) = self.names.get(&name) {
            return token;
        }
        let token = self.fresh();
        match name {
            Name::Cell(cell) if !self.has_def[cell as usize] => return UNDEFINED,
            // EXEC, the stack pointer and the like hold themselves.
            Name::Physical(place)
                if place.file == File::Sgpr
                    && (place.index >= Reg::TTMP0.into() || place == Place::of(abi::STACK_POINTER)) =>
            {
                self.contents.entry(place).or_default().push(token);
            }
            _ => {}
        }
        self.names.insert(name, token);
        token
    }

    fn fault(&self, inst: &Inst, what: &str) -> Error {
        let (name, text) = (&self.before.name, self.before.print_inst(self.context.isa, inst));
        Error::new(inst.loc, format!("internal error: register allocation is wrong in '{name}': {what}, at `{text}`"))
    }

    fn run_block(&mut self, index: usize) -> Result<()> {
        let mut after = self.after.blocks[index].insts.iter().zip(&self.is_new[index]).peekable();
        let mut copied: Vec<&Inst> = Vec::new();
        for inst in self.before.blocks[index].insts.iter().map(Some).chain([None]) {
            if let Some(copy) = inst.filter(|inst| is_copy(inst) || inst.kind == Kind::Undef) {
                self.run_copy(copy);
                copied.push(copy);
                continue;
            }
            while let Some((moved, _)) = after.next_if(|(_, is_new)| **is_new) {
                self.run_move(moved).ok_or_else(|| self.fault(moved, "this move is not understood"))?;
            }
            // A physical register may be read with no operand that names it.
            for copy in copied.drain(..).filter(|copy| copy.operands[0].part().is_none()) {
                self.expect(copy.operands[0], copy.operands[0]).map_err(|what| self.fault(copy, what))?;
            }
            match (inst, after.next()) {
                (Some(old), Some((new, _))) if old.kind == new.kind => {
                    self.run_instruction(old, new).map_err(|what| self.fault(old, what))?;
                }
                (None, None) => {}
                (Some(inst), _) | (_, Some((inst, _))) => return Err(self.fault(inst, "the instructions differ")),
            }
        }
        Ok(())
    }

    fn run_copy(&mut self, inst: &Inst) {
        let mut written = Vec::new();
        let undefined = inst.defs().iter().map(|&def| (def, Operand::Off));
        let pieces: Vec<_> = if is_copy(inst) { copied_pieces(inst).collect() } else { undefined.collect() };
        for (to, from) in pieces {
            for dword in 0..to.dwords() {
                written.extend(self.name_of(to, dword).map(|name| (name, self.token_of(from, dword))));
            }
        }
        self.names.extend(written);
    }

    fn expect(&mut self, old: Operand, new: Operand) -> std::result::Result<(), &'static str> {
        let Operand::Physical(reg) = new else {
            return if old == new && old.part().is_none() { Ok(()) } else { Err("an operand has no register") };
        };
        for dword in 0..reg.dwords {
            let token = self.token_of(old, dword);
            let wanted = [Some(token), self.constant_of(token).map(Token::from)];
            let held = self.contents.get(&Place::of(reg).plus(dword.into()));
            if token != UNDEFINED && !held.into_iter().flatten().any(|&token| wanted.contains(&Some(token))) {
                return Err("a register does not hold the value that is read");
            }
        }
        Ok(())
    }

    fn check_operands(&self, old: &Inst, new: &Inst) -> std::result::Result<(), &'static str> {
        let isa = self.context.isa;
        let register = |index: usize| if let Operand::Physical(reg) = new.operands[index] { Some(reg) } else { None };
        let constraints = Constraints::of(old, self.before, isa);
        if constraints.ties.iter().any(|&(tied, def)| register(tied.into()) != register(def.into())) {
            return Err("tied operands differ");
        }
        for (index, part) in old.operands.iter().enumerate().filter_map(|(index, it)| Some((index, it.part()?))) {
            let reg = register(index).ok_or("an operand has no register")?;
            let kinds = accepted_kinds(old, index, self.before.registers[part.reg].class, isa);
            let is_tied = constraints.ties.iter().any(|&(tied, _)| usize::from(tied) == index);
            if !(is_tied || kinds.intersects(File::from(reg.class).kind())) || reg.dwords != part.dwords {
                return Err("an operand is in the wrong file");
            }
            if !u32::from(reg.index).is_multiple_of(File::from(reg.class).alignment(reg.dwords, &isa.limits)) {
                return Err("a tuple is not aligned");
            }
            if reg.class == RegClass::Vgpr
                && self.lane_vgprs.iter().any(|&it| (reg.index..reg.end()).contains(&(it as u16)))
            {
                return Err("an operand is in a VGPR that holds scalars");
            }
            for def in (0..usize::from(old.def_count)).filter(|&def| def != index) {
                let Some(other) = register(def).filter(|other| other.overlaps(reg)) else { continue };
                let is_early = match old.kind {
                    Kind::Real(opcode) => isa.info(opcode).operands[def].early_clobber,
                    Kind::Assembly(it) => self.before.assemblies[it as usize].early_clobbers >> def & 1 != 0,
                    _ => false,
                };
                let may_be_it = other == reg && (is_tied || constraints.accumulator == Some(index as u8));
                let is_defined = self
                    .cells
                    .of_part(part)
                    .any(|it| self.names.get(&Name::Cell(it as u32)).is_some_and(|&it| it != UNDEFINED));
                if index < old.def_count.into()
                    || is_early && !may_be_it && is_defined && constraints.accumulator != Some(index as u8)
                {
                    return Err("a result overlaps another operand");
                }
            }
        }
        Ok(())
    }

    fn run_instruction(&mut self, old: &Inst, new: &Inst) -> std::result::Result<(), &'static str> {
        self.check_operands(old, new)?;
        old.uses().iter().zip(new.uses()).try_for_each(|(&old, &new)| self.expect(old, new))?;
        let vcc = self.context.isa.vcc();
        match old.kind {
            Kind::Real(opcode) => {
                let info = self.context.isa.info(opcode);
                if info.reads.contains(Implicit::VCC) {
                    self.expect(Operand::Physical(vcc), Operand::Physical(vcc))?;
                }
                if info.writes.contains(Implicit::VCC) {
                    self.define(Operand::Physical(vcc), vcc);
                }
            }
            Kind::Assembly(index) => {
                self.before.assemblies[index as usize]
                    .clobbers
                    .iter()
                    .for_each(|&reg| self.define(Operand::Physical(reg), reg));
            }
            Kind::Call { callee } => {
                let counts = self.context.clobbers_of(callee);
                let numbered = CLASSES
                    .into_iter()
                    .flat_map(|class| (0..counts[class as usize]).map(move |it| Reg::new(class, it as u16, 1)));
                for reg in numbered.chain([abi::RETURN_ADDRESS, Reg::sgpr(Reg::VCC, 2)]) {
                    self.define(Operand::Physical(reg), reg);
                }
                self.expect(old.uses()[1], new.uses()[1])?;
            }
            _ => {}
        }
        for (&old, &new) in old.defs().iter().zip(new.defs()) {
            if let Operand::Physical(reg) = new {
                self.define(old, reg);
            }
        }
        Ok(())
    }

    fn define(&mut self, old: Operand, reg: Reg) {
        for dword in 0..reg.dwords {
            let token = self.fresh();
            self.names.extend(self.name_of(old, dword).map(|name| (name, token)));
            self.contents.insert(Place::of(reg).plus(dword.into()), SmallVec::from_slice(&[token]));
            if reg.is_scalar() {
                self.addresses.remove(&(reg.index + u16::from(dword)));
            }
        }
    }

    fn run_move(&mut self, inst: &Inst) -> Option<()> {
        let (roles, opcode) = (&self.context.target.roles, inst.opcode()?);
        let register = |index: usize| if let Operand::Physical(reg) = inst.operands[index] { Some(reg) } else { None };
        let constant = |index: usize| if let Operand::Const(bits) = inst.operands[index] { Some(bits) } else { None };
        let at = |index: usize| register(index).map(Place::of).map(Holder::At);
        let lane = |vgpr: usize| {
            let first = self.lane_vgprs.iter().position(|&it| Some(Reg::vgpr(it as u16, 1)) == register(vgpr))? as u32;
            Some(Place {
                file: File::Lane,
                index: first * u32::from(self.context.isa.limits.wave_size) + constant(2)? as u32,
            })
        };
        let address = |index: usize| match inst.operands[index] {
            Operand::Off => Some(0),
            Operand::Physical(abi::STACK_POINTER) => Some(0),
            _ => self.addresses.get(&register(index)?.index).copied(),
        };
        let slot = |base: usize| {
            let offset = address(base)? + inst.mods.offset as u32;
            Some(Place { file: File::Scratch, index: offset.checked_sub(self.before.frame_bytes)? / 4 })
        };
        let (to, from, dwords) = if roles.scratch_stores.contains(&opcode) {
            (slot(1)?, at(2), register(2)?.dwords)
        } else if opcode == roles.compare_unequal {
            return Some(());
        } else if opcode == roles.write_lane {
            (lane(0).filter(|_| register(0) == register(3))?, at(1), 1)
        } else if opcode == roles.add || opcode == roles.select {
            let (reg, sum) = (register(0)?, address(1).zip(constant(2)).map(|(base, offset)| base + offset as u32));
            self.define(Operand::Off, reg);
            self.addresses.extend(sum.map(|sum| (reg.index, sum)));
            return Some(());
        } else {
            let from = match opcode {
                _ if roles.scratch_loads.contains(&opcode) => Some(Holder::At(slot(2)?)),
                _ if opcode == roles.read_lane => Some(Holder::At(lane(1)?)),
                _ if opcode == roles.swap => at(3),
                _ => at(1),
            };
            (Place::of(register(0)?), from, register(0)?.dwords)
        };
        let read = |dword: u8| match from {
            Some(Holder::At(place)) => Some(self.contents.get(&place.plus(dword.into())).cloned().unwrap_or_default()),
            _ => Some(SmallVec::from_slice(&[constant(1)? >> (32 * dword) & 0xffff_ffff])),
        };
        let values = (0..dwords).map(read).collect::<Option<Vec<_>>>()?;
        if opcode == roles.swap {
            self.contents.insert(
                Place::of(register(1)?),
                self.contents.get(&Place::of(register(2)?)).cloned().unwrap_or_default(),
            );
        }
        for (dword, value) in (0..).zip(values) {
            self.contents.insert(to.plus(dword), value);
            if to.file == File::Sgpr {
                self.addresses.remove(&((to.index + dword) as u16));
            }
        }
        if opcode == roles.scalar_moves[0] && self.before.kernel.is_some() {
            self.addresses.extend(constant(1).map(|offset| (to.index as u16, offset as u32)));
        }
        Some(())
    }
}

/// What holds on both of two paths.
fn meet(a: &Facts, b: &Facts) -> Facts {
    let holds = |facts: &Facts, (cell, holder)| {
        [holder, Holder::Anything].iter().any(|&it| facts.binary_search(&(cell, it)).is_ok())
    };
    let mut met: Facts = a.iter().chain(b).copied().filter(|&fact| holds(a, fact) && holds(b, fact)).collect();
    met.sort_unstable();
    met.dedup();
    met
}
