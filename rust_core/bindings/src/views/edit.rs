//! Edits that check their result, and leave the function as it was when they refuse.

use amdgpu_ir::{self as ir, Block, Flags, Loc, Op, Value, ValueList};

use super::{Outcome, Scope, refuse};

#[rustfmt::skip]
const FLAG_NAMES: &[(&str, Flags)] = &[
    ("nuw", Flags::NUW), ("nsw", Flags::NSW), ("exact", Flags::EXACT), ("disjoint", Flags::DISJOINT),
    ("nneg", Flags::NON_NEGATIVE), ("inbounds", Flags::IN_BOUNDS), ("edge_is_poison", Flags::EDGE_IS_POISON),
    ("nnan", Flags::NO_NANS), ("ninf", Flags::NO_INFS), ("nsz", Flags::NO_SIGNED_ZEROS), ("arcp", Flags::RECIPROCAL),
    ("contract", Flags::CONTRACT), ("afn", Flags::APPROXIMATE), ("reassoc", Flags::REASSOCIATE),
    ("relaxed_accuracy", Flags::RELAXED_ACCURACY), ("in_vgprs", Flags::IN_VGPRS),
];

pub fn parse_opcode(name: &str) -> Outcome<Op> {
    Op::from_name(name).map_or_else(|| refuse(format!("unknown opcode '{name}'")), Ok)
}

pub fn parse_flags<'a>(names: impl Iterator<Item = &'a str>) -> Outcome<Flags> {
    let mut flags = Flags::empty();
    for name in names {
        let Some(&(_, flag)) = FLAG_NAMES.iter().find(|(known, _)| *known == name) else {
            return refuse(format!("unknown flag '{name}'; the flags are {}", flag_names(Flags::all()).join(", ")));
        };
        flags |= flag;
    }
    Ok(flags)
}

pub fn flag_names(flags: Flags) -> Vec<&'static str> {
    FLAG_NAMES.iter().filter(|(_, flag)| flags.contains(*flag)).map(|&(name, _)| name).collect()
}

impl Scope<'_> {
    pub fn verify(&self, inst: Value) -> Outcome<()> {
        ir::verify_instruction(self.context, self.function, inst)
            .or_else(|error| refuse(format!("ill-typed '{}': {}", self.function[inst].op.name(), error.message)))
    }

    pub fn create(
        &mut self,
        before: Value,
        op: Op,
        ty: ir::Type,
        args: &[Value],
        imm: u64,
        flags: Flags,
    ) -> Outcome<Value> {
        if op.kind() == ir::OpKind::Leaf || op.is_terminator() {
            return refuse(format!("'{}' cannot stand in the middle of a block", op.name()));
        }
        self.check_position(op, before)?;
        let inst = self.function.create(op, ty, args, imm, self.function[before].loc);
        self.function[inst].flags = flags;
        self.function.insert_before(before, inst);
        self.verify(inst).inspect_err(|_| self.function.erase(inst))?;
        self.note_created(inst);
        Ok(inst)
    }

    pub fn check_position(&self, op: Op, before: Value) -> Outcome<()> {
        let is_phi = |inst: Value| self.function[inst].op == Op::Phi;
        let fits = if op == Op::Phi { self.function.previous(before).is_none_or(is_phi) } else { !is_phi(before) };
        if fits { Ok(()) } else { refuse("a block's phis must come before all its other instructions") }
    }

    pub fn set_operand(&mut self, inst: Value, index: usize, operand: Value, check: bool) -> Outcome<()> {
        let old = self.operand(inst, index)?;
        self.function.set_arg(inst, index, operand);
        if check {
            self.verify(inst).inspect_err(|_| self.function.set_arg(inst, index, old))?;
        }
        self.analyses.values_changed();
        self.analyses.add_use(operand, inst);
        Ok(())
    }

    pub fn operand(&self, inst: Value, index: usize) -> Outcome<Value> {
        match self.function.arg_count(inst) {
            count if index < count => Ok(self.function.arg(inst, index)),
            count => {
                refuse(format!("'{}' has {count} operands, so none is number {index}", self.function[inst].op.name()))
            }
        }
    }

    pub fn check_same_type(&self, old: Value, new: Value) -> Outcome<()> {
        let [old, new] = [old, new].map(|value| self.function[value].ty);
        let name = |ty| self.context.types.name(ty);
        if old == new { Ok(()) } else { refuse(format!("ill-typed edit: {} cannot replace {}", name(new), name(old))) }
    }

    pub fn check_removable(&self, inst: Value) -> Outcome<()> {
        match self.function[inst].op.is_terminator() {
            true => refuse("a block needs its terminator; change it with jump or branch"),
            false => Ok(()),
        }
    }

    pub fn replace(&mut self, old: Value, new: Value) -> Outcome<()> {
        self.check_same_type(old, new)?;
        self.check_removable(old)?;
        let users = self.users(old);
        if users.contains(&new) && self.function[new].op != Op::Phi {
            return refuse("the replacement uses the instruction that it replaces; use replace_uses");
        }
        users.into_iter().for_each(|user| self.analyses.add_use(new, user));
        self.function.replace(old, new);
        self.analyses.values_changed();
        Ok(())
    }

    pub fn erase(&mut self, inst: Value, with_operands: bool) -> Outcome<()> {
        self.check_removable(inst)?;
        if let Some(&user) = self.users(inst).iter().find(|&&user| user != inst) {
            return refuse(format!("cannot erase an instruction that '{}' still uses", self.function[user].op.name()));
        }
        self.analyses.is_edited = true;
        let mut work = ValueList::from_slice(&[inst]);
        while let Some(value) = work.pop() {
            let is_arithmetic = self.function[value].op.is_arithmetic();
            if value == inst || with_operands && is_arithmetic && self.users(value).is_empty() {
                work.extend(self.function.args(value).filter(|&arg| arg != value));
                self.function.erase(value);
            }
        }
        Ok(())
    }

    /// A phi keeps its operand for an edge that stays, and gets poison for a new one.
    pub fn set_terminator(&mut self, block: Block, op: Op, args: &[Value], succs: &[Block]) -> Outcome<()> {
        let function = &mut *self.function;
        if succs.contains(&function.entry()) {
            return refuse("nothing may branch to the entry block");
        }
        if args.iter().any(|&condition| function[condition].ty != ir::Type::I1) {
            return refuse("ill-typed 'br': its condition must be an i1");
        }
        for &succ in succs {
            if function.pred_index(succ, block).is_none() {
                function[succ].preds.push(block);
                for phi in function.phis(succ).collect::<ValueList>() {
                    let poison = function.undef(function[phi].ty);
                    function.push_arg(phi, poison);
                    self.analyses.add_use(poison, phi);
                }
            }
        }
        function.narrow_terminator(block, op, args, succs);
        args.iter().for_each(|&arg| self.analyses.add_use(arg, function.terminator(block)));
        self.analyses.values_changed();
        Ok(())
    }

    pub fn split_block(&mut self, first: Value) -> Outcome<Block> {
        self.check_position(Op::Br, first)?;
        let (head, loc) = (self.block_of(first), self.function[first].loc);
        let tail = self.function.split_block(first);
        self.function.terminate(head, Op::Br, &[], &[tail], loc);
        self.analyses.values_changed();
        if head == self.function.entry() {
            // An alloca has a fixed place in the frame only while it stands in the entry block.
            let is_fixed = |&inst: &Value| {
                self.function[inst].op == Op::Alloca && self.function.alloca_size(&self.context.types, inst).is_some()
            };
            for alloca in self.function.insts(tail).filter(is_fixed).collect::<ValueList>() {
                self.function.unlink(alloca);
                self.function.insert_before(self.function.terminator(head), alloca);
            }
        }
        Ok(tail)
    }

    pub fn add_block(&mut self) -> Block {
        let block = self.function.add_block();
        self.function.terminate(block, Op::Unreachable, &[], &[], Loc::NONE);
        self.analyses.values_changed();
        block
    }

    pub fn promote(&mut self, allocas: &[Value]) -> Outcome<()> {
        for &alloca in allocas {
            let users = self.users(alloca);
            let function = &*self.function;
            let is_whole = |&user: &Value| {
                let moved = match function[user].op {
                    Op::Load => user,
                    Op::Store if function.arg(user, 1) != alloca => function.arg(user, 1),
                    _ => return false,
                };
                function[moved].ty == function.alloca_layout(alloca).0 && function.access(user).is_plain()
            };
            if function[alloca].op != Op::Alloca || !users.iter().all(is_whole) {
                return refuse("only an alloca that is loaded and stored whole, with its own type, can be promoted");
            }
        }
        self.function.remove_unreachable_blocks();
        amdgpu_opt::promote(self.function, self.context, allocas);
        self.analyses.values_changed();
        self.analyses.forget_users();
        Ok(())
    }
}
