//! The stack frame: saving registers at entry, moving the stack pointer round calls, and the frame's size.

use amdgpu_isa::{Reg, RegClass};

use super::Summary;
use super::moves::{Mover, Place, Source};
use super::target::File;
use crate::finalize::Exit;
use crate::mir::{Function, Inst, Kind, Operand, abi};

/// A function that follows the convention may clobber this many SGPRs and VGPRs, and all AGPRs.
pub(super) const VOLATILE: u32 = 40;
// None of these holds an argument or a result, and all are volatile.
const SAVED_EXEC: u16 = 34;
const ADDRESS_SPARES: [u32; 2] = [36, 37];

/// Makes the return address a value like any other.
pub(super) fn track_return_address(function: &mut Function) {
    let (physical, loc) = (Operand::Physical(abi::RETURN_ADDRESS), function.loc);
    let address = function.add_register(RegClass::Sgpr, 2);
    let entry = &mut function.blocks[0].insts;
    if entry.first().is_none_or(|inst| inst.kind != Kind::Inputs) {
        entry.insert(0, Inst::new(Kind::Inputs, &[], &[], loc));
    }
    entry[0].operands.push(physical);
    entry[0].def_count += 1;
    entry.insert(1, Inst::copy(address, physical, loc));
    for block in function.blocks.iter_mut().filter(|block| matches!(block.exit, Exit::Return(_))) {
        let results = block.insts.pop_if(|inst| inst.kind == Kind::Results);
        let mut results = results.unwrap_or_else(|| Inst::new(Kind::Results, &[], &[], block.loc));
        results.operands.push(physical);
        block.insts.extend([Inst::copy(physical, address, block.loc), results]);
        block.exit = Exit::Return(abi::RETURN_ADDRESS);
    }
}

/// Registers that are kept in the frame, each with its offset.
#[derive(Default)]
struct Saves {
    /// With all lanes on.
    whole: Vec<(u32, u32)>,
    vgprs: Vec<(u32, u32)>,
    /// Each with its lane instead.
    sgprs: Vec<(u32, u32)>,
    /// The active lanes of those VGPRs that hold scalars and that some callee clobbers.
    round_calls: Vec<(u32, u32)>,
}

/// `calls` sums up all that it calls. `preserves` says that the function follows the convention.
pub(super) fn lay_out(
    function: &mut Function,
    mover: &mut Mover,
    [lanes, slots]: [u32; 2],
    calls: Summary,
    preserves: bool,
) {
    let (callees, limits, mut saves) = (calls.clobbers, &mover.context.isa.limits, Saves::default());
    let is_changed = |mover: &Mover, class: usize, index| index < callees[class] || mover.usage[class].contains(index);
    if preserves {
        saves.sgprs.extend((VOLATILE..limits.sgprs.into()).filter(|&it| is_changed(mover, 0, it)).zip(lanes..));
        mover.provide_lanes(lanes + saves.sgprs.len() as u32, callees[1]);
    }
    let mut end = if slots > 0 { mover.slots_start + 4 * slots } else { function.frame_bytes };
    let mut place = |index: u32| {
        end = end.next_multiple_of(4) + 4;
        (index, end - 4)
    };
    let lane_vgprs = mover.lane_vgprs.iter().copied();
    saves.round_calls.extend(lane_vgprs.clone().filter(|&it| it < callees[1]).map(&mut place));
    if !mover.is_kernel {
        saves.whole.extend(lane_vgprs.map(&mut place));
    }
    if preserves {
        let vgprs = (VOLATILE..limits.vgprs.into()).filter(|&it| is_changed(mover, 1, it));
        saves.vgprs.extend(vgprs.filter(|it| !mover.lane_vgprs.contains(it)).map(&mut place));
    }
    let is_extended = calls.stack_bytes > 0 || calls.has_dynamic_stack || function.has_dynamic_allocas;
    function.frame_bytes = end.next_multiple_of(if is_extended { abi::STACK_ALIGNMENT } else { 4 });
    if mover.is_kernel && !is_extended && callees == [0; 3] {
        return;
    }
    let frame = Operand::Const(function.frame_bytes.into());
    for (index, block) in function.blocks.iter_mut().enumerate() {
        if index == 0 {
            mover.loc = function.loc;
            exchange(mover, &saves, true);
        }
        for inst in std::mem::take(&mut block.insts) {
            mover.loc = inst.loc;
            match inst.kind {
                Kind::FrameSize => mover.emit(mover.context.target.roles.scalar_moves[0], &[inst.operands[0], frame]),
                Kind::Call { callee } => call(mover, inst, callee, frame, &saves),
                _ => mover.insts.push(inst),
            }
        }
        if let Exit::Return(_) = block.exit {
            exchange(mover, &saves, false);
        }
        block.insts = std::mem::take(&mut mover.insts);
    }
}

fn access_each(mover: &mut Mover, mut vgprs: &[(u32, u32)], stores: bool) {
    while let [(first, offset), ..] = *vgprs {
        let most = if first.is_multiple_of(File::Vgpr.alignment(2, &mover.context.isa.limits)) { 4 } else { 1 };
        let dwords = (0..most).zip(vgprs).take_while(|&(dword, it)| it.0 == first + dword).count();
        mover.access_scratch(Place { file: File::Vgpr, index: first }, dwords as u32, offset, stores);
        vgprs = &vgprs[dwords..];
    }
}

/// Saves registers at entry, or restores them before a return.
fn exchange(mover: &mut Mover, saves: &Saves, stores: bool) {
    if saves.whole.is_empty() && saves.vgprs.is_empty() {
        return;
    }
    let (isa, roles) = (mover.context.isa, &mover.context.target.roles);
    let spares = std::mem::replace(&mut mover.spares[0], ADDRESS_SPARES.into_iter().collect());
    (u32::from(SAVED_EXEC)..=ADDRESS_SPARES[1]).for_each(|index| mover.usage[0].insert(index));
    let exchange_whole = |mover: &mut Mover| {
        let (exec, saved) =
            (Operand::Physical(isa.exec()), Operand::Physical(Reg::sgpr(SAVED_EXEC, isa.mask_dwords())));
        let move_mask = roles.scalar_moves[usize::from(isa.mask_dwords()) - 1];
        mover.emit(move_mask, &[saved, exec]);
        mover.emit(move_mask, &[exec, Operand::Const(u64::MAX >> (64 - isa.limits.wave_size))]);
        access_each(mover, &saves.whole, stores);
        mover.emit(move_mask, &[exec, saved]);
    };
    if stores && !saves.whole.is_empty() {
        exchange_whole(mover);
    }
    access_each(mover, &saves.vgprs, stores);
    for &(index, lane) in &saves.sgprs {
        let (sgpr, lane) = (Place { file: File::Sgpr, index }, Place { file: File::Lane, index: lane });
        let (to, from) = if stores { (lane, sgpr) } else { (sgpr, lane) };
        mover.transfer(to, Source::At(from), 1);
    }
    if !stores && !saves.whole.is_empty() {
        exchange_whole(mover);
    }
    mover.spares[0] = spares;
}

/// SCC is dead on both sides of a call.
fn call(mover: &mut Mover, inst: Inst, callee: Option<u32>, frame: Operand, saves: &Saves) {
    let context = mover.context;
    let (roles, pointer) = (&context.target.roles, Operand::Physical(abi::STACK_POINTER));
    let uses_stack = context.summary_of(callee).is_none_or(|it| it.stack_bytes > 0 || it.has_dynamic_stack);
    let dynamic = Some(inst.uses()[1]).filter(|it| it.is_register());
    let steps = [Some(frame).filter(|_| !mover.is_kernel && frame != Operand::Const(0)), dynamic];
    let steps = steps.into_iter().flatten().filter(|_| uses_stack);
    let clobbered = context.clobbers_of(callee)[1];
    let exposed = &saves.round_calls[..saves.round_calls.partition_point(|&(index, _)| index < clobbered)];
    access_each(mover, exposed, true);
    if mover.is_kernel && uses_stack {
        mover.emit(roles.scalar_moves[0], &[pointer, frame]);
    }
    steps.clone().for_each(|step| mover.emit(roles.add, &[pointer, pointer, step]));
    mover.insts.push(inst);
    if !mover.is_kernel {
        steps.for_each(|step| mover.emit(roles.subtract, &[pointer, pointer, step]));
    }
    access_each(mover, exposed, false);
}
