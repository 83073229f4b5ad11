//! Allocas: places in the frame, and a stack past it for those whose size or number is not known.

use amdgpu_ir::{Op, Result, Type, Value};
use amdgpu_isa::RegClass;
use rustc_hash::FxHashMap;

use super::selector::Selector;
use crate::mir::{Kind, Operand, abi};

/// Well past what any processor gives a lane, and small enough that sums cannot overflow.
const MAX_FRAME_BYTES: u64 = 1 << 28;

#[derive(Default)]
pub(super) struct Frame {
    offsets: FxHashMap<Value, u32>,
    /// The bytes that dynamic allocas hold past the frame. `Off` if there are none.
    pub dynamic_bytes: Operand,
}

impl Frame {
    /// Where an alloca is, from the start of the frame.
    pub fn offset_of(&self, alloca: Value) -> Option<u32> {
        self.offsets.get(&alloca).copied()
    }
}

impl Selector<'_> {
    pub fn frame_base(&self) -> Operand {
        if self.function.is_kernel() { Operand::Const(0) } else { Operand::Physical(abi::STACK_POINTER) }
    }

    fn static_size(&self, alloca: Value) -> Option<u64> {
        let is_in_entry = self.function.block_of(alloca) == Some(self.function.entry());
        self.function.alloca_size(&self.context.types, alloca).filter(|_| is_in_entry)
    }

    pub fn open_frame(&mut self) {
        if self.function.insts_with(Op::Alloca).any(|alloca| self.static_size(alloca).is_none()) {
            self.machine.has_dynamic_allocas = true;
            self.frame.dynamic_bytes = self.copied(Operand::Const(0), RegClass::Sgpr, 1);
            self.variables.push(self.frame.dynamic_bytes);
        }
    }

    fn round_up(&mut self, value: Operand, align: u64) -> Operand {
        let raised = self.add_constant(value, align as i64 - 1, 1);
        self.role(&self.target.roles.and, &[raised, Operand::Const(align.wrapping_neg() & 0xffff_ffff)])
    }

    pub fn alloca(&mut self, alloca: Value) -> Result<Operand> {
        let (element, align) = self.function.alloca_layout(alloca);
        // A function knows only that its frame is aligned as the stack is.
        let slack = align.saturating_sub(abi::STACK_ALIGNMENT.into());
        let Some(size) = self.static_size(alloca) else { return self.dynamic_alloca(alloca, element, align, slack) };
        let slack = if self.function.is_kernel() { 0 } else { slack };
        let start = u64::from(self.machine.frame_bytes).next_multiple_of(align - slack);
        let end = start.saturating_add(size).saturating_add(slack);
        if end > MAX_FRAME_BYTES {
            return self
                .error(format!("the allocas need {end} bytes of scratch for each lane, which no processor has"));
        }
        self.machine.frame_bytes = end as u32;
        let address = match self.frame_base() {
            base @ Operand::Physical(_) if start == 0 => self.copied(base, RegClass::Sgpr, 1),
            base => self.add_constant(base, start as i64, 1),
        };
        if slack != 0 {
            return Ok(self.round_up(address, align));
        }
        self.frame.offsets.insert(alloca, start as u32);
        Ok(address)
    }

    /// Lowering has made the count a uniform number of bytes, unless it is a constant.
    fn dynamic_alloca(&mut self, alloca: Value, element: Type, align: u64, slack: u64) -> Result<Operand> {
        let count = self.function.arg(alloca, 0);
        let size = match self.function.alloca_size(&self.context.types, alloca) {
            Some(size) => Operand::Const(size.min(MAX_FRAME_BYTES)),
            None if self.context.types.alloc_size(element) == 1 && self.dwords(count) == 1 => self.operand(count),
            None => return self.error("an alloca of variable size must count bytes in legal IR"),
        };
        let size = self.in_class(size, RegClass::Sgpr, 1);
        let size = self.add_constant(size, slack as i64, 1);
        let size = self.round_up(size, abi::STACK_ALIGNMENT.into());
        let (frame_size, used) = (self.machine.add_register(RegClass::Sgpr, 1), self.frame.dynamic_bytes);
        self.push(Kind::FrameSize, &[frame_size], &[]);
        let frame_end = self.add(frame_size, self.frame_base(), 1);
        let address = self.add(frame_end, used, 1);
        let total = self.add(used, size, 1);
        self.copy(used, total);
        Ok(if slack == 0 { address } else { self.round_up(address, align) })
    }

    /// What `llvm.stacksave` gives means nothing but to `llvm.stackrestore`.
    pub fn save_stack(&mut self, saved: Value) -> Operand {
        let mut pieces = [Operand::Const(0); 2];
        if self.frame.dynamic_bytes != Operand::Off {
            pieces[0] = self.copied(self.frame.dynamic_bytes, RegClass::Sgpr, 1);
        }
        self.concat(&pieces[..usize::from(self.dwords(saved).min(2))])
    }

    /// The stack is the wave's, so it shrinks only where every lane that has taken from it is active.
    pub fn restore_stack(&mut self, restore: Value) -> Operand {
        let saved = self.function.arg(restore, 0);
        if self.frame.dynamic_bytes != Operand::Off
            && self.shape.uniformity.is_uniform(saved)
            && !self.lanes_may_pass_by(saved, restore)
        {
            let saved = self.operand(saved);
            self.copy(self.frame.dynamic_bytes, self.slice(saved, 0, 1));
        }
        Operand::Off
    }

    /// Whether lanes that ran `saved` may be waiting further on when the wave comes to `restore`.
    fn lanes_may_pass_by(&self, saved: Value, restore: Value) -> bool {
        let (function, loops, steps) = (self.function, &self.shape.flow.loops, &self.plan.steps);
        let [from, to] = [saved, restore].map(|value| function.block_of(value).unwrap_or(function.entry()));
        let is_paired = function[saved].op == Op::Intrinsic && loops.innermost(from) == loops.innermost(to);
        let [from, to] = [from, to].map(|block| self.shape.uniformity.order().position(block));
        let between = if is_paired { &steps[from as usize..to as usize] } else { &steps[..] };
        between.iter().flat_map(|step| &step.succs).any(|&succ| succ > to && self.plan.is_guarded(succ))
    }

    /// A load or store of one dword of the objects that are kept in VGPRs. The last operand says which.
    pub fn access_file(&mut self, access: Value) -> Operand {
        let args = self.function.arg_list(access);
        let dword = self.machine.file_dword(self.function[args[args.len() - 1]].imm as usize);
        let [stored, _] = args[..] else { return self.copied(dword, RegClass::Vgpr, 1) };
        let stored = self.operand(stored);
        self.copy(dword, stored);
        Operand::Off
    }
}
