//! Gives flat pointers the address space that they are known to point into.
//!
//! A kernel's flat arguments, and flat pointers read from constant memory, point to global memory. Allocas in address
//! space 0 move to private memory, which later passes rely on.

use amdgpu_ir::{AddressSpace, Builder, Context, EntityRef, Flags, Function, Op, Type, Users, Value};

const FLAT: Type = Type::FLAT_PTR;

/// `Some(FLAT)` is any memory, and `None` is no evidence yet.
type Inferred = Option<Type>;

pub fn infer_address_spaces(function: &mut Function, context: &mut Context) {
    let mut flat = Vec::new();
    for value in (0..function.value_count()).map(Value::new) {
        if function[value].ty == FLAT && !matches!(function[value].op, Op::Forward | Op::Erased) {
            flat.push(value);
        }
    }
    if flat.iter().all(|&value| origin(function, context, value) == Some(FLAT)) {
        return;
    }
    // Optimised IR has its casts already.
    let is_cast_argument = |&cast: &Value| {
        let source = &function[function.arg(cast, 0)];
        function[cast].ty == Type::GLOBAL_PTR && source.op == Op::Param && source.ty == FLAT
    };
    let uses: u32 = flat.iter().map(|&value| function.use_count(value)).sum();
    if flat.iter().all(|&value| function[value].op == Op::Param)
        && function.values_with(Op::AddrSpaceCast).filter(is_cast_argument).count() == uses as usize
    {
        return;
    }
    let users = Users::new(function);
    let mut inferred: Vec<Inferred> = vec![None; function.value_count()];
    flat.iter().for_each(|&value| inferred[value.index()] = origin(function, context, value));
    let mut work: Vec<Value> = flat.iter().copied().filter(|value| inferred[value.index()].is_some()).collect();
    propagate(function, &users, &mut inferred, &mut work);
    // What only undefined pointers lead to stays flat.
    for &value in &flat {
        if inferred[value.index()].is_none() && function[value].op != Op::Undef {
            inferred[value.index()] = Some(FLAT);
            work.push(value);
        }
    }
    propagate(function, &users, &mut inferred, &mut work);
    let mut rewriter = Rewriter { function, context, inferred };
    for value in flat {
        rewriter.rewrite(value, users.of(value));
    }
}

fn is_derived(op: Op) -> bool {
    matches!(op, Op::PtrAdd | Op::Phi | Op::Select | Op::Freeze)
}

fn origin(function: &Function, context: &Context, value: Value) -> Inferred {
    let operand_type = || function[function.arg(value, 0)].ty;
    Some(match function[value].op {
        op if is_derived(op) || op == Op::Undef => return None,
        Op::Alloca => Type::PRIVATE_PTR,
        Op::Param if function.is_kernel() && function.params[function[value].imm as usize].pointee.is_none() => {
            Type::GLOBAL_PTR
        }
        // Null has the same bits there.
        Op::Const if function[value].imm == 0 => Type::GLOBAL_PTR,
        Op::Load if context.types.address_space(operand_type()).is_some_and(AddressSpace::is_constant) => {
            Type::GLOBAL_PTR
        }
        Op::AddrSpaceCast => match operand_type() {
            ty @ (Type::GLOBAL_PTR | Type::LOCAL_PTR | Type::CONSTANT_PTR | Type::PRIVATE_PTR) => ty,
            _ => FLAT,
        },
        _ => FLAT,
    })
}

fn propagate(function: &Function, users: &Users, inferred: &mut [Inferred], work: &mut Vec<Value>) {
    while let Some(value) = work.pop() {
        let incoming = inferred[value.index()];
        for &user in users.of(value).iter().filter(|&&user| is_derived(function[user].op)) {
            let old = inferred[user.index()];
            let new = if old.is_none() || old == incoming { incoming } else { Some(FLAT) };
            if new != old {
                inferred[user.index()] = new;
                work.push(user);
            }
        }
    }
}

struct Rewriter<'a> {
    function: &'a mut Function,
    context: &'a mut Context,
    inferred: Vec<Inferred>,
}

impl Rewriter<'_> {
    fn specific_type(&self, value: Value) -> Option<Type> {
        self.inferred.get(value.index()).copied().flatten().filter(|&ty| ty != FLAT)
    }

    fn rewrite(&mut self, value: Value, users: &[Value]) {
        let Some(ty) = self.specific_type(value) else { return };
        let op = self.function[value].op;
        let specific = match op {
            Op::AddrSpaceCast => self.function.arg(value, 0),
            Op::Const => self.function.constant(ty, 0),
            Op::Param | Op::Load => self.cast_after(value, ty),
            _ => {
                self.retype(value, ty);
                value
            }
        };
        let mut flat = (specific != value).then_some(value);
        let mut previous = None;
        for &user in users.iter().filter(|&&user| previous.replace(user) != Some(user)) {
            if self.function[user].op == Op::AddrSpaceCast && self.function[user].ty == ty {
                self.function.replace(user, specific);
                continue;
            }
            for index in 0..self.function.arg_count(user) {
                if self.function.arg(user, index) == value {
                    let operand = match self.takes_specific(user, index, ty) {
                        true => specific,
                        false => *flat.get_or_insert_with(|| self.cast_after(value, FLAT)),
                    };
                    self.function.set_arg(user, index, operand);
                }
            }
        }
    }

    fn takes_specific(&self, user: Value, index: usize, ty: Type) -> bool {
        match self.function[user].op {
            Op::Load => true,
            Op::MemCopy | Op::MemMove if index == 1 => true,
            Op::Store | Op::AtomicRmw | Op::CmpXchg | Op::MemCopy | Op::MemMove | Op::MemSet => {
                index == 0 && ty != Type::CONSTANT_PTR
            }
            op => is_derived(op) && self.specific_type(user).is_some(),
        }
    }

    fn retype(&mut self, value: Value, ty: Type) {
        self.function[value].ty = ty;
        for index in 0..self.function.arg_count(value) {
            let arg = self.function.arg(value, index);
            if self.function[arg].op == Op::Undef && self.function[arg].ty == FLAT {
                let undefined = self.function.undef(ty);
                self.function.set_arg(value, index, undefined);
            }
        }
        if self.function[value].op == Op::PtrAdd && matches!(ty, Type::LOCAL_PTR | Type::PRIVATE_PTR) {
            let offset = self.function.arg(value, 1);
            let offset = Builder::before(self.function, self.context, value).cast(Op::Trunc, offset, Type::I32);
            self.function.set_arg(value, 1, offset);
        }
    }

    fn cast_after(&mut self, value: Value, ty: Type) -> Value {
        let anchor = match self.function.block_of(value) {
            Some(block) if self.function[value].op == Op::Phi => self.function.first_after_phis(block),
            Some(_) => self.function.next(value).expect("a terminator has no result"),
            None => self.function.first_after_phis(self.function.entry()),
        };
        Builder::before(self.function, self.context, anchor).inst(Op::AddrSpaceCast, ty, &[value], 0, Flags::empty())
    }
}
