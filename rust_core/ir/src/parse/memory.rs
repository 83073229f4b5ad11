//! Addresses, allocas, loads, stores, atomics and fences.

use super::operands::Members;
use super::{Parsed, Parser};
use crate::{Access, AddressSpace, Flags, Function, IntPredicate, Op, Ordering, RmwOp, Scope, Type, TypeData, Value};

impl Parser<'_> {
    /// The operands of `getelementptr`.
    pub(super) fn element_pointer(&mut self, flags: Flags) -> Parsed<Value> {
        let element = self.sized_type()?;
        let mut operands = Members::new();
        operands.push(self.next_operand()?);
        while self.text.eat_operand_comma() {
            self.text.eat_word("inrange");
            operands.push(self.typed_operand()?);
        }
        let types = &self.module.context.types;
        let Some((_, lanes)) = operands.iter().find_map(|&operand| types.as_vector(self.type_of(operand))) else {
            return self.offset_pointer(element, &operands, flags);
        };
        let mut pointers = Members::new();
        for lane in 0..lanes {
            let scalars = operands.iter().map(|&operand| self.lane(operand, lane, lanes));
            let scalars = scalars.collect::<Parsed<Members>>()?;
            pointers.push(self.offset_pointer(element, &scalars, flags)?);
        }
        let pointer = self.type_of(pointers[0]);
        let ty = self.module.context.types.vector(pointer, lanes);
        Ok(self.op(Op::Build, ty, &pointers))
    }

    /// An element of a vector of `lanes` elements, or a scalar itself.
    pub(super) fn lane(&mut self, value: Value, lane: u32, lanes: u32) -> Parsed<Value> {
        self.check_value_count()?;
        let types = &self.module.context.types;
        let Some((element, count)) = types.as_vector(self.type_of(value)) else { return Ok(value) };
        if count != lanes {
            return Err(self.fail("the vectors differ in length"));
        }
        Ok(self.function.constant_member(types, value, lane.into()).unwrap_or_else(|| {
            let index = self.scalar(Type::I32, lane.into());
            self.op(Op::ExtractElement, element, &[value, index])
        }))
    }

    /// Adds the offsets in their order, since the flags hold for each partial sum only in that order.
    fn offset_pointer(&mut self, element: Type, operands: &[Value], flags: Flags) -> Parsed<Value> {
        let (mut pointer, mut ty, mut constant) = (operands[0], element, 0u64);
        let space = self.module.context.types.address_space(self.type_of(pointer));
        let index_type = space.ok_or_else(|| self.fail("'getelementptr' needs a pointer"))?.index_type();
        for (level, &index) in operands[1..].iter().enumerate() {
            let types = &self.module.context.types;
            if !types.is_int(self.type_of(index)) {
                return Err(self.fail("an index of 'getelementptr' must be an integer"));
            }
            let known = self.function.as_signed_constant(types, index).map(|index| index as u64);
            match types.data(ty) {
                _ if level == 0 => {}
                &TypeData::Array(element, _) | &TypeData::Vector(element, _) => ty = element,
                _ => {
                    let field = known.and_then(|index| types.member(ty, index));
                    let (field, offset) = field
                        .ok_or_else(|| self.fail(format!("index {level} picks no field of '{}'", types.name(ty))))?;
                    (ty, constant) = (field, constant.wrapping_add(offset));
                    continue;
                }
            }
            let stride = types.alloc_size(ty);
            if let Some(index) = known {
                constant = constant.wrapping_add(index.wrapping_mul(stride));
            } else if stride != 0 {
                pointer = self.add_constant(pointer, std::mem::take(&mut constant), index_type, flags);
                pointer = self.add_scaled(pointer, index, stride, index_type, flags);
            }
        }
        let pointer = self.add_constant(pointer, constant, index_type, flags);
        Ok(self.same_value(pointer))
    }

    fn emit_binary(&mut self, op: Op, left: Value, right: Value, flags: Flags) -> Value {
        self.op_with(op, self.type_of(left), &[left, right], 0, flags)
    }

    pub(super) fn add_scaled(
        &mut self,
        pointer: Value,
        index: Value,
        stride: u64,
        index_type: Type,
        flags: Flags,
    ) -> Value {
        let offset = self.scale_index(index, stride, index_type, flags & (Flags::NUW | Flags::NSW));
        self.emit_binary(Op::PtrAdd, pointer, offset, flags)
    }

    pub(super) fn add_constant(&mut self, pointer: Value, offset: u64, index_type: Type, flags: Flags) -> Value {
        let offset = if index_type == Type::I32 { offset & 0xffff_ffff } else { offset };
        if offset == 0 {
            return pointer;
        }
        let offset = self.scalar(index_type, offset);
        self.emit_binary(Op::PtrAdd, pointer, offset, flags)
    }

    fn scale_index(&mut self, mut index: Value, stride: u64, ty: Type, flags: Flags) -> Value {
        let types = &self.module.context.types;
        let bits = types.bits(ty);
        match types.bits(self.type_of(index)).cmp(&bits) {
            std::cmp::Ordering::Less => index = self.op(Op::SExt, ty, &[index]),
            std::cmp::Ordering::Greater => index = self.op_with(Op::Trunc, ty, &[index], 0, flags),
            std::cmp::Ordering::Equal => {}
        }
        let (op, factor) = match stride & u64::MAX >> (64 - bits) {
            1 => return index,
            stride if stride.is_power_of_two() => (Op::Shl, stride.ilog2().into()),
            stride => (Op::Mul, stride),
        };
        let factor = self.scalar(ty, factor);
        self.emit_binary(op, index, factor, flags)
    }

    /// The number after `align`.
    #[inline]
    pub(super) fn alignment(&mut self) -> Parsed<u64> {
        let start = self.text;
        let align = if self.text.peek() == b'(' { self.text.number_in_brackets()? } else { self.text.number()? };
        if !align.is_power_of_two() || align > 1 << 32 {
            return Err(start.error("an alignment is a power of two, at most 2^32"));
        }
        Ok(align)
    }

    pub(super) fn alloca(&mut self) -> Parsed<Value> {
        let element = self.sized_type()?;
        let (mut count, mut align, mut space) = (None, self.module.context.types.align(element), AddressSpace::FLAT);
        while self.text.eat_operand_comma() {
            if self.text.eat_word("align") {
                align = self.alignment()?;
            } else if self.text.peek() == b'a' {
                space = self.address_space()?;
            } else {
                count = Some(self.typed_operand()?);
            }
        }
        let count = count.unwrap_or_else(|| self.scalar(Type::I32, 1));
        self.stack_slot(element, count, align, space)
    }

    /// An alloca in the flat address space is a private one, cast.
    pub(super) fn stack_slot(&mut self, element: Type, count: Value, align: u64, space: AddressSpace) -> Parsed<Value> {
        let ty = match space {
            AddressSpace::FLAT | AddressSpace::PRIVATE => Type::PRIVATE_PTR,
            AddressSpace::VGPR => self.pointer_type(space),
            _ => return Err(self.unsupported(format!("an alloca in address space {}", space.0))),
        };
        let slot = self.op_with(Op::Alloca, ty, &[count], Function::alloca_imm(element, align), Flags::empty());
        Ok(if space == AddressSpace::FLAT { self.op(Op::AddrSpaceCast, Type::FLAT_PTR, &[slot]) } else { slot })
    }

    fn ordering(&mut self) -> Parsed<Ordering> {
        let ordering =
            self.text.keyword(|word| Ordering::from_name(word).filter(|&found| found != Ordering::NotAtomic));
        ordering.ok_or_else(|| self.text.expected("an ordering, such as 'monotonic'"))
    }

    /// `syncscope("...") ordering`.
    fn synchronization(&mut self) -> Parsed<Access> {
        let mut access = Access::aligned(1);
        if self.text.eat_word("syncscope") {
            self.text.expect(b'(')?;
            let start = self.text;
            let name = super::decode(self.text.string()?);
            self.text.expect(b')')?;
            let bare = name.strip_suffix("one-as").map(|bare| bare.trim_end_matches('-'));
            access.one_address_space = bare.is_some();
            access.scope = match bare.unwrap_or(&name) {
                "" => Scope::System,
                bare => Scope::from_name(bare).ok_or_else(|| start.error(format!("unknown scope '{name}'")))?,
            };
        }
        Ok(Access { ordering: self.ordering()?, ..access })
    }

    /// Reads `, align N` and gives the `imm` of an access to a value of this type.
    #[inline(always)]
    fn finish_access(&mut self, access: Access, volatile: bool, ty: Type) -> Parsed<u64> {
        let align = if self.text.ahead() == b", align " {
            self.text.advance(7);
            self.alignment()?
        } else if self.text.eat_operand_comma() {
            self.text.expect_word("align")?;
            self.alignment()?
        } else if access.ordering == Ordering::NotAtomic {
            self.module.context.types.align(ty)
        } else {
            self.module.context.types.store_size(ty).next_power_of_two()
        };
        Ok(Access { align_log2: Access::aligned(align).align_log2, volatile, ..access }.to_imm())
    }

    pub(super) fn load(&mut self) -> Parsed<Value> {
        let (is_atomic, volatile) = (self.text.eat_word("atomic"), self.text.eat_word("volatile"));
        let ty = self.value_type()?;
        let pointer = self.next_operand()?;
        let access = if is_atomic { self.synchronization()? } else { Access::aligned(1) };
        let imm = self.finish_access(access, volatile, ty)?;
        Ok(self.emit(Op::Load, ty, &[pointer], imm, Flags::empty()))
    }

    pub(super) fn store(&mut self) -> Parsed<Value> {
        let (is_atomic, volatile) = (self.text.eat_word("atomic"), self.text.eat_word("volatile"));
        let (value, pointer) = (self.typed_operand()?, self.next_operand()?);
        let access = if is_atomic { self.synchronization()? } else { Access::aligned(1) };
        let imm = self.finish_access(access, volatile, self.type_of(value))?;
        Ok(self.emit(Op::Store, Type::VOID, &[pointer, value], imm, Flags::empty()))
    }

    pub(super) fn atomic_update(&mut self) -> Parsed<Value> {
        let volatile = self.text.eat_word("volatile");
        // An atomic on a whole vector is one on each element too.
        self.text.eat_word("elementwise");
        let named = |word: &str| match word {
            "fminimumnum" => Some(RmwOp::FMin),
            "fmaximumnum" => Some(RmwOp::FMax),
            _ => RmwOp::from_name(word),
        };
        let rmw = self.text.keyword(named).ok_or_else(|| self.text.expected("an atomic operation"))?;
        let (pointer, value) = (self.typed_operand()?, self.next_operand()?);
        let (access, ty) = (Access { rmw, ..self.synchronization()? }, self.type_of(value));
        let imm = self.finish_access(access, volatile, ty)?;
        Ok(self.op_with(Op::AtomicRmw, ty, &[pointer, value], imm, Flags::empty()))
    }

    pub(super) fn compare_exchange(&mut self) -> Parsed<Value> {
        self.text.eat_word("weak");
        let volatile = self.text.eat_word("volatile");
        let operands = [self.typed_operand()?, self.next_operand()?, self.next_operand()?];
        let (mut access, ty) = (self.synchronization()?, self.type_of(operands[1]));
        access.ordering = match (access.ordering, self.ordering()?) {
            (Ordering::Release, Ordering::Acquire) => Ordering::AcquireRelease,
            (success, failure) => success.max(failure),
        };
        let imm = self.finish_access(access, volatile, ty)?;
        let old = self.op_with(Op::CmpXchg, ty, &operands, imm, Flags::empty());
        let succeeded = self.op_with(Op::ICmp, Type::I1, &[old, operands[1]], IntPredicate::Eq as u64, Flags::empty());
        Ok(self.pair(old, succeeded))
    }

    pub(super) fn pair(&mut self, first: Value, second: Value) -> Value {
        let fields = [self.type_of(first), self.type_of(second)];
        let ty = self.module.context.types.structure(&fields);
        self.op(Op::Build, ty, &[first, second])
    }

    pub(super) fn fence(&mut self) -> Parsed<Value> {
        let imm = self.synchronization()?.to_imm();
        Ok(self.op_with(Op::Fence, Type::VOID, &[], imm, Flags::empty()))
    }
}
