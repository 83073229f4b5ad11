//! Lays a function's blocks out as [`Code`], expanding pseudo items and choosing short encodings.

use amdgpu_isa::{Inst, Operand, Reg, RegClass, Words};

use super::code::{Action, Code, Machine, Node, NodeId, Request, Run};
use super::footprint::tag;
use super::kernel::Usage;
use super::target::{Indexing, Step};
use super::tidy::{only_ends, tidy};
use super::{Access, BlockIndex, Condition, Exit, Fault, Location, Ordering, SymbolRef, assembly};
use crate::mir::{self, Block, Function, Kind, abi};

const UNALLOCATED: &str = "registers have to be allocated before code is emitted";

/// A block, or past them a label of inline assembly.
pub(super) type Label = u32;

pub(super) fn register(operand: mir::Operand) -> Result<Reg, String> {
    if let mir::Operand::Physical(reg) = operand { Ok(reg) } else { Err(UNALLOCATED.into()) }
}

pub(super) struct Lowering<'a> {
    pub machine: Machine<'a>,
    pub code: Code,
    usage: Usage,
    /// The run that each label starts.
    pub labels: Vec<Option<u32>>,
    location: Location,
    /// For each global variable that the loader supplies, the variable that holds its address.
    slots: &'a [Option<u32>],
    is_indexing: bool,
    /// The workgroup is one wave, which never has to wait for another.
    is_alone: bool,
    /// Where in `order` VCC was last written whole.
    whole_vcc_write: Option<u32>,
}

impl Lowering<'_> {
    fn run_start(&self) -> u32 {
        self.code.runs.last().map_or(0, |run| run.end)
    }

    pub fn end_run(&mut self, target: Option<Label>, falls_through: bool) {
        self.code.runs.push(Run { end: self.code.order.len() as u32, target, falls_through });
    }

    pub fn place(&mut self, label: Label) {
        if self.run_start() < self.code.order.len() as u32 {
            self.end_run(None, true);
        }
        self.labels[label as usize] = Some(self.code.runs.len() as u32);
    }

    pub fn inst(&mut self, inst: Inst, action: Action) {
        self.encoded(&inst, self.machine.isa.encoding(&inst), action);
    }

    /// Adds an instruction with all that its kind needs around it.
    fn encoded(&mut self, inst: &Inst, encoding: Option<Words>, action: Action) {
        let target = self.machine.target;
        let class = target.class(inst.opcode);
        let is_scratch_base = |reg: Reg| reg.overlaps(Reg::sgpr(Reg::FLAT_SCRATCH_BASE, 2));
        if !target.before_scratch_base.is_empty() && inst.operands().iter().flat_map(|it| it.reg()).any(is_scratch_base)
        {
            self.steps(&target.before_scratch_base);
        }
        if !class.before.is_empty() {
            self.steps(&class.before);
        }
        self.bare(inst, encoding, action);
        if !class.after.is_empty() {
            self.steps(&class.after);
        }
    }

    fn bare(&mut self, inst: &Inst, encoding: Option<Words>, action: Action) {
        let position = self.code.order.len() as u32;
        let id = self.code.add(self.machine, inst, encoding, action, self.location);
        self.code.order.push(id);
        let node = &mut self.code.nodes[id as usize];
        self.usage.add(&node.footprint, self.machine.isa.limits.sgprs);
        match self.machine.class(node).indexing {
            Indexing::Begins => self.is_indexing = true,
            Indexing::Ends => self.is_indexing = false,
            Indexing::None if !self.is_indexing => {}
            Indexing::None | Indexing::Itself => node.footprint.widen(),
        }
        if node.footprint.written & tag::VCC != 0 || action == Action::Call {
            let is_whole = node.footprint.writes().any(|touch| touch.is(tag::VCC) && touch.span.len() == 2);
            self.whole_vcc_write = (is_whole && !node.unit.is_memory()).then_some(position);
        }
    }

    fn shortest(&mut self, mut inst: Inst) {
        let encoding = self.machine.isa.shorten(&mut inst);
        self.bare(&inst, encoding, Action::Plain);
    }

    fn request(&mut self, request: Request) {
        self.code.order.push(self.code.nodes.len() as NodeId);
        self.code.nodes.push(Node::request(request, self.location));
        self.code.has_requests = true;
    }

    fn steps(&mut self, steps: &[Step]) {
        for step in steps {
            match step {
                Step::Inst(template) => self.shortest(template.fill(&[])),
                Step::Drain(counters) => self.request(Request::Drain(*counters)),
                Step::FinishLdsCopies => self.request(Request::FinishLdsCopies),
            }
        }
    }

    /// Waits for what the cache bits of an access that is not atomic ask for.
    fn prepare_plain_access(&mut self, inst: &Inst) {
        let drains = self.machine.target.class(inst.opcode).drains_with_cache;
        if let Some((_, counters)) = drains.filter(|&(bits, _)| inst.mods.cache & bits == bits) {
            self.request(Request::Drain(counters));
        }
    }

    fn selected(&mut self, inst: &mut Inst) {
        self.prepare_plain_access(inst);
        if self.machine.target.class(inst.opcode).reads_past_source {
            return self.keep_source_off_the_end(*inst);
        }
        let encoding = self.machine.isa.shorten(inst);
        self.encoded(inst, encoding, Action::Plain);
    }

    /// Makes the wave own the VGPR after the first source, or moves that source where no VGPR can follow it.
    fn keep_source_off_the_end(&mut self, mut inst: Inst) {
        let isa = self.machine.isa;
        let source = inst.operands()[usize::from(isa.info(inst.opcode).defs)].reg();
        let end = source.filter(|reg| reg.class == RegClass::Vgpr).map_or(0, Reg::end);
        let (Some(swap), true) = (&self.machine.target.roles.swap, end == isa.limits.vgprs) else {
            self.usage.vgprs = self.usage.vgprs.max(u32::from(end) + 1);
            return self.inst(inst, Action::Plain);
        };
        let last_pair = Reg::vgpr(end - 2, 2);
        let is_free =
            |pair: &Reg| !inst.operands().iter().filter_map(|operand| operand.reg()).any(|reg| reg.overlaps(*pair));
        let spare = (0..end).step_by(2).map(|index| Reg::vgpr(index, 2)).find(is_free).unwrap_or(last_pair);
        for operand in inst.operands_mut() {
            if let Some(reg) = operand.reg().filter(|reg| reg.overlaps(last_pair)) {
                *operand = Reg::vgpr(reg.index - last_pair.index + spare.index, reg.dwords).into();
            }
        }
        let swaps = [0, 1].map(|half| swap.fill(&[last_pair.part(half, 1).into(), spare.part(half, 1).into()]));
        swaps.into_iter().chain([inst]).chain(swaps).for_each(|inst| self.inst(inst, Action::Plain));
    }

    fn address(&mut self, dest: Reg, symbol: SymbolRef, addend: i64) {
        let roles = &self.machine.target.roles;
        let slot = if let SymbolRef::Data(index) = symbol { self.slots[index as usize] } else { None };
        let reference = self.code.references.len() as u32;
        self.code.references.push(slot.map_or((symbol, addend), |slot| (SymbolRef::Data(slot), 0)));
        let halves = [0, 1].map(|half| Operand::Reg(dest.part(half, 1)));
        for (index, template) in roles.get_pc.iter().enumerate() {
            self.inst(
                template.fill(&[dest.into(), halves[1]]),
                if index == 0 { Action::Anchor } else { Action::Plain },
            );
        }
        let add = |half: usize, addend| roles.add_halves[half].fill(&[halves[half], addend]);
        self.inst(add(0, Operand::Literal(0)), Action::Low(reference));
        self.inst(add(1, Operand::Literal(0)), Action::High(reference));
        if let Some((_, load)) = roles.scalar_loads.iter().find(|(dwords, _)| slot.is_some() && *dwords == 2) {
            self.inst(load.fill(&[dest.into(), dest.into()]), Action::Plain);
            for half in (0..2).filter(|_| addend != 0) {
                self.selected(&mut add(half, Operand::Const((addend >> (32 * half)) as u32 as u64)));
            }
        }
    }

    fn access(&mut self, mut inst: Inst, access: Access) {
        let Machine { isa, target } = self.machine;
        let recipe = target.memory_model.access(isa.info(inst.opcode), access);
        inst.mods.cache |= recipe.map_or(0, |recipe| recipe.cache);
        if access.ordering == Ordering::None {
            self.prepare_plain_access(&inst);
        }
        self.steps(recipe.map_or(&[], |recipe| &recipe.before));
        self.inst(inst, if access.asynchronous { Action::AsynchronousCopy } else { Action::Plain });
        self.steps(recipe.map_or(&[], |recipe| &recipe.after));
    }

    fn item(&mut self, item: &mir::Inst, function: &Function) -> Result<(), String> {
        let Machine { isa, target } = self.machine;
        match item.kind {
            Kind::Real(opcode) => {
                let mut inst = Inst::new(opcode, &[]).with_form(item.form).with_mods(item.mods);
                for &operand in item.operands.iter().take(isa.info(opcode).operands.len()) {
                    inst.push(match operand {
                        mir::Operand::Off => Operand::Off,
                        mir::Operand::Const(bits) => Operand::Const(bits),
                        _ => Operand::Reg(register(operand)?),
                    });
                }
                match item.memory.map(|id| function.memory[id].access) {
                    Some(access) if access != Access::default() => self.access(inst, access),
                    _ => self.selected(&mut inst),
                }
            }
            Kind::Fence { ordering, scope, spaces } => {
                let recipe = target.memory_model.fence(ordering, scope, spaces);
                self.steps(&recipe.before);
                self.steps(&recipe.after);
            }
            Kind::Barrier if self.is_alone => {}
            Kind::Barrier => self.steps(&target.roles.barrier),
            Kind::Address { symbol } => self.address(register(item.operands[0])?, symbol, 0),
            Kind::Call { .. } => {
                let operands = [abi::RETURN_ADDRESS.into(), register(item.uses()[0])?.into()];
                self.inst(target.roles.call.fill(&operands), Action::Call);
            }
            Kind::Assembly(index) => {
                let text = assembly::spell(&function.assemblies[index as usize], &item.operands)?;
                self.assembly(&text).map_err(|error| format!("in inline assembly: {error}"))?
            }
            Kind::AsyncMark => self.request(Request::Mark),
            Kind::WaitAsyncMark(left) => self.request(Request::WaitForMark(left)),
            Kind::Inputs | Kind::Results | Kind::ScheduleBarrier(_) => {}
            Kind::Copy | Kind::Concat | Kind::Undef | Kind::FrameSize => return Err(UNALLOCATED.into()),
        }
        Ok(())
    }

    fn jump(&mut self, blocks: &[Block], target: BlockIndex, next: Option<BlockIndex>) {
        if Some(target) == next {
        } else if only_ends(&blocks[target as usize]) {
            self.exit(blocks, Exit::EndProgram, next);
        } else {
            self.inst(self.machine.target.roles.jump.fill(&[]), Action::Branch);
            self.end_run(Some(target), false);
        }
    }

    fn exit(&mut self, blocks: &[Block], exit: Exit, next: Option<BlockIndex>) {
        let roles = &self.machine.target.roles;
        match exit {
            Exit::Jump(target) => self.jump(blocks, target, next),
            Exit::Branch { condition, taken, otherwise } if Some(taken) == next && taken != otherwise => {
                self.exit(
                    blocks,
                    Exit::Branch { condition: condition.inverse(), taken: otherwise, otherwise: taken },
                    next,
                );
            }
            Exit::Branch { condition, taken, otherwise } => {
                let may_be_stale = self.whole_vcc_write.is_none_or(|position| position < self.run_start());
                if let (Condition::Vccz | Condition::Vccnz, Some(refresh), true) =
                    (condition, &roles.refresh_vccz, may_be_stale)
                {
                    self.inst(refresh.fill(&[]), Action::Plain);
                }
                self.inst(roles.branches[condition as usize].fill(&[]), Action::Branch);
                self.end_run(Some(taken), true);
                self.jump(blocks, otherwise, next);
            }
            Exit::Return(address) => {
                self.inst(roles.ret.fill(&[address.into()]), Action::Return);
                self.end_run(None, false);
            }
            Exit::EndProgram | Exit::Unreachable if next.is_some_and(|next| only_ends(&blocks[next as usize])) => {}
            Exit::EndProgram | Exit::Unreachable => {
                self.inst(roles.end_program.fill(&[]), Action::Plain);
                self.end_run(None, false);
            }
        }
    }
}

pub(super) fn lower(function: &mut Function, machine: Machine, slots: &[Option<u32>]) -> Result<(Code, Usage), Fault> {
    if function.blocks.is_empty() {
        function.blocks.push(Block::default());
    }
    let layout = tidy(&mut function.blocks, machine.isa);
    let blocks = &function.blocks;
    let items: usize = blocks.iter().map(|block| block.insts.len() + 1).sum();
    let kernel = function.kernel.as_deref();
    let wave = 1..=machine.isa.limits.wave_size.into();
    let mut lowering = Lowering {
        machine,
        code: Code {
            nodes: Vec::with_capacity(items + items / 2 + 8),
            order: Vec::with_capacity(items + 8),
            runs: Vec::with_capacity(2 * layout.len()),
            is_callable: kernel.is_none(),
            ..Code::default()
        },
        usage: Usage::default(),
        labels: vec![None; blocks.len()],
        location: function.loc.0,
        slots,
        is_indexing: false,
        is_alone: kernel.is_some_and(|kernel| wave.contains(&kernel.metadata.max_flat_workgroup_size)),
        whole_vcc_write: None,
    };
    match kernel {
        Some(kernel) => machine.target.entry_code(kernel).for_each(|inst| lowering.shortest(inst)),
        None => machine.target.waits.at_entry().into_iter().for_each(|(_, inst)| lowering.inst(inst, Action::Plain)),
    }
    for (position, &index) in layout.iter().enumerate() {
        let block = &blocks[index as usize];
        lowering.place(index);
        for inst in &block.insts {
            lowering.location = inst.loc.0;
            lowering.item(inst, function).map_err(|message| Fault { message, location: inst.loc.0 })?;
        }
        if block.loc.0 != 0 {
            lowering.location = block.loc.0;
        }
        lowering.exit(blocks, block.exit, layout.get(position + 1).copied());
    }
    let Lowering { mut code, usage, labels, .. } = lowering;
    for run in &mut code.runs {
        run.target = run.target.and_then(|label| labels[label as usize]);
    }
    Ok((code, usage))
}
