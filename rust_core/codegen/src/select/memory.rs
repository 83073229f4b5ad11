//! Loads, stores, atomics and fences.

use amdgpu_ir::{self as ir, AddressSpace, EntityRef, Op, Result, RmwOp, Type, Value};
use amdgpu_isa::{Form, Opcode, RegClass};

use super::address::Address;
use super::draft::Draft;
use super::operands::OperandList;
use super::selector::Selector;
use super::target::{Family, MemoryOperation};
use crate::finalize::{Access, Ordering, Scope, Spaces};
use crate::mir::{Kind, Memory, Operand};

fn machine_access(access: ir::Access) -> Access {
    let ordering = match access.ordering {
        ir::Ordering::NotAtomic | ir::Ordering::Unordered => Ordering::None,
        ir::Ordering::Monotonic => Ordering::Monotonic,
        ir::Ordering::Acquire => Ordering::Acquire,
        ir::Ordering::Release => Ordering::Release,
        ir::Ordering::AcquireRelease => Ordering::AcqRel,
        ir::Ordering::SequentiallyConsistent => Ordering::SeqCst,
    };
    let scope = match access.scope {
        ir::Scope::SingleThread => Scope::SingleThread,
        ir::Scope::Wavefront => Scope::Wavefront,
        ir::Scope::Workgroup => Scope::Workgroup,
        ir::Scope::Cluster => Scope::Cluster,
        ir::Scope::Agent => Scope::Agent,
        ir::Scope::System => Scope::System,
    };
    let ir::Access { one_address_space, volatile, nontemporal, .. } = access;
    Access { ordering, scope, one_address_space, volatile, nontemporal, asynchronous: false }
}

/// One access, on its way to being instructions.
struct Transfer {
    family: Family,
    operation: MemoryOperation,
    has_result: bool,
    memory: Memory,
}

impl Selector<'_> {
    pub fn fence(&mut self, fence: Value) -> Operand {
        let access = self.function.access(fence);
        let Access { ordering, scope, .. } = machine_access(access);
        let spaces =
            Spaces { global: !access.skips_global, local: !access.skips_local, across: !access.one_address_space };
        self.push(Kind::Fence { ordering, scope, spaces }, &[], &[]);
        Operand::Off
    }

    fn space_of(&self, inst: Value) -> AddressSpace {
        let pointer = self.function[self.function.arg(inst, 0)].ty;
        self.context.types.address_space(pointer).unwrap_or(AddressSpace::FLAT)
    }

    fn bytes_of(&self, inst: Value) -> u32 {
        let data = if self.function[inst].op == Op::Store { self.function.arg(inst, 1) } else { inst };
        match self.function.access(inst).narrow_bytes {
            0 => self.context.types.store_size(self.function[data].ty) as u32,
            bytes => bytes.into(),
        }
    }

    pub fn is_scalar_load(&self, load: Value) -> bool {
        self.suits_scalar_memory(load, self.function.access(load), self.space_of(load), self.bytes_of(load))
    }

    fn suits_scalar_memory(&self, load: Value, access: ir::Access, space: AddressSpace, bytes: u32) -> bool {
        let is_stable = space == AddressSpace::CONSTANT
            || space == AddressSpace::GLOBAL && (access.unclobbered || access.invariant);
        let has_instruction =
            || self.target.memory.contains_key(&(Family::Scalar, MemoryOperation::Load, bytes as u8, true));
        is_stable
            && self.function[load].op == Op::Load
            && access.is_plain()
            && self.shape.uniformity.is_uniform(self.function.arg(load, 0))
            && access.align() >= u64::from(bytes.min(4))
            && (bytes >= 4 || has_instruction())
    }

    fn transfer(&self, inst: Value) -> Result<Transfer> {
        let (function, access, space) = (self.function, self.function.access(inst), self.space_of(inst));
        let bytes = self.bytes_of(inst);
        let family = match space {
            _ if self.suits_scalar_memory(inst, access, space, bytes) => Family::Scalar,
            AddressSpace::GLOBAL | AddressSpace::CONSTANT => Family::Global,
            AddressSpace::FLAT => Family::Flat,
            AddressSpace::LOCAL => Family::Lds,
            AddressSpace::PRIVATE => Family::Scratch,
            _ => return self.error(format!("memory in address space {} cannot be accessed", space.0)),
        };
        let operation = match (function[inst].op, function[inst].ty, access.rmw) {
            (Op::Load, ..) if access.sign_extends && access.narrow_bytes != 0 => MemoryOperation::SignedLoad,
            (Op::Load, ..) => MemoryOperation::Load,
            (Op::Store, ..) => MemoryOperation::Store,
            (Op::CmpXchg, ..) => MemoryOperation::CompareAndSwap,
            (_, Type::V2F16, RmwOp::FAdd) => MemoryOperation::AddHalves,
            (_, Type::V2BF16, RmwOp::FAdd) => MemoryOperation::AddBfloats,
            (_, _, operation) => MemoryOperation::Atomic(operation),
        };
        let (base, offset) = function.split_constant_offset(self.context, function.arg(inst, 0));
        let absolute = function.as_constant(base);
        let is_invariant = function[inst].op == Op::Load && (access.invariant || space.is_constant());
        let memory = Memory {
            space,
            access: machine_access(access),
            is_unclobbered: access.unclobbered || is_invariant,
            is_invariant,
            object: if access.is_marked { access.object.into() } else { 0 },
            base: if absolute.is_some() { u32::MAX - u32::from(space.0) } else { base.index() as u32 + 1 },
            offset: offset.wrapping_add(absolute.unwrap_or(0) as i64),
            bytes,
            align: access.align().min(1 << 16) as u32,
        };
        Ok(Transfer {
            family,
            operation,
            has_result: self.knowledge.uses.count(inst) > 0 || function[inst].op == Op::Load,
            memory,
        })
    }

    fn memory_opcode(&self, transfer: &Transfer, bytes: u32) -> Option<Opcode> {
        self.target
            .memory
            .get(&(transfer.family, transfer.operation, u8::try_from(bytes).ok()?, transfer.has_result))
            .copied()
    }

    pub fn access(&mut self, inst: Value) -> Result<Operand> {
        let (function, mut transfer) = (self.function, self.transfer(inst)?);
        let bytes = transfer.memory.bytes;
        let mut data = OperandList::new();
        for mut value in function.args(inst).skip(1) {
            if let Some(dword) = self.high_half(value).filter(|_| function[inst].op == Op::Store && bytes <= 2) {
                (value, transfer.operation) = (dword, MemoryOperation::HighStore);
            }
            data.push(self.operand(value));
        }
        if transfer.operation == MemoryOperation::CompareAndSwap {
            data = self.swap_data(transfer.family, data[0], data[1], self.dwords(inst));
        }
        let mut whole = self.memory_opcode(&transfer, bytes);
        if whole.is_none() && !transfer.has_result && function[inst].op != Op::Store {
            transfer.has_result = true;
            whole = self.memory_opcode(&transfer, bytes);
        }
        let Some(opcode) = whole else { return self.split_access(inst, &transfer) };
        let address = self.address(transfer.family, function.arg(inst, 0), self.isa.info(opcode).offsets, 0, bytes);
        Ok(self.memory_instruction(opcode, transfer.family, address, &data, transfer.memory))
    }

    /// Only a plain load may be wider than an instruction.
    fn split_access(&mut self, inst: Value, transfer: &Transfer) -> Result<Operand> {
        let (function, bytes) = (self.function, transfer.memory.bytes);
        let may_split = function[inst].op == Op::Load && function.access(inst).ordering == ir::Ordering::NotAtomic;
        let mut parts: smallvec::SmallVec<[(u32, u32, Opcode); 2]> = smallvec::SmallVec::new();
        let mut done = 0;
        while done < bytes {
            let smaller = (1..=16).rev().map(|dwords| dwords * 4).filter(|&size| may_split && size < bytes - done);
            let mut sizes = std::iter::once(bytes - done).chain(smaller);
            let Some((size, opcode)) = sizes.find_map(|size| Some((size, self.memory_opcode(transfer, size)?))) else {
                let (processor, name, space) = (&self.isa.processor, function[inst].op.name(), transfer.memory.space.0);
                return self.error(format!("{processor} has no such {name} of {bytes} bytes in address space {space}"));
            };
            parts.push((done, size, opcode));
            done += size;
        }
        let Some(&(span, size, opcode)) = parts.last() else { return Ok(Operand::Off) };
        let address =
            self.address(transfer.family, function.arg(inst, 0), self.isa.info(opcode).offsets, span.into(), size);
        let mut results = OperandList::new();
        for (start, bytes, opcode) in parts {
            let memory = Memory { offset: transfer.memory.offset.wrapping_add(start.into()), bytes, ..transfer.memory };
            let address = Address { offset: address.offset + i64::from(start), ..address };
            results.push(self.memory_instruction(opcode, transfer.family, address, &[], memory));
        }
        Ok(self.concat(&results))
    }

    fn swap_data(&mut self, family: Family, expected: Operand, new: Operand, dwords: u8) -> OperandList {
        let mut data = OperandList::new();
        match family {
            Family::Lds => data.extend([new, expected]),
            _ => {
                [new, expected].into_iter().for_each(|half| Self::add_piece(&mut data, half, dwords));
                data = OperandList::from_slice(&[self.concat(&data)]);
            }
        }
        data
    }

    fn memory_instruction(
        &mut self,
        opcode: Opcode,
        family: Family,
        address: Address,
        data: &[Operand],
        memory: Memory,
    ) -> Operand {
        let info = self.isa.info(opcode);
        let class = if family == Family::Scalar { RegClass::Sgpr } else { RegClass::Vgpr };
        let result = info.def_operands().first().map(|def| self.machine.add_register(class, def.dwords));
        let mut inst = Draft::new(opcode, Form::Full);
        result.into_iter().for_each(|result| inst.add_def(result));
        let is_wide = matches!(family, Family::Global | Family::Flat) && address.scalar == Operand::Off;
        let vector = match (family, address.vector) {
            (Family::Scalar | Family::Scratch, Operand::Off) => Operand::Off,
            (_, vector) => self.in_class(vector, RegClass::Vgpr, 1 + u8::from(is_wide)),
        };
        inst.add_use(if family == Family::Scalar { address.scalar } else { vector });
        if family != Family::Lds {
            inst.add_use(if family == Family::Scalar { address.scalar_offset } else { address.scalar });
        }
        data.iter().for_each(|&operand| inst.add_use(operand));
        (inst.mods.offset, inst.mods.scale_offset) = (address.offset as i32, address.is_scaled);
        inst.memory = self.machine.memory.push(memory).into();
        self.lds_accesses += u32::from(family == Family::Lds);
        self.emit(&mut inst);
        result.unwrap_or_default()
    }
}
