//! What a function is given and gives back: a kernel's inputs, parameters, calls and results.

use amdgpu_ir::{Op, Parameter, ParameterFlags, Result, Type, Value};
use amdgpu_isa::{Reg, RegClass};

use super::operands::OperandList;
use super::selector::Selector;
use super::target::Input;
use crate::finalize::{BitField, FinalizeTarget, Inputs, SymbolRef};
use crate::mir::{Kind, Operand, abi};

const ARGUMENT_VGPRS: u16 = 32;

/// Hands out argument registers in order.
#[derive(Default)]
struct Convention {
    sgprs: u16,
    vgprs: u16,
}

impl Convention {
    fn next(&mut self, dwords: u8, is_scalar: bool) -> Option<Reg> {
        let (class, used, limit) = match is_scalar {
            true => (RegClass::Sgpr, &mut self.sgprs, abi::RETURN_ADDRESS.index),
            false => (RegClass::Vgpr, &mut self.vgprs, ARGUMENT_VGPRS),
        };
        *used += u16::from(dwords);
        (*used <= limit).then(|| Reg::new(class, *used - u16::from(dwords), dwords))
    }
}

fn is_scalar(parameter: &Parameter) -> bool {
    parameter.flags.contains(ParameterFlags::IN_REGISTER)
}

impl Selector<'_> {
    fn assign(&self, convention: &mut Convention, ty: Type, is_scalar: bool) -> Result<Operand> {
        match convention.next(self.dwords_of(ty), is_scalar).filter(|_| ty != Type::I1) {
            Some(reg) => Ok(Operand::Physical(reg)),
            None => self.error("the arguments or results do not fit the registers of the calling convention"),
        }
    }

    /// Copies what arrives in physical registers to virtual ones. Returns what a kernel must ask for.
    pub fn receive_inputs(&mut self, finalize: &FinalizeTarget) -> Result<Inputs> {
        let function = self.function;
        let mut params: Vec<Reg> = Vec::new();
        let mut wanted = Inputs::default();
        if function.is_kernel() {
            wanted = self.wanted_inputs();
            self.inputs = finalize.inputs(&wanted);
            let preloaded = self.inputs.preloaded.unwrap_or(Reg::sgpr(0, 0));
            for (first, dwords) in super::kernel::preloaded_parameters(function, self.context) {
                if first + u32::from(dwords) > preloaded.dwords.into() {
                    return self.error("a kernel parameter that is not preloaded is not legal IR");
                }
                params.push(preloaded.part(first as u8, dwords));
            }
        } else {
            let mut convention = Convention::default();
            for param in &function.params {
                let Operand::Physical(reg) = self.assign(&mut convention, param.ty, is_scalar(param))? else {
                    continue;
                };
                params.push(reg);
            }
        }
        let values: Vec<Value> =
            function.values_with(Op::Param).filter(|&value| self.knowledge.uses.count(value) > 0).collect();
        let (inputs, mut regs) = (&self.inputs, Vec::with_capacity(16));
        for ids in [&inputs.workgroup_id, &inputs.workitem_id] {
            ids.iter().flatten().for_each(|field| regs.push(field.reg));
        }
        let pointers = [inputs.dispatch_ptr, inputs.queue_ptr, inputs.kernarg_segment_ptr, inputs.dispatch_id];
        pointers.iter().flatten().for_each(|&reg| regs.push(reg));
        regs.retain(|reg| !reg.is_scalar() || reg.index < self.isa.limits.sgprs);
        for &value in &values {
            let Some(&reg) = params.get(function[value].imm as usize) else {
                return self.error("a kernel parameter that is not preloaded is not legal IR");
            };
            regs.push(reg);
        }
        regs.sort_unstable_by_key(|reg| (reg.class as u32) << 24 | u32::from(reg.dwords) << 16 | u32::from(reg.index));
        regs.dedup();
        let defs: Vec<_> = regs.iter().map(|&reg| Operand::Physical(reg)).collect();
        self.push(Kind::Inputs, &defs, &[]);
        for reg in regs {
            let copy = self.copied(Operand::Physical(reg), reg.class, reg.dwords);
            self.arrivals.push((reg, copy));
        }
        for value in values {
            self.define(value, self.arrival(params[function[value].imm as usize]));
        }
        Ok(wanted)
    }

    fn wanted_inputs(&self) -> Inputs {
        let preloaded = super::kernel::preloaded_parameters(self.function, self.context);
        let preload_dwords = preloaded.map(|(first, dwords)| first + u32::from(dwords)).max().unwrap_or(0);
        let mut wanted = Inputs { preload_dwords, ..Inputs::default() };
        for value in self.function.insts_with(Op::Intrinsic).filter(|&value| self.knowledge.uses.count(value) > 0) {
            match self.target.inputs.get(&(self.function[value].imm as u32)) {
                Some(Input::DispatchPtr) => wanted.dispatch_ptr = true,
                Some(Input::QueuePtr) => wanted.queue_ptr = true,
                Some(Input::KernargSegmentPtr) => wanted.kernarg_segment_ptr = true,
                Some(Input::DispatchId) => wanted.dispatch_id = true,
                Some(&Input::WorkgroupId(axis)) => wanted.workgroup_id[axis] = true,
                Some(&Input::WorkitemId(axis)) => wanted.workitem_id[axis] = true,
                _ => {}
            }
        }
        wanted
    }

    /// Registers that are never allocated keep their contents, and are read in place.
    fn arrival(&self, reg: Reg) -> Operand {
        self.arrivals.iter().find(|(arrived, _)| *arrived == reg).map_or(Operand::Physical(reg), |&(_, copy)| copy)
    }

    pub fn input(&mut self, value: Value, input: Input) -> Result<Operand> {
        let whole = |reg: Option<Reg>| reg.map(|reg| BitField { reg, shift: 0, bits: 32 });
        let field = match input {
            Input::DispatchPtr => whole(self.inputs.dispatch_ptr),
            Input::QueuePtr => whole(self.inputs.queue_ptr),
            Input::KernargSegmentPtr => whole(self.inputs.kernarg_segment_ptr),
            Input::DispatchId => whole(self.inputs.dispatch_id),
            Input::WorkgroupId(axis) => self.inputs.workgroup_id[axis],
            Input::WorkitemId(axis) => self.inputs.workitem_id[axis],
            Input::StackSave => return Ok(self.save_stack(value)),
            Input::StackRestore => return Ok(self.restore_stack(value)),
            Input::FileLoad | Input::FileStore => return Ok(self.access_file(value)),
        };
        let Some(BitField { reg, shift, bits }) = field.filter(|field| field.reg.dwords == self.dwords(value)) else {
            return self.error("this intrinsic has the wrong type, or is read outside a kernel");
        };
        let source = self.arrival(reg);
        if bits == 32 {
            return Ok(source);
        }
        let recipe = &self.target.roles.extract_bits[usize::from(!reg.is_scalar())];
        let (shift, bits) = (u64::from(shift), u64::from(bits));
        Ok(self
            .role(recipe, &[source, Operand::Const(shift), Operand::Const(bits), Operand::Const(shift | bits << 16)]))
    }

    /// Copies values to the registers that the convention gives them.
    fn pass(&mut self, values: &[(Operand, Type, bool)]) -> Result<OperandList> {
        let (mut convention, mut regs) = (Convention::default(), OperandList::new());
        for &(operand, ty, is_scalar) in values {
            regs.push(self.assign(&mut convention, ty, is_scalar)?);
            self.copy(regs[regs.len() - 1], operand);
        }
        Ok(regs)
    }

    pub fn results(&mut self, ret: Value) -> Result<()> {
        let function = self.function;
        if !function.is_kernel() {
            let values: Vec<_> =
                function.args(ret).map(|value| (self.operand(value), function[value].ty, false)).collect();
            let regs = self.pass(&values)?;
            self.push(Kind::Results, &[], &regs);
        }
        Ok(())
    }

    pub fn call(&mut self, call: Value) -> Result<Operand> {
        let function = self.function;
        let symbol = function.as_global(function.arg(call, 0));
        let entry = symbol.map(|id| self.symbols[id]).unwrap_or_default();
        let callee = if let Some(SymbolRef::Function(index)) = entry.reference { Some(index) } else { None };
        if let Some(id) = symbol.filter(|_| entry.is_kernel) {
            return self.error(format!("the kernel '{}' cannot be called", self.context.symbols[id].name));
        }
        let address = self.operand(function.arg(call, 0));
        let address = self.in_class(address, RegClass::Sgpr, 2);
        let address = self.aligned(address);
        let mut arguments = Vec::with_capacity(function.arg_count(call));
        for (index, value) in function.args(call).skip(1).enumerate() {
            arguments.push((
                self.operand(value),
                function[value].ty,
                index < 128 && entry.scalar_parameters >> index & 1 != 0,
            ));
        }
        let mut uses = OperandList::from_slice(&[address, self.frame.dynamic_bytes]);
        uses.extend(self.pass(&arguments)?);
        let ty = function[call].ty;
        let result = if ty == Type::VOID { None } else { Some(self.assign(&mut Convention::default(), ty, false)?) };
        self.push(Kind::Call { callee }, result.as_slice(), &uses);
        self.reuse.forget_block();
        Ok(result.map_or(Operand::Off, |result| self.copied(result, RegClass::Vgpr, result.dwords())))
    }
}
