//! Replaces virtual registers by physical ones, and copies by the moves that are left of them.

use cranelift_entity::EntityRef;

use super::analysis::Analysis;
use super::moves::{Mover, Place, Source};
use crate::liveness::{Constraints, Move, is_copy};
use crate::mir::{Function, Kind, Operand};

/// Returns, if asked, whether each instruction of each block is a new one.
pub(super) fn rewrite(
    function: &mut Function,
    analysis: &Analysis,
    starts: &[u32],
    mover: &mut Mover,
    records: bool,
) -> Vec<Vec<bool>> {
    let place_of = |operand: Operand| match operand {
        Operand::Virtual(part) => {
            let member = analysis.bundles.of(part);
            Some(Place {
                file: analysis.files[part.reg.index()],
                index: starts[member.root.index()] + u32::from(member.offset),
            })
        }
        Operand::Physical(reg) => Some(Place::of(reg)),
        Operand::Off | Operand::Const(_) => None,
    };
    let (mut points, mut moves) = (analysis.ranges.points.iter(), analysis.ranges.moves.iter().peekable());
    let mut record = Vec::new();
    for index in 0..function.blocks.len() {
        let mut insts = std::mem::take(&mut function.blocks[index].insts);
        // The instructions that stay are rewritten in place, and the moves are put between them afterwards.
        let mut runs = Vec::new();
        let mut kept = 0;
        insts.retain_mut(|inst| {
            let (point, emitted) = (*points.next().expect("every instruction has a point"), mover.insts.len());
            while let Some(&Move { to, from, is_wish, .. }) = moves.next_if(|it| it.point == point) {
                let (Some(first), source) = (place_of(to).filter(|_| !is_wish), place_of(from)) else { continue };
                for dword in (0..to.dwords()).take_while(|_| source != Some(first)) {
                    let source = match (source, from.slice(dword, 1)) {
                        (_, Operand::Const(bits)) => Source::Const(bits),
                        (place, _) => Source::At(place.expect("a move has a source").plus(dword.into())),
                    };
                    mover.add(first.plus(dword.into()), source);
                }
            }
            mover.loc = inst.loc;
            mover.flush();
            if mover.insts.len() > emitted {
                runs.push((kept, mover.insts.len() - emitted));
            }
            if is_copy(inst) || inst.kind == Kind::Undef {
                return false;
            }
            for (tied, def) in Constraints::of(inst, function, mover.context.isa).ties {
                inst.operands[usize::from(tied)] = inst.operands[usize::from(def)];
            }
            for operand in &mut inst.operands {
                if let (Operand::Virtual(part), Some(place)) = (*operand, place_of(*operand)) {
                    *operand = place.operand(part.dwords.into());
                }
            }
            kept += 1;
            true
        });
        if records {
            let mut is_new = vec![false; insts.len()];
            runs.iter().rev().for_each(|&(at, count)| drop(is_new.splice(at..at, vec![true; count])));
            record.push(is_new);
        }
        if !runs.is_empty() {
            let mut merged = Vec::with_capacity(insts.len() + mover.insts.len());
            let (mut old, mut new, mut taken) = (insts.into_iter(), mover.insts.drain(..), 0);
            for (at, count) in runs {
                merged.extend(old.by_ref().take(at - taken));
                merged.extend(new.by_ref().take(count));
                taken = at;
            }
            merged.extend(old);
            insts = merged;
        }
        function.blocks[index].insts = insts;
    }
    record
}
