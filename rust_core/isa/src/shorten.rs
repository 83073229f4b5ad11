//! Chooses the smallest encoding.

use crate::{Field, Form, Inst, Isa, Modifiers, Operand, Words};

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
        if !self.has_form(inst.opcode, short) {
            let words = self.encoding(inst);
            return self.take_shortcut(inst, words.map_or(u32::MAX, |words| words.size())).or(words);
        }
        inst.form = short;
        if let Some(words) = self.encoding(inst) {
            return Some(words);
        }
        if let Some(swapped) = self.swapped(inst)
            && let Some(words) = self.encoding(&swapped)
        {
            *inst = swapped;
            return Some(words);
        }
        inst.form = long;
        self.encoding(inst)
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
    fn take_shortcut(&self, inst: &mut Inst, size: u32) -> Option<Words> {
        let (info, operands) = (self.info(inst.opcode), inst.operands());
        let is_plain =
            || inst.form == Form::Full && inst.mods == Modifiers::NONE && operands.len() == info.operands.len();
        if info.shortcuts.is_empty() || size <= 4 || !is_plain() {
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
