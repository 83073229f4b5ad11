//! Selects banks of VGPRs, on processors where an instruction holds only the low bits of a register's number.
//!
//! All four selections are zero wherever control arrives from elsewhere, so that each run is read by itself.

use amdgpu_isa::{Flags, RegClass};
use serde::Deserialize;

use super::Fault;
use super::code::{Code, Machine, Node};
use super::originals::Originals;

pub(super) const BANK_SIZE: u16 = 256;

/// Which selection applies to an operand. The first four are in the order of their fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Selection {
    First,
    Second,
    Third,
    Destination,
    /// It is always in the first bank.
    None,
}

/// Values for some of the bits of the selections.
#[derive(Clone, Copy, Default)]
struct Banks {
    bits: u32,
    mask: u32,
}

const ALL_ZERO: Banks = Banks { bits: 0, mask: 0xff };

fn needed(node: &Node, originals: &Originals, machine: &Machine) -> Result<Banks, Fault> {
    if machine.flags(node).contains(Flags::BRANCH) || machine.class(node).resets_banks {
        return Ok(ALL_ZERO);
    }
    let mut banks = Banks::default();
    for inst in [originals.inst(node)].into_iter().chain(originals.partner(node)) {
        for (operand, &selection) in inst.operands().iter().zip(&machine.target.class(inst.opcode).banks) {
            let Some(reg) = operand.reg().filter(|reg| reg.class == RegClass::Vgpr) else { continue };
            let (bank, shift) = (u32::from(reg.index / BANK_SIZE), 2 * selection as u32);
            let (bits, mask) = if selection == Selection::None { (0, 0) } else { (bank << shift, 3 << shift) };
            if (banks.bits ^ bits) & banks.mask & mask != 0 || (selection == Selection::None && bank != 0) {
                let name = &machine.isa.info(inst.opcode).mnemonic;
                return Err(Fault { message: format!("{name} cannot reach v{}", reg.index), location: node.location });
            }
            banks = Banks { bits: banks.bits | bits, mask: banks.mask | mask };
        }
    }
    Ok(banks)
}

pub(super) fn select_banks(code: &mut Code, machine: &Machine) -> Result<(), Fault> {
    let Some(set_banks) = &machine.target.roles.set_banks else { return Ok(()) };
    let is_target = code.branch_targets();
    let originals = Originals::new(code, machine.isa);
    let all_needs = code.iter().map(|node| needed(node, &originals, machine)).collect::<Result<Vec<_>, _>>()?;
    let old = std::mem::take(&mut code.order);
    let mut start = 0;
    let mut current = 0;
    for run in 0..code.runs.len() {
        let ids = &old[start..code.runs[run].end as usize];
        let mut needs = all_needs[start..][..ids.len()].to_vec();
        start += ids.len();
        if code.runs[run].falls_through && is_target.get(run + 1) == Some(&true) {
            needs.push(ALL_ZERO);
        }
        for (index, need) in needs.iter().enumerate() {
            if (current ^ need.bits) & need.mask != 0 {
                // One change serves as many of the instructions that follow as agree with each other.
                let mut next = Banks::default();
                for later in &needs[index..] {
                    if (next.bits ^ later.bits) & next.mask & later.mask != 0 {
                        break;
                    }
                    next = Banks { bits: next.bits | later.bits, mask: next.mask | later.mask };
                }
                let previous = code.order.last().map(|&id| &code.nodes[id as usize]);
                let location = previous.map_or(0, |node| node.location);
                // A change that directly follows a write of MODE is lost.
                let pause = previous.filter(|node| machine.class(node).resets_banks);
                let pause = pause.map(|_| (&machine.target.roles.nop, 0));
                for (template, field) in pause.into_iter().chain([(set_banks, current << 8 | next.bits)]) {
                    let id = code.add_template(machine, template, field, location);
                    code.order.push(id);
                }
                current = next.bits;
            }
            code.order.extend(ids.get(index));
        }
        if !code.runs[run].falls_through {
            current = 0;
        }
        code.runs[run].end = code.order.len() as u32;
    }
    Ok(())
}
