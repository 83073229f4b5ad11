//! One version of a function, with its ranges and bundles.

use amdgpu_isa::{Reg, RegClass};
use cranelift_entity::EntityRef;

use super::Context;
use super::bundles::Bundles;
use super::target::{CLASSES, File};
use crate::liveness::{Fixed, Point, Ranges, Segment, Segments};
use crate::mir::{Function, Inst, VReg, abi};

pub(super) struct Analysis {
    /// For each virtual register.
    pub files: Vec<File>,
    pub ranges: Ranges,
    pub bundles: Bundles,
    /// What calls clobber.
    pub clobbered: Vec<Fixed>,
}

impl Analysis {
    pub fn new(function: &Function, files: Vec<File>, context: &Context) -> Analysis {
        let mut ranges = Ranges::new(function, context.isa);
        let bundles = Bundles::coalesce(function, &files, &mut ranges, &context.isa.limits);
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
        Analysis { files, ranges, bundles, clobbered }
    }

    /// The segments of each dword of a bundle.
    #[inline]
    pub fn lanes(&self, root: VReg) -> &[Segments] {
        &self.ranges.segments[self.ranges.cells.of_register(root)]
    }

    pub fn segments(&self, root: VReg) -> impl Iterator<Item = &Segment> {
        self.lanes(root).iter().flatten()
    }

    /// From the first point where some dword of a bundle is live to past the last.
    #[inline]
    pub fn hull(&self, root: VReg) -> Option<(Point, Point)> {
        let hulls = self.lanes(root).iter().filter_map(|lane| Some((lane.first()?.start, lane.last()?.end)));
        hulls.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
    }

    pub fn roots_in(&self, file: File) -> impl Iterator<Item = VReg> {
        self.bundles.roots().filter(move |root| self.files[root.index()] == file)
    }

    /// Every instruction with its point and its depth in loops.
    pub fn instructions<'a>(&'a self, function: &'a Function) -> impl Iterator<Item = (Point, u8, &'a Inst)> {
        let insts = function.blocks.iter().flat_map(|block| block.insts.iter().map(|inst| (block.loop_depth, inst)));
        self.ranges.points.iter().zip(insts).map(|(&point, (depth, inst))| (point, depth, inst))
    }

    /// How many numbered registers are taken at each point by `roots` and by physical operands.
    pub fn pressure(&self, class: RegClass, roots: impl Iterator<Item = VReg>) -> Vec<i32> {
        let mut pressure = vec![0; self.ranges.end as usize + 2];
        let mut add = |start: Point, end: Point, dwords: i32| {
            pressure[start as usize] += dwords;
            pressure[end as usize] -= dwords;
        };
        roots.for_each(|root| self.segments(root).for_each(|segment| add(segment.start, segment.end, 1)));
        for Fixed { reg, start, end } in self.ranges.fixed.iter().copied() {
            if reg.class == class && !(reg.is_scalar() && reg.index >= Reg::VCC) {
                add(start, end, reg.dwords.into());
            }
        }
        (1..pressure.len()).for_each(|point| pressure[point] += pressure[point - 1]);
        pressure
    }
}
