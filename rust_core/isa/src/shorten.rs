//! Chooses the smallest encoding.

use crate::{Field, Form, Inst, Isa, OpInfo, Operand, Words};

impl Isa {
    /// Takes the shortest encoding that does the same: e32, sources swapped, `fmac`, `fmaak`, `s_movk`...
    /// Gives that encoding, if the instruction has any.
    pub fn shorten(&self, inst: &mut Inst) -> Option<Words> {
        let (long, short) = match inst.form {
            Form::Full => (Form::Full, Form::Short),
            Form::FullDpp => (Form::FullDpp, Form::Dpp),
            Form::FullDpp8 => (Form::FullDpp8, Form::Dpp8),
            _ => return self.encoding(inst),
        };
        let info = self.info(inst.opcode);
        if !self.has_form(inst.opcode, short) {
            let words = self.encoding(inst);
            if info.shortcuts.is_empty() {
                return words;
            }
            return self.take_shortcut(inst, words.map_or(u32::MAX, |words| words.size())).or(words);
        }
        inst.form = short;
        let first = usize::from(info.defs);
        if self.may_be_short(info, inst, first + 1)
            && let Some(words) = self.encoding(inst)
        {
            return Some(words);
        }
        if info.swapped.is_some_and(|opcode| self.may_be_short(self.info(opcode), inst, first))
            && let Some(swapped) = self.swapped(inst)
            && let Some(words) = self.encoding(&swapped)
        {
            *inst = swapped;
            return Some(words);
        }
        inst.form = long;
        self.encoding(inst)
    }

    /// A quick test that spares trying most that cannot be. `second` is the operand that would be the second source.
    #[inline]
    fn may_be_short(&self, row: &OpInfo, inst: &Inst, second: usize) -> bool {
        let reg = |index: usize| inst.operands().get(index).and_then(|operand| operand.reg());
        inst.form != Form::Short
            || (!row.short.vector_second_source | reg(second).is_some_and(|reg| !reg.is_scalar()))
                && row.short.vcc.is_none_or(|index| reg(index.into()) == Some(self.vcc()))
    }

    /// The same operation with its first two uses exchanged, which need not be legal.
    pub fn swapped(&self, inst: &Inst) -> Option<Inst> {
        let info = self.info(inst.opcode);
        let first = usize::from(info.defs);
        let opcode = info.swapped.filter(|_| !inst.form.is_dpp() && inst.operands().len() > first + 1)?;
        let mut swapped = *inst;
        swapped.opcode = opcode;
        swapped.operands_mut().swap(first, first + 1);
        let mods = &mut swapped.mods;
        let exchanged = |mask: u8| mask & !3 | (mask & 1) << 1 | mask >> 1 & 1;
        for mask in [&mut mods.neg, &mut mods.abs, &mut mods.neg_hi, &mut mods.op_sel, &mut mods.op_sel_hi] {
            *mask = exchanged(*mask);
        }
        if inst.form == Form::Sdwa {
            mods.set(Field::Sext, exchanged(inst.mods.sext()).into());
            mods.set(Field::Src0Sel, inst.mods.src1_sel().into());
            mods.set(Field::Src1Sel, inst.mods.src0_sel().into());
        }
        Some(swapped)
    }

    /// Changes to another row, if one does the same in fewer than `size` bytes.
    #[inline(never)]
    fn take_shortcut(&self, inst: &mut Inst, size: u32) -> Option<Words> {
        let (info, operands) = (self.info(inst.opcode), inst.operands());
        let has_modifiers = !inst.mods.is_only_offset() || inst.mods.offset != 0;
        if size <= 4 || inst.form != Form::Full || has_modifiers || operands.len() != info.operands.len() {
            return None;
        }
        let candidates = &self.tables.shortcuts[info.shortcuts.start.into()..info.shortcuts.end.into()];
        let (shorter, words) = candidates.iter().find_map(|shortcut| {
            if let Some((index, least, most)) = shortcut.constant {
                let Operand::Const(bits) = operands[usize::from(index)] else { return None };
                (least..=most).contains(&(bits as i32)).then_some(())?;
            }
            let mut shorter = Inst::new(shortcut.to, &[]).with_form(shortcut.form);
            shortcut.operands.iter().for_each(|&index| shorter.push(operands[usize::from(index)]));
            Some((shorter, self.encoding(&shorter).filter(|words| words.size() < size)?))
        })?;
        *inst = shorter;
        Some(words)
    }
}
