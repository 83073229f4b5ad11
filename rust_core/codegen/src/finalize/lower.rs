//! Lays a function's blocks out as [`Code`], expanding pseudo items and choosing short encodings.

use amdgpu_isa::{Inst, Isa, Opcode, Operand, Reg, RegClass, Words};

use super::code::{Action, Code, Machine, Node, NodeId, Request, Run};
use super::footprint::{Touches, tag, writes};
use super::kernel::Usage;
use super::target::{Indexing, Step};
use super::tidy::{Outline, tidy};
use super::{Access, BlockIndex, Condition, Exit, Fault, Location, Ordering, SymbolRef, assembly};
use crate::mir::{self, Block, Function, Kind, abi};

const UNALLOCATED: &str = "registers have to be allocated before code is emitted";

/// A block, or past them a label of inline assembly.
pub(super) type Label = u32;

pub(super) fn register(operand: mir::Operand) -> Result<Reg, String> {
    if let mir::Operand::Physical(reg) = operand { Ok(reg) } else { Err(UNALLOCATED.into()) }
}

/// Makes `inst`, which has no operands yet, the real instruction `item`. Fails if that has a virtual register.
#[inline(always)]
pub(super) fn allocated(item: &mir::Inst, opcode: Opcode, isa: &Isa, inst: &mut Inst) -> Option<()> {
    (inst.opcode, inst.form, inst.mods) = (opcode, item.form, item.mods);
    let operands = &item.operands[..];
    let places = inst.make_room(operands.len().min(isa.info(opcode).operands.len()));
    for (place, operand) in places.iter_mut().zip(operands) {
        if let mir::Operand::Physical(reg) = *operand {
            *place = Operand::Reg(reg);
        } else if let mir::Operand::Const(bits) = *operand {
            *place = Operand::Const(bits);
        } else if operand.is_register() {
            return None;
        }
    }
    Some(())
}

pub(super) struct Lowering<'a> {
    pub machine: &'a Machine<'a>,
    pub code: Code,
    /// How many VGPRs the wave must own, whichever it names.
    fewest_vgprs: u32,
    outlines: &'a [Outline],
    /// The run that each label starts.
    pub labels: Vec<Option<u32>>,
    location: Location,
    /// For each global variable that the loader supplies, the variable that holds its address.
    slots: &'a [Option<u32>],
    is_indexing: bool,
    /// The workgroup is one wave, which never has to wait for another.
    is_alone: bool,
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
        self.encoded(&inst, &self.machine.isa.encoding(&inst), action);
    }

    /// Adds an instruction with all that its kind needs around it.
    fn encoded(&mut self, inst: &Inst, encoding: &Option<Words>, action: Action) {
        if !self.is_indexing && !self.machine.is_escorted(inst.opcode) {
            let id = self.code.add(self.machine, inst, encoding, action, self.location, None);
            return self.code.order.push(id);
        }
        self.escorted(inst, encoding, action, None);
    }

    #[inline(never)]
    fn escorted(&mut self, inst: &Inst, encoding: &Option<Words>, action: Action, selected: Option<u32>) {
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
        self.bare(inst, encoding, action, selected);
        if !class.after.is_empty() {
            self.steps(&class.after);
        }
    }

    fn bare(&mut self, inst: &Inst, encoding: &Option<Words>, action: Action, selected: Option<u32>) {
        let id = self.code.add(self.machine, inst, encoding, action, self.location, selected);
        self.code.order.push(id);
        let node = &mut self.code.nodes[id as usize];
        match self.machine.class(node).indexing {
            Indexing::Begins => self.is_indexing = true,
            Indexing::Ends => self.is_indexing = false,
            Indexing::None if !self.is_indexing => {}
            Indexing::None | Indexing::Itself => self.code.touches.widen(&mut node.footprint),
        }
    }

    /// Whether the last write of VCC is in this run, and of a kind that updates VCCZ.
    fn is_vccz_fresh(&self) -> bool {
        let mut run = (self.run_start()..self.code.order.len() as u32).map(|position| self.code.at(position));
        run.rfind(|node| node.footprint.writes_any(tag::VCC) || node.action == Action::Call).is_some_and(|node| {
            writes(self.code.touches(node)).any(|touch| touch.is(tag::VCC) && touch.span.len() == 2)
                && !node.unit.is_memory()
        })
    }

    fn shortest(&mut self, mut inst: Inst) {
        let encoding = self.machine.isa.shorten(&mut inst);
        self.bare(&inst, &encoding, Action::Plain, None);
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

    /// `number` is for `Source::Selected`.
    #[inline]
    fn selected(&mut self, inst: &mut Inst, number: u32) {
        if self.machine.is_escorted(inst.opcode) {
            self.prepare_plain_access(inst);
            if self.machine.target.class(inst.opcode).reads_past_source {
                return self.keep_source_off_the_end(*inst);
            }
        }
        let encoding = self.machine.isa.shorten(inst);
        if self.is_indexing | self.machine.is_escorted(inst.opcode) {
            return self.escorted(inst, &encoding, Action::Plain, Some(number));
        }
        let id = self.code.add(self.machine, inst, &encoding, Action::Plain, self.location, Some(number));
        self.code.order.push(id);
    }

    /// Makes the wave own the VGPR after the first source, or moves that source where no VGPR can follow it.
    fn keep_source_off_the_end(&mut self, mut inst: Inst) {
        let isa = self.machine.isa;
        let source = inst.operands()[usize::from(isa.info(inst.opcode).defs)].reg();
        let end = source.filter(|reg| reg.class == RegClass::Vgpr).map_or(0, Reg::end);
        let (Some(swap), true) = (&self.machine.target.roles.swap, end == isa.limits.vgprs) else {
            self.fewest_vgprs = self.fewest_vgprs.max(u32::from(end) + 1);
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

    fn address(&mut self, dest: Reg, symbol: SymbolRef) {
        let roles = &self.machine.target.roles;
        let slot = if let SymbolRef::Data(index) = symbol { self.slots[index as usize] } else { None };
        let reference = self.code.references.len() as u32;
        self.code.references.push(slot.map_or(symbol, SymbolRef::Data));
        let halves = [0, 1].map(|half| Operand::Reg(dest.part(half, 1)));
        for (index, template) in roles.get_pc.iter().enumerate() {
            self.inst(
                template.fill(&[dest.into(), halves[1]]),
                if index == 0 { Action::Anchor } else { Action::Plain },
            );
        }
        let add = |half: usize| roles.add_halves[half].fill(&[halves[half], Operand::Literal(0)]);
        self.inst(add(0), Action::Low(reference));
        self.inst(add(1), Action::High(reference));
        if let Some((_, load)) = roles.scalar_loads.iter().find(|(dwords, _)| slot.is_some() && *dwords == 2) {
            self.inst(load.fill(&[dest.into(), dest.into()]), Action::Plain);
        }
    }

    fn access(&mut self, mut inst: Inst, access: Access) {
        let Machine { isa, target, .. } = *self.machine;
        let recipe = target.memory_model.access(isa.info(inst.opcode), access);
        inst.mods.cache |= recipe.map_or(0, |recipe| recipe.cache);
        if access.ordering == Ordering::None {
            self.prepare_plain_access(&inst);
        }
        self.steps(recipe.map_or(&[], |recipe| &recipe.before));
        self.inst(inst, if access.asynchronous { Action::AsynchronousCopy } else { Action::Plain });
        self.steps(recipe.map_or(&[], |recipe| &recipe.after));
    }

    #[inline]
    fn item(&mut self, item: &mir::Inst, number: u32, function: &Function) -> Result<(), String> {
        let Kind::Real(opcode) = item.kind else { return self.pseudo(item, function) };
        let mut inst = Inst::default();
        allocated(item, opcode, self.machine.isa, &mut inst).ok_or(UNALLOCATED)?;
        match item.memory.expand().map(|id| function.memory[id].access) {
            Some(access) if access != Access::default() => self.access(inst, access),
            _ => self.selected(&mut inst, number),
        }
        Ok(())
    }

    #[inline(never)]
    fn pseudo(&mut self, item: &mir::Inst, function: &Function) -> Result<(), String> {
        let target = self.machine.target;
        match item.kind {
            Kind::Fence { ordering, scope, spaces } => {
                let recipe = target.memory_model.fence(ordering, scope, spaces);
                self.steps(&recipe.before);
                self.steps(&recipe.after);
            }
            Kind::Barrier if self.is_alone => {}
            Kind::Barrier => self.steps(&target.roles.barrier),
            Kind::Address { symbol } => self.address(register(item.operands[0])?, symbol),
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
            Kind::Real(_) => unreachable!("it is no pseudo instruction"),
            Kind::Copy | Kind::Concat | Kind::Undef | Kind::FrameSize => return Err(UNALLOCATED.into()),
        }
        Ok(())
    }

    fn jump(&mut self, target: BlockIndex, next: Option<BlockIndex>) {
        if Some(target) == next {
        } else if self.outlines[target as usize].only_ends {
            self.exit(Exit::EndProgram, next);
        } else {
            self.inst(self.machine.target.roles.jump.fill(&[]), Action::Branch);
            self.end_run(Some(target), false);
        }
    }

    fn exit(&mut self, exit: Exit, next: Option<BlockIndex>) {
        let roles = &self.machine.target.roles;
        match exit {
            Exit::Jump(target) => self.jump(target, next),
            Exit::Branch { condition, taken, otherwise } if Some(taken) == next && taken != otherwise => {
                self.exit(Exit::Branch { condition: condition.inverse(), taken: otherwise, otherwise: taken }, next);
            }
            Exit::Branch { condition, taken, otherwise } => {
                if let (Condition::Vccz | Condition::Vccnz, Some(refresh)) = (condition, &roles.refresh_vccz)
                    && !self.is_vccz_fresh()
                {
                    self.inst(refresh.fill(&[]), Action::Plain);
                }
                self.inst(roles.branches[condition as usize].fill(&[]), Action::Branch);
                self.end_run(Some(taken), true);
                self.jump(otherwise, next);
            }
            Exit::Return(address) => {
                self.inst(roles.ret.fill(&[address.into()]), Action::Return);
                self.end_run(None, false);
            }
            Exit::EndProgram | Exit::Unreachable if next.is_some_and(|next| self.outlines[next as usize].only_ends) => {
            }
            Exit::EndProgram | Exit::Unreachable => {
                self.inst(roles.end_program.fill(&[]), Action::Plain);
                self.end_run(None, false);
            }
        }
    }
}

/// Takes the function's blocks.
pub(super) fn lower(function: &mut Function, machine: &Machine, slots: &[Option<u32>]) -> Result<(Code, Usage), Fault> {
    let (isa, mut blocks) = (machine.isa, std::mem::take(&mut function.blocks));
    if blocks.is_empty() {
        blocks.push(Block::default());
    }
    let outlines = tidy(&mut blocks, isa);
    let items = outlines.iter().map(|outline| outline.length as usize + 1).sum::<usize>();
    let (kernel, room) = (function.kernel.as_deref(), items + items / 2 + blocks.len() + 16);
    let wave = 1..=isa.limits.wave_size.into();
    let mut lowering = Lowering {
        machine,
        code: Code {
            nodes: Vec::with_capacity(room),
            order: Vec::with_capacity(room),
            runs: Vec::with_capacity(2 * blocks.len()),
            touches: Touches::with_capacity(3 * room),
            insts: Vec::with_capacity(if machine.target.dual_issue { items / 2 } else { 0 } + 8),
            is_callable: kernel.is_none(),
            ..Code::default()
        },
        fewest_vgprs: 0,
        outlines: &outlines,
        labels: vec![None; blocks.len()],
        location: function.loc.0,
        slots,
        is_indexing: false,
        is_alone: kernel.is_some_and(|kernel| wave.contains(&kernel.metadata.max_flat_workgroup_size)),
    };
    match kernel {
        Some(kernel) => machine.target.entry_code(kernel, |inst| lowering.shortest(inst)),
        None => {
            for wait in machine.target.waits.at_entry() {
                lowering.inst(wait.template.with_field(wait.field), Action::Plain);
            }
        }
    }
    let mut end = 0;
    for (index, (block, outline)) in blocks.iter().zip(&outlines).enumerate() {
        mir::read_ahead(&blocks, index);
        let numbers = end..;
        end += outline.length;
        if !outline.is_reached {
            continue;
        }
        lowering.place(index as Label);
        for (inst, number) in block.insts.iter().zip(numbers) {
            lowering.location = inst.loc.0;
            lowering.item(inst, number, function).map_err(|message| Fault { message, location: inst.loc.0 })?;
        }
        if block.loc.0 != 0 {
            lowering.location = block.loc.0;
        }
        let next = (index + 1..blocks.len()).find(|&next| outlines[next].is_reached);
        lowering.exit(outline.exit, next.map(|next| next as BlockIndex));
    }
    let Lowering { mut code, fewest_vgprs, labels, .. } = lowering;
    for run in &mut code.runs {
        run.target = run.target.and_then(|label| labels[label as usize]);
    }
    code.blocks = blocks;
    let usage = code.touches.usage();
    Ok((code, Usage { vgprs: usage.vgprs.max(fewest_vgprs), ..usage }))
}
