//! The allocator: mimalloc, behind a stack of recently freed blocks for each size.
//!
//! A compile makes thousands of short-lived tables. mimalloc hands out every block of a page before it reuses one,
//! which touches much memory that is in no cache: it took 12% of a small compile. That is the reason for `unsafe` here.

use std::alloc::{GlobalAlloc, Layout};
use std::cell::Cell;
use std::ffi::{c_int, c_long};
use std::ptr;

use mimalloc::MiMalloc;

const ALIGNMENT: usize = 16;
const SMALLEST: usize = 32;
/// Block sizes go 32, 48, 64, 96 and so on, to 256 KiB.
const CLASSES: usize = 27;
const LARGEST: usize = size_of_class(CLASSES - 1);
/// A thread keeps no more than this in blocks of one size.
const KEPT_BYTES: usize = 256 << 10;
const KEPT_BLOCKS: usize = 64;

/// The addresses stand apart from the blocks, since reading a cold block would stall. All lengths share one cache line,
/// and the whole takes few pages.
#[repr(C)]
struct Stacks {
    lens: [Cell<u8>; CLASSES],
    /// Zero on a thread that does not compile, or is ending.
    capacities: [Cell<u8>; CLASSES],
    blocks: [[Cell<*mut u8>; KEPT_BLOCKS]; CLASSES],
}

/// Gives a thread's blocks back when it ends. It stands apart from the stacks so that using those needs no check.
struct Keeper;

thread_local! {
    static STACKS: Stacks = const { Stacks::closed() };
    static KEEPER: Keeper = {
        let capacity = |class| KEPT_BLOCKS.min(KEPT_BYTES / size_of_class(class));
        STACKS.with(|stacks| (0..CLASSES).for_each(|class| stacks.capacities[class].set(capacity(class) as u8)));
        Keeper
    };
}

/// Keeps freed memory for a minute and not a second, unless `MIMALLOC_PURGE_DELAY` is set. Giving it back breaks up
/// huge pages, and the next compile faults it in again: 3% of a small one, if other work comes in between.
pub fn delay_purging() {
    const PURGE_DELAY: c_int = 15;
    // SAFETY: this is the signature in `mimalloc.h`, and the function ignores an option that it does not know.
    unsafe extern "C" {
        safe fn mi_option_set_default(option: c_int, value: c_long);
    }
    mi_option_set_default(PURGE_DELAY, 60_000);
}

/// From now on, this thread reuses the blocks that it frees.
pub fn reuse_blocks() {
    let _ = KEEPER.try_with(|_| ());
    STACKS.with(|stacks| {
        for (len, blocks) in stacks.lens.iter().zip(&stacks.blocks) {
            let top = usize::from(len.get());
            amdgpu_ir::prefetch(&blocks[top.saturating_sub(8)..top]);
        }
    });
}

impl Drop for Keeper {
    fn drop(&mut self) {
        STACKS.with(|stacks| {
            for class in 0..CLASSES {
                while let Some(block) = stacks.pop(class) {
                    // SAFETY: a stack holds only blocks that mimalloc made with its class's layout.
                    unsafe { MiMalloc.dealloc(block, layout_of(class)) };
                }
                stacks.capacities[class].set(0);
            }
        });
    }
}

impl Stacks {
    const fn closed() -> Stacks {
        Stacks {
            lens: [const { Cell::new(0) }; CLASSES],
            capacities: [const { Cell::new(0) }; CLASSES],
            blocks: [const { [const { Cell::new(ptr::null_mut()) }; KEPT_BLOCKS] }; CLASSES],
        }
    }

    #[inline]
    fn pop(&self, class: usize) -> Option<*mut u8> {
        let len = self.lens[class].get().checked_sub(1)?;
        self.lens[class].set(len);
        Some(self.blocks[class][usize::from(len) % KEPT_BLOCKS].get())
    }

    #[inline]
    fn push(&self, class: usize, block: *mut u8) -> bool {
        let len = self.lens[class].get();
        let has_room = len < self.capacities[class].get();
        if has_room {
            self.lens[class].set(len + 1);
            self.blocks[class][usize::from(len) % KEPT_BLOCKS].set(block);
        }
        has_room
    }
}

const fn size_of_class(class: usize) -> usize {
    (SMALLEST + class % 2 * SMALLEST / 2) << (class / 2)
}

#[inline]
fn class_of(size: usize, align: usize) -> Option<usize> {
    // The top two bits of the last byte's offset choose the class.
    let last = (size - 1).max(SMALLEST - 1);
    let shift = last.ilog2() - 1;
    (size <= LARGEST && align <= ALIGNMENT).then_some(2 * shift as usize + (last >> shift) - 9)
}

#[inline]
fn layout_of(class: usize) -> Layout {
    Layout::from_size_align(size_of_class(class), ALIGNMENT).expect("the alignment is a power of two")
}

pub struct Allocator;

// SAFETY: every block comes from mimalloc, which lets any thread free it, and is at least as large as its class.
unsafe impl GlobalAlloc for Allocator {
    #[inline(never)]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let Some(class) = class_of(layout.size(), layout.align()) else { return unsafe { MiMalloc.alloc(layout) } };
        STACKS.with(|stacks| stacks.pop(class)).unwrap_or_else(|| unsafe { MiMalloc.alloc(layout_of(class)) })
    }

    #[inline(never)]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        if class_of(layout.size(), layout.align()).is_none() {
            return unsafe { MiMalloc.alloc_zeroed(layout) };
        }
        let block = unsafe { self.alloc(layout) };
        if !block.is_null() {
            unsafe { block.write_bytes(0, layout.size()) };
        }
        block
    }

    #[inline(never)]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        match class_of(layout.size(), layout.align()) {
            Some(class) if STACKS.with(|stacks| stacks.push(class, block)) => {}
            class => unsafe { MiMalloc.dealloc(block, class.map_or(layout, layout_of)) },
        }
    }

    #[inline(never)]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        match (class_of(layout.size(), layout.align()), class_of(size, layout.align())) {
            (None, None) => unsafe { MiMalloc.realloc(block, layout, size) },
            (old, new) if old == new => block,
            _ => unsafe {
                let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
                if !moved.is_null() {
                    moved.copy_from_nonoverlapping(block, layout.size().min(size));
                    self.dealloc(block, layout);
                }
                moved
            },
        }
    }
}
