//! Metadata. A node is read only when something that changes the code refers to it.

use smallvec::SmallVec;

use super::cursor::{Cursor, Name};
use super::names::Names;
use super::{Parsed, Parser, decode, scan};
use crate::{Access, EntityRef, Error, Flags, Function, FunctionId, Loc, Op, SymbolId, Type, Value};

/// Why a node is wanted.
#[derive(Clone, Copy)]
pub(super) enum Use {
    Loop(Value),
    FloatAccuracy(Value),
    FenceSpaces(Value),
    ExcludedSpaces(Value),
    NarrowAccess(Value),
    AllocatedVgprs(Value),
    /// This operand of an intrinsic is the node's string.
    Operand(Value, usize),
    WorkgroupSize,
    ModuleFlags,
    PrintfFormats,
}

#[derive(Default)]
pub(super) struct Metadata {
    /// Where each numbered node begins.
    nodes: Names<'static>,
    /// Each with the place of its node or of a reference to it.
    uses: Vec<(FunctionId, Use, usize)>,
    /// Pointers given to `llvm.var.annotation`, with the annotation's string.
    pub annotations: Vec<(FunctionId, Value, SymbolId)>,
    pub global_annotations: Vec<(SymbolId, Loc)>,
    pub initialized_bytes: u64,
}

#[derive(Clone, Copy)]
enum Item<'a> {
    Integer(u64),
    Float(f32),
    String(&'a [u8]),
    /// The place of a node, or of a reference to one.
    Node(usize),
    Other,
}

type Items<'a> = SmallVec<[Item<'a>; 4]>;

impl Cursor<'_> {
    /// Steps over `, !dbg !3` or `, !tbaa !3`, which change nothing and may follow every instruction.
    #[inline]
    pub fn skip_frequent_attachment(&mut self) -> bool {
        let is_type_tag = self.ahead() == b", !tbaa !";
        let number = self.at + 8 + usize::from(is_type_tag);
        let length = scan::run_length(scan::are_digits(self.eight_at(number)));
        let is_skipped = (is_type_tag || self.ahead() == b", !dbg !") && (1..8).contains(&length);
        if is_skipped {
            self.advance(number + length - self.at);
        }
        is_skipped
    }

    /// Steps over `!3`, `!"text"`, `!{...}` or `!Name(...)`.
    #[inline]
    pub fn skip_node(&mut self) -> Parsed<()> {
        match self.ahead() {
            [b'!', b'0'..=b'9' | b'"'] => return self.name().map(drop),
            b"!{" => self.at += 1,
            _ => drop(self.name_after(b'!')?),
        }
        self.skip_brackets()
    }
}

impl<'a> Parser<'a> {
    pub(super) fn metadata_definition(&mut self) -> Parsed<()> {
        let name = self.text.name()?;
        self.text.expect(b'=')?;
        self.text.eat_word("distinct");
        match name {
            Name::Number(number) => drop(self.metadata.nodes.insert(Name::Number(number), self.text.at)),
            Name::Text(b"llvm.module.flags") => self.want_node(Use::ModuleFlags, self.text.at),
            Name::Text(b"llvm.printf.fmts") => self.want_node(Use::PrintfFormats, self.text.at),
            Name::Text(_) => {}
        }
        // Metadata can be most of a file. A line of it is one node if the next line starts another.
        let end = self.text.at + self.text.line().len();
        if let [b')' | b'}', b'\n', b'!', b'0'..=b'9', ..] = self.text.text[end - 1..] {
            self.text.at = end + 1;
            return Ok(());
        }
        self.text.skip_node()
    }

    pub(super) fn want_node(&mut self, purpose: Use, at: usize) {
        self.metadata.uses.push((self.module.functions.next_key(), purpose, at));
    }

    /// Steps over `!kind node`, and returns the kind and the node's place.
    #[inline]
    pub(super) fn attachment(&mut self) -> Parsed<(&'a [u8], usize)> {
        let kind = if let Name::Text(kind) = self.text.name_after(b'!')? { kind } else { &[] };
        let at = self.text.at;
        self.text.skip_node()?;
        Ok((kind, at))
    }

    pub(super) fn function_attachment(&mut self) -> Parsed<()> {
        if let (b"reqd_work_group_size", at) = self.attachment()? {
            self.want_node(Use::WorkgroupSize, at);
        }
        Ok(())
    }

    /// `first_new` is the number of the first value that the instruction's text made.
    pub(super) fn instruction_attachment(&mut self, mut value: Value, first_new: usize) -> Parsed<()> {
        let (kind, at) = self.attachment()?;
        if matches!(kind, b"dbg" | b"tbaa") || value.index() < first_new {
            return Ok(());
        }
        if self.function[value].op == Op::Build {
            value = self.function.arg(value, 0);
        }
        let op = self.function[value].op;
        let is_access = matches!(op, Op::Load | Op::Store | Op::AtomicRmw | Op::CmpXchg) && value.index() >= first_new;
        let purpose = match kind {
            b"llvm.loop" if op.is_terminator() => Use::Loop(value),
            b"fpmath" if matches!(op, Op::FDiv | Op::Sqrt) => Use::FloatAccuracy(value),
            b"mmra" if op == Op::Fence => Use::FenceSpaces(value),
            b"noalias.addrspace" if is_access => Use::ExcludedSpaces(value),
            b"amdgpu_cc.narrow" if is_access => Use::NarrowAccess(value),
            b"amdgpu.allocated.vgprs" if op == Op::Alloca => Use::AllocatedVgprs(value),
            _ => {
                match kind {
                    b"amdgpu_cc.vgpr" if op == Op::Alloca => self.function[value].flags |= Flags::IN_VGPRS,
                    _ if is_access => edit_access(&mut self.function, value, |access| mark_access(access, kind)),
                    _ => {}
                }
                return Ok(());
            }
        };
        self.want_node(purpose, at);
        Ok(())
    }

    /// The items of the node at, or referred to at, this place. A string is its own one item.
    fn node(&mut self, at: usize) -> Parsed<Items<'a>> {
        self.text = self.text.moved_to(at);
        if let [b'!', b'0'..=b'9'] = self.text.ahead() {
            let (start, name) = (self.text, self.text.name()?);
            let found =
                if let Name::Number(number) = name { self.metadata.nodes.get(Name::Number(number)) } else { None };
            let at = found.ok_or_else(|| start.error(format!("the metadata '!{name}' is not defined")))?;
            self.text = self.text.moved_to(at);
        }
        let mut items = Items::new();
        match self.text.ahead() {
            b"!\"" => items.push(self.item()?),
            b"!{" => {
                self.text.advance(2);
                while self.text.has_item(b'}', items.is_empty())? {
                    items.push(self.item()?);
                }
            }
            _ => {}
        }
        Ok(items)
    }

    fn item(&mut self) -> Parsed<Item<'a>> {
        let at = self.text.at;
        match self.text.ahead() {
            b"!\"" => {
                self.text.at += 1;
                return self.text.string().map(Item::String);
            }
            [b'!', _] => return self.text.skip_node().map(|()| Item::Node(at)),
            _ if self.text.eat_word("null") => return Ok(Item::Other),
            _ => {}
        }
        let (number, length) = self.text.digits(at + 4);
        if self.text.ahead() == b"i32 " && (1..10).contains(&length) {
            self.text.advance(4 + length);
            return Ok(Item::Integer(number));
        }
        let value = self.typed_operand()?;
        Ok(match (self.type_of(value), self.function.as_constant(value)) {
            (Type::F32, Some(bits)) => Item::Float(f32::from_bits(bits as u32)),
            (_, Some(bits)) => Item::Integer(bits),
            _ => Item::Other,
        })
    }

    /// Visits the items of each node that is an item of this one.
    fn each_subnode(&mut self, items: &[Item], visit: &mut dyn FnMut(&[Item])) -> Parsed<()> {
        let places = items.iter().filter_map(|item| if let &Item::Node(at) = item { Some(at) } else { None });
        places.take(256).try_for_each(|at| self.node(at).map(|node| visit(&node)))
    }

    pub(super) fn apply_metadata(&mut self) -> Parsed<()> {
        for (function, purpose, at) in std::mem::take(&mut self.metadata.uses) {
            let items = self.node(at)?;
            self.loc = self.text.moved_to(at).loc();
            match purpose {
                Use::PrintfFormats => self.read_formats(&items)?,
                Use::ModuleFlags => self.read_module_flags(&items)?,
                Use::Loop(branch) => self.read_loop(function, branch, &items)?,
                Use::FenceSpaces(fence) => self.read_fence_spaces(function, fence, &items)?,
                _ => self.apply_node(function, purpose, &items)?,
            }
        }
        for (function, mut pointer, note) in std::mem::take(&mut self.metadata.annotations) {
            if self.is_vgpr_note(note) {
                let function = &mut self.module.functions[function];
                pointer = function.resolve(pointer);
                if function[pointer].op == Op::AddrSpaceCast {
                    pointer = function.arg(pointer, 0);
                }
                if !function.is_kernel() {
                    let message =
                        "'amdgpu_vgpr' is only for the local variables of a kernel, and this function is no kernel";
                    return Err(Error::new(function[pointer].loc.max(function.loc), message).into());
                }
                if function[pointer].op == Op::Alloca {
                    function[pointer].flags |= Flags::IN_VGPRS;
                }
            }
        }
        match self.metadata.global_annotations.iter().find(|&&(symbol, _)| self.is_vgpr_note(symbol)) {
            Some(&(_, loc)) => Err(Error::new(
                loc,
                "'amdgpu_vgpr' is only for the local variables of a kernel, not for a global or a static one",
            )
            .into()),
            None => Ok(()),
        }
    }

    fn read_formats(&mut self, items: &[Item]) -> Parsed<()> {
        for &item in items {
            if let Item::Node(at) = item
                && let [Item::String(format)] = self.node(at)?[..]
            {
                self.module.context.printf_formats.push(decode(format));
            }
        }
        Ok(())
    }

    fn read_module_flags(&mut self, items: &[Item]) -> Parsed<()> {
        let mut found = self.module.context.code_object_version;
        self.each_subnode(items, &mut |node| {
            if let [
                _,
                Item::String(b"amdhsa_code_object_version" | b"amdgpu_code_object_version"),
                Item::Integer(version),
            ] = *node
            {
                found.get_or_insert(version as u32 / 100);
            }
        })?;
        self.module.context.code_object_version = found;
        Ok(())
    }

    fn read_loop(&mut self, id: FunctionId, branch: Value, items: &[Item]) -> Parsed<()> {
        let mut count = None;
        self.each_subnode(items, &mut |node| count = count.or_else(|| unroll_count(node)))?;
        let function = &mut self.module.functions[id];
        if let Some(block) = function.block_of(branch) {
            function.set_unroll_count(block, count);
        }
        Ok(())
    }

    fn read_fence_spaces(&mut self, id: FunctionId, fence: Value, items: &[Item]) -> Parsed<()> {
        let (mut local, mut global) = (false, false);
        let mut note = |node: &[Item]| {
            if let [Item::String(b"amdgpu-synchronize-as" | b"amdgpu-as"), Item::String(named)] = *node {
                (local, global) = (local || named == b"local", global || named == b"global");
            }
        };
        self.each_subnode(items, &mut note)?;
        note(items);
        edit_access(&mut self.module.functions[id], fence, |access| {
            (access.skips_local, access.skips_global) = (global && !local, local && !global);
        });
        Ok(())
    }

    fn apply_node(&mut self, id: FunctionId, purpose: Use, items: &[Item]) -> Parsed<()> {
        use Item::*;
        let (context, function) = (&mut self.module.context, &mut self.module.functions[id]);
        match (purpose, items) {
            (Use::WorkgroupSize, &[Integer(x), Integer(y), Integer(z)]) => {
                function.attributes.required_workgroup_size = Some([x as u32, y as u32, z as u32]);
            }
            (Use::WorkgroupSize, _) => return Err(self.fail("'reqd_work_group_size' needs three integers")),
            (Use::Operand(call, index), &[String(text)]) if function[call].op == Op::Intrinsic => {
                let text = decode(text);
                let number = context.strings.iter().position(|known| *known == text).unwrap_or(context.strings.len());
                if number == context.strings.len() {
                    context.strings.push(text);
                }
                let number = function.constant(Type::I32, number as u64);
                function.set_arg(call, index, number);
            }
            (Use::Operand(call, _), _) if function[call].op == Op::Intrinsic => {
                return Err(self.fail("the metadata operand of this intrinsic must be one string"));
            }
            (Use::FloatAccuracy(value), &[Float(error)]) => {
                let needed = if function[value].op == Op::FDiv { 2.5 } else { 2.0 };
                function[value].flags.set(Flags::RELAXED_ACCURACY, error >= needed);
            }
            (Use::ExcludedSpaces(value), _) => {
                let excludes = |range: &[Item]| matches!(range, [Integer(..=5), Integer(6..)]);
                edit_access(function, value, |access| access.not_private = items.chunks(2).any(excludes));
            }
            (Use::NarrowAccess(value), &[Integer(bytes @ 1..=2), Integer(signed)]) => {
                edit_access(function, value, |access| {
                    (access.narrow_bytes, access.sign_extends) = (bytes as u8, signed != 0)
                });
            }
            (Use::AllocatedVgprs(alloca), &[Integer(offset @ ..4096), _]) if function[alloca].op == Op::Alloca => {
                function[alloca].imm |= (offset / 4 + 1) << 40;
            }
            _ => {}
        }
        Ok(())
    }
}

fn unroll_count(node: &[Item]) -> Option<u32> {
    match *node {
        [Item::String(b"llvm.loop.unroll.disable")] => Some(1),
        [Item::String(b"llvm.loop.unroll.full" | b"llvm.loop.unroll.enable")] => Some(u32::MAX),
        [Item::String(b"llvm.loop.unroll.count"), Item::Integer(count @ 1..)] => u32::try_from(count).ok(),
        _ => None,
    }
}

/// Leaves alone an access that went with its unreachable block.
fn edit_access(function: &mut Function, value: Value, edit: impl FnOnce(&mut Access)) {
    if function.block_of(value).is_some() {
        let mut access = function.access(value);
        edit(&mut access);
        function[value].imm = access.to_imm();
    }
}

/// Applies metadata whose node says nothing.
fn mark_access(access: &mut Access, kind: &[u8]) {
    match kind {
        b"nontemporal" => access.nontemporal = true,
        b"invariant.load" => access.invariant = true,
        b"amdgpu.noclobber" => access.unclobbered = true,
        b"amdgpu.no.fine.grained.memory" => access.no_fine_grained_memory = true,
        b"amdgpu.no.remote.memory" => access.no_remote_memory = true,
        b"amdgpu.ignore.denormal.mode" | b"atomic.ignore.denormal.mode" => access.ignores_denormal_mode = true,
        _ => {}
    }
}
