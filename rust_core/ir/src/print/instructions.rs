//! One instruction.

use super::operands::{Printer, quoted};
use crate::{
    Access, AsmId, EntityRef, Flags, FloatPredicate, IntPredicate, IntrinsicId, Op, OpKind, Ordering, Scope, Type,
    TypeData, Value, ValueData,
};

fn words<const N: usize>(choices: [(bool, &str); N]) -> String {
    choices.iter().filter(|(is_chosen, _)| *is_chosen).map(|(_, word)| *word).collect()
}

/// ` syncscope("...") ordering`, or nothing for an access that is not atomic.
fn synchronization(access: Access) -> String {
    let scope = match (access.scope, access.one_address_space) {
        _ if access.ordering == Ordering::NotAtomic => return String::new(),
        (Scope::System, false) => return format!(" {}", access.ordering.name()),
        (Scope::System, true) => "one-as".into(),
        (scope, false) => scope.name().into(),
        (scope, true) => format!("{}-one-as", scope.name()),
    };
    format!(" syncscope(\"{scope}\") {}", access.ordering.name())
}

/// The alignment and the metadata.
fn access_suffix(access: Access) -> String {
    let narrow = format!(", !amdgpu_cc.narrow !{{i32 {}, i1 {}}}", access.narrow_bytes, access.sign_extends);
    let metadata = words([
        (access.narrow_bytes != 0, &narrow),
        (access.nontemporal, ", !nontemporal !{i32 1}"),
        (access.invariant, ", !invariant.load !{}"),
        (access.unclobbered, ", !amdgpu.noclobber !{}"),
        (access.not_private, ", !noalias.addrspace !{i32 5, i32 6}"),
        (access.no_fine_grained_memory, ", !amdgpu.no.fine.grained.memory !{}"),
        (access.no_remote_memory, ", !amdgpu.no.remote.memory !{}"),
        (access.ignores_denormal_mode, ", !amdgpu.ignore.denormal.mode !{}"),
    ]);
    format!(", align {}{metadata}", access.align())
}

impl Printer<'_> {
    pub fn instruction(&mut self, value: Value) -> String {
        let ValueData { op, ty, flags, .. } = self.function[value];
        let mut text = self.operation(value);
        if flags.contains(Flags::RELAXED_ACCURACY) && matches!(op, Op::FDiv | Op::Sqrt) {
            text += ", !fpmath !{float 2.5}";
        }
        let name = self.operand(value);
        match op {
            Op::CmpXchg => format!(
                "%\"pair {0}\" = {text}\n  {name} = extractvalue {{ {1}, i1 }} %\"pair {0}\", 0",
                value.index(),
                self.type_name(ty)
            ),
            _ if ty == Type::VOID => text,
            _ => format!("{name} = {text}"),
        }
    }

    /// Only those that LLVM takes on this operation.
    fn flags(&self, value: Value) -> String {
        use Op::*;
        let ValueData { op, ty, flags, .. } = self.function[value];
        let has = |flag| flags.contains(flag);
        let wraps = matches!(op, Add | Sub | Mul | Shl | Trunc);
        let types = &self.context.types;
        let is_float = op == FCmp
            || types.is_float(types.scalar(ty))
                && !matches!(
                    op,
                    UIToFp
                        | SIToFp
                        | Bitcast
                        | Freeze
                        | ExtractElement
                        | InsertElement
                        | Shuffle
                        | ExtractValue
                        | Load
                        | AtomicRmw
                );
        let relaxes = |flag| is_float && has(flag) && !has(Flags::FAST);
        words([
            (op == PtrAdd && has(Flags::IN_BOUNDS), " inbounds"),
            (op == PtrAdd && has(Flags::NSW) && !has(Flags::IN_BOUNDS), " nusw"),
            ((wraps || op == PtrAdd) && has(Flags::NUW), " nuw"),
            (wraps && has(Flags::NSW), " nsw"),
            (matches!(op, UDiv | SDiv | LShr | AShr) && has(Flags::EXACT), " exact"),
            (op == Or && has(Flags::DISJOINT), " disjoint"),
            (matches!(op, ZExt | UIToFp) && has(Flags::NON_NEGATIVE), " nneg"),
            (is_float && has(Flags::FAST), " fast"),
            (relaxes(Flags::REASSOCIATE), " reassoc"),
            (relaxes(Flags::NO_NANS), " nnan"),
            (relaxes(Flags::NO_INFS), " ninf"),
            (relaxes(Flags::NO_SIGNED_ZEROS), " nsz"),
            (relaxes(Flags::RECIPROCAL), " arcp"),
            (relaxes(Flags::CONTRACT), " contract"),
            (relaxes(Flags::APPROXIMATE), " afn"),
        ])
    }

    fn operation(&mut self, value: Value) -> String {
        let function = self.function;
        let ValueData { op, ty, imm, .. } = function[value];
        let args = function.arg_list(value);
        let typed: Vec<String> = args.iter().map(|&arg| self.typed(arg)).collect();
        let (name, flags, result, list) = (op.name(), self.flags(value), self.type_name(ty), typed.join(", "));
        match (op, &args[..]) {
            (_, &[a, b]) if op.kind() == OpKind::Binary && function[a].ty == function[b].ty => {
                format!("{name}{flags} {}, {}", typed[0], self.operand(b))
            }
            (Op::ICmp, &[_, b]) => {
                format!("icmp {} {}, {}", IntPredicate::from_imm(imm).name(), typed[0], self.operand(b))
            }
            (Op::FCmp, &[_, b]) => {
                format!("fcmp{flags} {} {}, {}", FloatPredicate::from_imm(imm).name(), typed[0], self.operand(b))
            }
            (Op::PtrAdd, _) => format!("getelementptr{flags} i8, {list}"),
            (Op::ExtractValue | Op::InsertValue, _) => format!("{name} {list}, {imm}"),
            (Op::Phi, _) => self.phi(value, &flags),
            (Op::Alloca, _) => self.alloca(value, &list),
            (Op::Load | Op::Store | Op::AtomicRmw | Op::CmpXchg | Op::Fence, _) => self.access(value, typed),
            (Op::Call, [callee, ..]) => {
                format!("call{flags} {result} {}({})", self.operand(*callee), typed[1..].join(", "))
            }
            (Op::InlineAsm, _) => {
                let asm = &self.context.asms[AsmId::new(imm as usize)];
                let effects = words([(asm.side_effects, " sideeffect")]);
                format!("call {result} asm{effects} {}, {}({list})", quoted(&asm.template), quoted(&asm.constraints))
            }
            (Op::Intrinsic, _) => self.intrinsic(value, typed),
            _ => match op.kind() {
                OpKind::Cast => format!("{name}{flags} {list} to {result}"),
                OpKind::Terminator => self.terminator(value, &typed),
                OpKind::Generic => self.generic(value, typed),
                OpKind::Internal | OpKind::Binary => self.internal(value, typed),
                OpKind::Special | OpKind::Leaf => format!("{name}{flags} {list}"),
            },
        }
    }

    /// LLVM wants an entry for each edge, even from one block.
    fn phi(&self, phi: Value, flags: &str) -> String {
        let function = self.function;
        let block = function.block_of(phi).unwrap_or(function.entry());
        let entries = function.args(phi).zip(&function[block].preds).flat_map(|(arg, &pred)| {
            let edges = function[pred].succs.iter().filter(|&&succ| succ == block).count();
            std::iter::repeat_n(format!("[ {}, %{pred} ]", self.operand(arg)), edges)
        });
        format!("phi{flags} {} {}", self.type_name(function[phi].ty), entries.collect::<Vec<_>>().join(", "))
    }

    fn alloca(&self, alloca: Value, count: &str) -> String {
        let (types, ValueData { ty, imm, flags, .. }) = (&self.context.types, self.function[alloca]);
        let (element, align) = self.function.alloca_layout(alloca);
        let size = self.function.alloca_size(types, alloca).unwrap_or(0).div_ceil(4).saturating_mul(4);
        let place = format!(", !amdgpu.allocated.vgprs !{{i32 {}, i32 {size}}}", (imm >> 40).saturating_sub(1) * 4);
        format!(
            "alloca {}{}, align {align}, addrspace({}){}",
            self.type_name(element),
            words([(count != "i32 1", &format!(", {count}"))]),
            types.address_space(ty).map_or(0, |space| space.0),
            words([(imm >> 40 != 0, &place), (flags.contains(Flags::IN_VGPRS), ", !amdgpu_cc.vgpr !{}")])
        )
    }

    fn access(&self, value: Value, mut typed: Vec<String>) -> String {
        let (ValueData { op, ty, .. }, access) = (self.function[value], self.function.access(value));
        let is_atomic = access.ordering != Ordering::NotAtomic && matches!(op, Op::Load | Op::Store);
        let mut start = format!("{}{}", op.name(), words([(is_atomic, " atomic"), (access.volatile, " volatile")]));
        let mut order = synchronization(access);
        match (op, access.ordering) {
            (Op::Fence, _) => {
                let tag = |space: &str| format!(", !mmra !{{!\"amdgpu-synchronize-as\", !\"{space}\"}}");
                return start
                    + &order
                    + &words([(access.skips_global, &tag("local")), (access.skips_local, &tag("global"))]);
            }
            (Op::Load, _) => typed.insert(0, self.type_name(ty)),
            (Op::Store, _) => typed.reverse(),
            (Op::AtomicRmw, _) => start += &format!(" {}", access.rmw.name()),
            (_, Ordering::Release) => order += " monotonic",
            (_, Ordering::AcquireRelease) => order += " acquire",
            (_, ordering) => order += &format!(" {}", ordering.name()),
        }
        format!("{start} {}{order}{}", typed.join(", "), access_suffix(access))
    }

    fn terminator(&self, value: Value, typed: &[String]) -> String {
        let function = self.function;
        let block = &function[function.block_of(value).unwrap_or(function.entry())];
        let labels: Vec<String> = block.succs.iter().map(|succ| format!("label %{succ}")).collect();
        let text = match function[value].op {
            Op::Ret => format!("ret {}", typed.first().map_or("void", |result| result)),
            Op::Switch => {
                let mut arms = typed.iter().zip(&labels).map(|(operand, label)| format!("{operand}, {label}"));
                let first = arms.next().unwrap_or_default();
                format!("switch {first} [{}\n  ]", arms.map(|arm| format!("\n    {arm}")).collect::<String>())
            }
            Op::Unreachable => "unreachable".into(),
            _ => format!("br {}", [typed, &labels].concat().join(", ")),
        };
        let request = match block.unroll_count {
            None => return text,
            Some(1) => "disable\"".into(),
            Some(u32::MAX) => "full\"".into(),
            Some(count) => format!("count\", i32 {count}"),
        };
        format!("{text}, !llvm.loop !{{!{{}}, !{{!\"llvm.loop.unroll.{request}}}}}")
    }

    /// A type as it is written in the name of an intrinsic.
    fn suffix(&self, ty: Type) -> String {
        match self.context.types.data(ty) {
            TypeData::Half | TypeData::Float | TypeData::Double => format!("f{}", self.context.types.bits(ty)),
            TypeData::BFloat => "bf16".into(),
            TypeData::Pointer(space) => format!("p{}", space.0),
            &TypeData::Vector(element, count) => format!("v{count}{}", self.suffix(element)),
            &TypeData::Array(element, count) => format!("a{count}{}", self.suffix(element)),
            TypeData::Struct { fields, packed } => {
                let fields: String = fields.iter().map(|&field| self.suffix(field)).collect();
                format!("sl_{}{fields}s", if *packed { "p" } else { "" })
            }
            _ => self.type_name(ty),
        }
    }

    fn call(&self, value: Value, callee: &str, typed: &[String]) -> String {
        format!("call{} {} @{callee}({})", self.flags(value), self.type_name(self.function[value].ty), typed.join(", "))
    }

    /// With no type suffixes, which LLVM 21 and later supply to an intrinsic that is not declared.
    fn intrinsic(&self, value: Value, mut typed: Vec<String>) -> String {
        let name = &self.context.intrinsics[IntrinsicId::new(self.function[value].imm as usize)].name;
        if name.ends_with("_register")
            && let Some(index) = self.function.args(value).next().and_then(|first| self.function.as_constant(first))
            && let Some(register) = self.context.strings.get(index as usize)
        {
            typed[0] = format!("metadata !{{!{}}}", quoted(register));
        }
        self.call(value, &format!("llvm.{name}"), &typed)
    }

    fn generic(&self, value: Value, mut typed: Vec<String>) -> String {
        let function = self.function;
        let ValueData { op, ty, flags, .. } = function[value];
        let operand_types: Vec<Type> = function.args(value).map(|arg| function[arg].ty).collect();
        let overloads = match (op, &operand_types[..]) {
            (Op::MemCopy | Op::MemMove | Op::Ldexp | Op::PowI | Op::PtrMask, all) => all.to_vec(),
            (Op::MemSet, &[pointer, _, length]) => vec![pointer, length],
            (Op::UCmp | Op::SCmp | Op::FpToUISat | Op::FpToSISat, &[from, ..]) => vec![ty, from],
            (Op::Assume, _) => Vec::new(),
            (_, all) => all.iter().copied().take(1).collect(),
        };
        match op {
            Op::Abs | Op::Ctlz | Op::Cttz => typed.push(format!("i1 {}", flags.contains(Flags::EDGE_IS_POISON))),
            Op::MemCopy | Op::MemMove | Op::MemSet => {
                let access = function.access(value);
                let pointers = function.args(value).take(if op == Op::MemSet { 1 } else { 2 });
                for ((text, pointer), log2) in
                    typed.iter_mut().zip(pointers).zip([access.align_log2, access.source_align_log2])
                {
                    *text = format!(
                        "{} align {} {}",
                        self.type_name(function[pointer].ty),
                        1u64 << log2,
                        self.operand(pointer)
                    );
                }
                typed.push(format!("i1 {}", access.volatile));
            }
            _ => {}
        }
        let suffixes: String = overloads.into_iter().map(|ty| format!(".{}", self.suffix(ty))).collect();
        self.call(value, &format!("llvm.{}{suffixes}", if op == Op::FTrunc { "trunc" } else { op.name() }), &typed)
    }

    fn internal(&mut self, value: Value, mut typed: Vec<String>) -> String {
        let ValueData { op, ty, imm, .. } = self.function[value];
        let mut operand_types: Vec<Type> = self.function.args(value).map(|arg| self.function[arg].ty).collect();
        let mut overloads = operand_types.clone();
        if op == Op::Build || overloads.iter().all(|&other| other == overloads[0]) {
            overloads.truncate(usize::from(op != Op::Build));
        }
        let suffixes: String = [ty].into_iter().chain(overloads).map(|ty| format!(".{}", self.suffix(ty))).collect();
        if let (Op::Reduce, Some(&reduced)) = (op, Op::ALL.get(imm as usize)) {
            let name = match reduced {
                Op::MaxNum | Op::MinNum => format!("f{}", &reduced.name()[..3]),
                Op::Maximum | Op::Minimum => format!("f{}", reduced.name()),
                _ => reduced.name().into(),
            };
            return self.call(value, &format!("llvm.vector.reduce.{name}"), &typed);
        } else if op == Op::Slice {
            typed.push(format!("i32 {imm}"));
            operand_types.push(Type::I32);
        }
        let callee = format!("amdgpu_cc.{}{suffixes}", op.name());
        let params: Vec<String> = operand_types.into_iter().map(|ty| self.type_name(ty)).collect();
        self.declarations.insert(format!("declare {} @{callee}({})", self.type_name(ty), params.join(", ")));
        self.call(value, &callee, &typed)
    }
}
