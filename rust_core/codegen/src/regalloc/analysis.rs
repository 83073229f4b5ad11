//! One version of a function, with its ranges and bundles.

use std::borrow::Cow;
use std::ops::Range;

use amdgpu_isa::{Reg, RegClass};

use super::Context;
use super::bundles::Bundles;
use super::target::{CLASSES, File};
use crate::liveness::{Fixed, Listing, Node, Point, Ranges, Segment};
use crate::mir::{Function, Inst, VReg, abi, read_ahead};

pub(super) struct Analysis<'a> {
    /// For each virtual register.
    pub files: Vec<File>,
    pub listing: Cow<'a, Listing>,
    pub ranges: Ranges,
    pub bundles: Bundles,
    /// What calls clobber.
    pub clobbered: Vec<Fixed>,
}

impl<'a> Analysis<'a> {
    pub fn new(function: &Function, listing: Cow<'a, Listing>, files: Vec<File>, context: &Context) -> Self {
        let mut ranges = Ranges::new(function, &listing, context.isa);
        let bundles = Bundles::coalesce(function, &listing, &files, &mut ranges, &context.isa.limits);
        let mut clobbered = Vec::new();
        for &(start, callee) in &ranges.calls {
            let counts = context.clobbers_of(callee);
            let numbered = CLASSES.into_iter().flat_map(|class| {
                let count = counts[class as usize];
                (0..count).step_by(128).map(move |first| Reg::new(class, first as u16, (count - first).min(128) as u8))
            });
            let regs = numbered.chain([abi::RETURN_ADDRESS, Reg::sgpr(Reg::VCC, 2)]);
            clobbered.extend(regs.map(|reg| Fixed { reg, start, end: start + 1 }));
        }
        Analysis { files, listing, ranges, bundles, clobbered }
    }

    /// The cells that have the segments of a bundle.
    #[inline]
    pub fn lanes(&self, root: VReg) -> Range<usize> {
        self.listing.cells.of_register(root)
    }

    #[inline]
    pub fn for_each_segment(&self, root: VReg, mut visit: impl FnMut(&Segment)) {
        self.lanes(root).for_each(|cell| self.ranges.segments.of(cell).iter().for_each(&mut visit));
    }

    /// Visits every instruction with its point and its depth in loops.
    #[inline]
    pub fn for_each_instruction(&self, function: &Function, mut visit: impl FnMut(Point, u8, &Node, &Inst)) {
        let mut points = self.ranges.points.iter();
        for (index, block) in function.blocks.iter().enumerate() {
            read_ahead(&function.blocks, index);
            for ((node, inst), &point) in self.listing.nodes_of(index).iter().zip(&block.insts).zip(&mut points) {
                visit(point, block.loop_depth, node, inst);
            }
        }
    }

    /// How many numbered registers are taken at each point by `roots` and by physical operands.
    pub fn pressure(&self, class: RegClass, roots: impl Iterator<Item = VReg>) -> Vec<i32> {
        let mut pressure = vec![0; self.ranges.end as usize + 2];
        let mut add = |start: Point, end: Point, dwords: i32| {
            pressure[start as usize] += dwords;
            pressure[end as usize] -= dwords;
        };
        roots.for_each(|root| self.for_each_segment(root, |segment| add(segment.start, segment.end, 1)));
        for Fixed { reg, start, end } in self.ranges.fixed.iter().copied() {
            if reg.class == class && !(reg.is_scalar() && reg.index >= Reg::VCC) {
                add(start, end, reg.dwords.into());
            }
        }
        let mut sum = 0;
        for change in &mut pressure {
            sum += *change;
            *change = sum;
        }
        pressure
    }
}
