//! Replaces virtual registers by physical ones, and copies by the moves that are left of them.

use cranelift_entity::EntityRef;

use super::analysis::Analysis;
use super::moves::{Mover, Place, Source};
use super::target::File;
use crate::liveness::{Constraints, Move, Traits};
use crate::mir::{Function, Inst, Kind, Operand, Part, VReg, read_ahead};

/// Returns, if asked, whether each instruction of each block is a new one.
pub(super) fn rewrite(
    function: &mut Function,
    analysis: &Analysis,
    starts: &[u32],
    mover: &mut Mover,
    records: bool,
) -> Vec<Vec<bool>> {
    let start_of = |(reg, &file): (VReg, &File)| {
        let member = analysis.bundles.of(Part { reg, first: 0, dwords: 1 });
        Place { file, index: starts[member.root.index()] + u32::from(member.offset) }
    };
    let places: Vec<Place> = function.registers.keys().zip(&analysis.files).map(start_of).collect();
    let place_of = |part: Part| places[part.reg.index()].plus(part.first.into());
    let (mut points, mut moves) = (&analysis.ranges.points[..], &analysis.ranges.moves[..]);
    let mut record = Vec::new();
    for index in 0..function.blocks.len() {
        read_ahead(&function.blocks, index);
        // Instructions move up over the copies that are gone, and moves take the room that those leave.
        let mut insts = std::mem::take(&mut function.blocks[index].insts);
        let (mut read, mut written, mut is_new) = (0, 0, Vec::new());
        let mut nodes = analysis.listing.nodes_of(index);
        while let ([node, ..], &[point, ..]) = (nodes, points) {
            let is_movement = node.has(Traits::COPY | Traits::UNDEF);
            // Copies that share a point go together, so that their moves have the room of all.
            let count = points.iter().take_while(|&&it| it == point).count();
            (nodes, points) = (&nodes[count..], &points[count..]);
            if moves.first().is_some_and(|it| it.point == point) {
                mover.loc = insts[read].loc;
                while let [first, rest @ ..] = moves
                    && first.point == point
                {
                    add_move(first, place_of, mover);
                    moves = rest;
                }
                mover.flush();
            }
            read += if is_movement { count } else { 0 };
            if !mover.insts.is_empty() {
                if records {
                    is_new.resize(written + mover.insts.len(), true);
                }
                insert(&mut insts, &mut mover.insts, &mut written, &mut read);
            }
            if is_movement {
                continue;
            }
            let inst = &mut insts[read];
            if node.has(Traits::CONSTRAINED) {
                for &(tied, def) in &Constraints::of(inst, function, mover.context.isa).ties {
                    inst.operands[usize::from(tied)] = inst.operands[usize::from(def)];
                }
            }
            for operand in &mut inst.operands[..] {
                if let Operand::Virtual(part) = *operand {
                    *operand = place_of(part).operand(part.dwords.into());
                }
            }
            if let [free, .., inst] = &mut insts[written..=read] {
                std::mem::swap(free, inst);
            }
            (written, read) = (written + 1, read + 1);
            if records {
                is_new.push(false);
            }
        }
        insts.truncate(written);
        function.blocks[index].insts = insts;
        record.extend(records.then_some(is_new));
    }
    record
}

#[inline]
fn add_move(&Move { to, from, is_wish, .. }: &Move, place_of: impl Fn(Part) -> Place, mover: &mut Mover) {
    let place_of = |operand| match operand {
        Operand::Virtual(part) => Some(place_of(part)),
        Operand::Physical(reg) => Some(Place::of(reg)),
        Operand::Off | Operand::Const(_) => None,
    };
    let source = place_of(from);
    let Some(first) = place_of(to).filter(|&first| !is_wish && source != Some(first)) else { return };
    for dword in 0..to.dwords() {
        let source = match from.slice(dword, 1) {
            Operand::Const(bits) => Source::Const(bits),
            _ => Source::At(source.expect("a move has a source").plus(dword.into())),
        };
        mover.add(first.plus(dword.into()), source);
    }
}

/// Moves `new` to the gap from `written` to `read`, which it widens if it has to.
#[inline(never)]
fn insert(insts: &mut Vec<Inst>, new: &mut Vec<Inst>, written: &mut usize, read: &mut usize) {
    if let Some(lacking @ 1..) = (*written + new.len()).checked_sub(*read) {
        // With room to spare, so that the rest of the block moves only a few times.
        let added = lacking + (insts.len() - *read) / 4;
        insts.splice(*read..*read, (0..added).map(|_| Inst::new(Kind::Undef, &[], &[], new[0].loc)));
        *read += added;
    }
    for inst in new.drain(..) {
        insts[*written] = inst;
        *written += 1;
    }
}
