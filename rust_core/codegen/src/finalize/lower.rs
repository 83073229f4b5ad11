//! Lays a function's blocks out as [`Code`], expanding pseudo items and choosing short encodings.

use amdgpu_isa::{Flags, Inst, Operand, Reg, RegClass, Role, Statement};
use rustc_hash::FxHashMap;

use super::code::{Action, Code, Machine, Node, Request, Run};
use super::footprint::tag;
use super::kernel::Usage;
use super::target::{Indexing, Step};
use super::tidy::{only_ends, tidy};
use super::{Block, BlockIndex, Condition, Exit, Fault, Function, ItemKind, Location, Ordering, SymbolRef};

/// A block, or past them a label of inline assembly.
type Label = u32;

struct Lowering<'a> {
    machine: Machine<'a>,
    code: Code,
    usage: Usage,
    /// The run that each label starts.
    labels: Vec<Option<u32>>,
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
    fn push(&mut self, node: Node) {
        let id = self.code.add(node);
        self.code.order.push(id);
    }

    fn run_start(&self) -> u32 {
        self.code.runs.last().map_or(0, |run| run.end)
    }

    fn end_run(&mut self, target: Option<Label>, falls_through: bool) {
        self.code.runs.push(Run { end: self.code.order.len() as u32, target, falls_through });
    }

    fn place(&mut self, label: Label) {
        if self.run_start() < self.code.order.len() as u32 {
            self.end_run(None, true);
        }
        self.labels[label as usize] = Some(self.code.runs.len() as u32);
    }

    /// Adds an instruction with all that its kind needs around it.
    fn inst(&mut self, inst: Inst, action: Action) {
        let target = self.machine.target;
        let class = target.class(inst.opcode);
        let is_scratch_base = |reg: Reg| reg.overlaps(Reg::sgpr(Reg::FLAT_SCRATCH_BASE, 2));
        if !target.before_scratch_base.is_empty() && inst.operands().iter().flat_map(|it| it.reg()).any(is_scratch_base)
        {
            self.steps(&target.before_scratch_base);
        }
        self.steps(&class.before);
        self.bare(inst, action);
        self.steps(&class.after);
    }

    fn bare(&mut self, inst: Inst, action: Action) {
        let mut node = self.machine.node(inst, action, self.location);
        self.usage.add(&node.footprint, self.machine.isa.limits.sgprs);
        let class = self.machine.class(&node);
        match class.indexing {
            Indexing::Begins => self.is_indexing = true,
            Indexing::Ends => self.is_indexing = false,
            Indexing::None if !self.is_indexing => {}
            Indexing::None | Indexing::Itself => node.footprint.widen(),
        }
        if node.footprint.written & tag::VCC != 0 || action == Action::Call {
            let is_whole = node.footprint.writes().any(|touch| touch.is(tag::VCC) && touch.span.len() == 2);
            self.whole_vcc_write = (is_whole && !node.unit.is_memory()).then_some(self.code.order.len() as u32);
        }
        self.push(node);
    }

    fn shortest(&mut self, mut inst: Inst) {
        self.machine.isa.shorten(&mut inst);
        self.bare(inst, Action::Plain);
    }

    fn request(&mut self, request: Request) {
        self.push(Node::request(request, self.location));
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

    fn selected(&mut self, mut inst: Inst) {
        self.prepare_plain_access(&inst);
        if self.machine.target.class(inst.opcode).reads_past_source {
            return self.keep_source_off_the_end(inst);
        }
        self.machine.isa.shorten(&mut inst);
        self.inst(inst, Action::Plain);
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
                self.selected(add(half, Operand::Const((addend >> (32 * half)) as u32 as u64)));
            }
        }
    }

    fn assembly(&mut self, text: &str) -> Result<(), String> {
        let isa = self.machine.isa;
        let statements = isa.parse(text).map_err(|error| error.0)?;
        // A numbered label may be defined many times; `1b` and `1f` name the nearest before and after.
        let mut definitions: FxHashMap<&str, Vec<(usize, Label)>> = FxHashMap::default();
        let mut next_label = self.labels.len() as Label;
        for (index, statement) in statements.iter().enumerate() {
            let Statement::Label(name) = statement else { continue };
            let places = definitions.entry(name).or_default();
            if !places.is_empty() && !name.bytes().all(|byte| byte.is_ascii_digit()) {
                return Err(format!("the label '{name}' is defined twice"));
            }
            places.push((index, self.labels.len() as Label));
            self.labels.push(None);
        }
        let find = |name: &str, from: usize| {
            if let Some(places) = definitions.get(name) {
                return Some(places[0].1);
            }
            let backward = name.strip_suffix('b');
            let places = definitions.get(backward.or(name.strip_suffix('f'))?)?;
            let after = places.partition_point(|place| place.0 < from);
            Some(places.get(after.checked_sub(backward.is_some().into())?)?.1)
        };
        for (index, statement) in statements.iter().enumerate() {
            match statement {
                Statement::Inst(inst) if isa.info(inst.opcode).operands.iter().any(|it| it.role == Role::Target) => {
                    return Err("a branch must name a label, since waits may be inserted".into());
                }
                Statement::Inst(inst) => {
                    let is_call = isa.info(inst.opcode).flags.contains(Flags::CALL);
                    self.inst(*inst, if is_call { Action::Call } else { Action::Verbatim });
                }
                Statement::Dual(x, y) => {
                    let ids = [x, y].map(|&half| {
                        self.inst(half, Action::Verbatim);
                        self.code.order[self.code.order.len() - 1]
                    });
                    self.code.order.pop();
                    self.code.fuse(ids[0], ids[1], *x, *y);
                }
                Statement::Label(_) => {
                    self.place(next_label);
                    next_label += 1;
                }
                Statement::Branch(inst, name) => {
                    let label = find(name, index).ok_or_else(|| format!("the label '{name}' is not defined in it"))?;
                    self.inst(*inst, Action::Branch);
                    self.end_run(Some(label), true);
                }
            }
        }
        Ok(())
    }

    fn item(&mut self, item: &ItemKind) -> Result<(), String> {
        let Machine { isa, target } = self.machine;
        match *item {
            ItemKind::Inst(inst) => self.selected(inst),
            ItemKind::Access(mut inst, access) => {
                let recipe = target.memory_model.access(isa.info(inst.opcode), access);
                inst.mods.cache |= recipe.map_or(0, |recipe| recipe.cache);
                if access.ordering == Ordering::None {
                    self.prepare_plain_access(&inst);
                }
                self.steps(recipe.map_or(&[], |recipe| &recipe.before));
                self.inst(inst, if access.asynchronous { Action::AsynchronousCopy } else { Action::Plain });
                self.steps(recipe.map_or(&[], |recipe| &recipe.after));
            }
            ItemKind::Fence { ordering, scope, spaces } => {
                let recipe = target.memory_model.fence(ordering, scope, spaces);
                self.steps(&recipe.before);
                self.steps(&recipe.after);
            }
            ItemKind::Barrier if self.is_alone => {}
            ItemKind::Barrier => self.steps(&target.roles.barrier),
            ItemKind::Address { dest, symbol, addend } => self.address(dest, symbol, addend),
            ItemKind::Call { target: callee, link } => {
                self.inst(target.roles.call.fill(&[link.into(), callee.into()]), Action::Call);
            }
            ItemKind::Assembly(ref text) => {
                self.assembly(text).map_err(|error| format!("in inline assembly: {error}"))?
            }
            ItemKind::AsyncMark => self.request(Request::Mark),
            ItemKind::WaitAsyncMark(left) => self.request(Request::WaitForMark(left)),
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
    let items: usize = blocks.iter().map(|block| block.items.len() + 1).sum();
    let kernel = function.kernel.as_deref();
    let wave = 1..=machine.isa.limits.wave_size.into();
    let mut lowering = Lowering {
        machine,
        code: Code {
            nodes: Vec::with_capacity(items + items / 2 + 8),
            order: Vec::with_capacity(items + 8),
            is_callable: kernel.is_none(),
            ..Code::default()
        },
        usage: Usage::default(),
        labels: vec![None; blocks.len()],
        location: function.location,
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
        for item in &block.items {
            lowering.location = item.location;
            lowering.item(&item.kind).map_err(|message| Fault { message, location: item.location })?;
        }
        if block.location != 0 {
            lowering.location = block.location;
        }
        lowering.exit(blocks, block.exit, layout.get(position + 1).copied());
    }
    let Lowering { mut code, usage, labels, .. } = lowering;
    for run in &mut code.runs {
        run.target = run.target.and_then(|label| labels[label as usize]);
    }
    Ok((code, usage))
}
