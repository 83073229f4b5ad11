//! Chooses the smallest encoding.

use crate::{Form, Inst, Isa, Modifiers, Operand};

impl Isa {
    /// Takes the shortest encoding that does the same: e32, sources swapped, `fmac`, `fmaak`, `s_movk`...
    pub fn shorten(&self, inst: &mut Inst) {
        let form = match inst.form {
            Form::Full => Form::Short,
            Form::FullDpp => Form::Dpp,
            Form::FullDpp8 => Form::Dpp8,
            _ => return,
        };
        if self.has_form(inst.opcode, form) {
            let short = inst.with_form(form);
            if self.is_legal(&short) {
                *inst = short;
            } else if let Some(swapped) = self.swapped(&short).filter(|swapped| self.is_legal(swapped)) {
                *inst = swapped;
            }
        } else if let Some(shorter) = self.shortcut(inst) {
            *inst = shorter;
        }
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
        for mask in
            [&mut mods.neg, &mut mods.abs, &mut mods.neg_hi, &mut mods.op_sel, &mut mods.op_sel_hi, &mut mods.sext]
        {
            *mask = *mask & !3 | (*mask & 1) << 1 | *mask >> 1 & 1;
        }
        std::mem::swap(&mut mods.src0_sel, &mut mods.src1_sel);
        Some(swapped)
    }

    fn shortcut(&self, inst: &Inst) -> Option<Inst> {
        let shortcuts = &self.tables.shortcuts;
        let from = &shortcuts[shortcuts.partition_point(|shortcut| shortcut.from < inst.opcode)..];
        let operands = inst.operands();
        let mut candidates = from.iter().take_while(|shortcut| shortcut.from == inst.opcode).peekable();
        candidates.peek()?;
        if inst.form != Form::Full
            || inst.mods != Modifiers::NONE
            || operands.len() != self.info(inst.opcode).operands.len()
        {
            return None;
        }
        let size = self.pack(inst).map_or(u32::MAX, |packed| packed.size());
        candidates.find_map(|shortcut| {
            if let Some((index, least, most)) = shortcut.constant {
                let Operand::Const(bits) = operands[usize::from(index)] else { return None };
                (least..=most).contains(&(bits as i32)).then_some(())?;
            }
            let mut shorter = Inst::new(shortcut.to, &[]).with_form(shortcut.form);
            shortcut.operands.iter().for_each(|&index| shorter.push(operands[usize::from(index)]));
            self.pack(&shorter).is_ok_and(|packed| packed.size() < size).then_some(shorter)
        })
    }
}
