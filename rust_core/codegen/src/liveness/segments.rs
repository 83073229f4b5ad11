//! Where each cell is live, as lists of segments in one pool.

use std::ops::Range;

/// The gap after an instruction, or at the start of a block. Neighbouring copies that do not depend on each other
/// share a point, and happen at once.
pub type Point = u32;

/// The value of a cell that holds nothing.
pub(super) const UNDEFINED: u32 = u32::MAX;

/// In a longer list, each step of a binary search would miss the cache.
const LONG_LIST: usize = 64;

/// With more, the pool starts with ample room, since growing would copy it through memory.
const MANY_CELLS: usize = 8192;

/// A value that is made at point `start` and last read by the instruction at point `end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Segment {
    pub start: Point,
    pub end: Point,
    /// Segments with the same value hold the same bits where they overlap, so they can share a register.
    pub value: u32,
}

impl Segment {
    const EMPTY: Segment = Segment { start: 0, end: 0, value: UNDEFINED };

    #[inline]
    pub(super) fn holds_something(&self) -> bool {
        (self.value != UNDEFINED) & (self.start < self.end)
    }
}

#[derive(Clone, Copy, Debug, Default)]
struct List {
    start: u32,
    len: u32,
    capacity: u32,
}

impl List {
    #[inline]
    fn range(self) -> Range<usize> {
        self.start as usize..self.start as usize + self.len as usize
    }
}

/// The segments of a cell are in order, and apart from each other.
#[derive(Clone, Debug)]
pub struct Segments {
    lists: Vec<List>,
    /// It starts with a place for each cell, which is all that most need.
    pool: Vec<Segment>,
}

impl Segments {
    pub(super) fn new(cells: usize) -> Segments {
        let mut pool = Vec::with_capacity(cells * if cells > MANY_CELLS { 10 } else { 3 });
        pool.resize(cells, Segment::EMPTY);
        Segments { lists: vec![List::default(); cells], pool }
    }

    /// The segment that is still growing, until [`Segments::finish`].
    #[inline]
    pub(super) fn current(&mut self, cell: usize) -> &mut Segment {
        &mut self.pool[cell]
    }

    #[inline]
    pub(super) fn begin(&mut self, cell: usize, segment: Segment) {
        let old = std::mem::replace(&mut self.pool[cell], segment);
        if old.holds_something() {
            self.push(cell, old);
        }
    }

    /// Cuts the last one short if they overlap.
    #[inline(never)]
    pub(super) fn push(&mut self, cell: usize, segment: Segment) {
        if let Some(last) = self.pool[self.lists[cell].range()].last_mut() {
            last.end = last.end.min(segment.start);
            self.lists[cell].len -= u32::from(last.start >= last.end);
        }
        let list = self.lengthen(cell, 1);
        self.pool[list.range().end - 1] = segment;
    }

    pub(super) fn finish(&mut self) {
        for cell in 0..self.lists.len() {
            let last = self.pool[cell];
            if self.lists[cell].len == 0 {
                self.lists[cell] = List { start: cell as u32, len: last.holds_something().into(), capacity: 1 };
            } else if last.holds_something() {
                self.push(cell, last);
            }
        }
    }

    #[inline]
    fn lengthen(&mut self, cell: usize, by: u32) -> List {
        let list = &mut self.lists[cell];
        if list.len + by > list.capacity {
            let (old, start) = (list.range(), self.pool.len());
            (list.start, list.capacity) = (start as u32, 2 * (list.len + by).max(2));
            self.pool.resize(start + list.capacity as usize, Segment::EMPTY);
            self.pool.copy_within(old, start);
        }
        list.len += by;
        *list
    }

    #[inline]
    pub fn of(&self, cell: usize) -> &[Segment] {
        &self.pool[self.lists[cell].range()]
    }

    #[inline]
    pub(super) fn is_live(&self, cell: usize, point: Point) -> bool {
        let segments = self.of(cell);
        if let [only] = segments {
            return (only.start <= point) & (point < only.end);
        }
        segments.get(ended_by(segments, point)).is_some_and(|it| it.start <= point)
    }

    /// Whether two cells hold different values at some point.
    #[inline]
    pub fn interfere(&self, a: usize, b: usize) -> bool {
        let (a, b) = (self.of(a), self.of(b));
        if let ([a], [b]) = (a, b) {
            return (a.value != b.value) & (a.start < b.end) & (b.start < a.end);
        }
        let (few, mut many) = if a.len() < b.len() { (a, b) } else { (b, a) };
        few.iter().any(|segment| {
            many = &many[ended_by(many, segment.start)..];
            many.iter().take_while(|other| other.start < segment.end).any(|other| other.value != segment.value)
        })
    }

    /// Moves the segments of one cell to another that it does not interfere with. Those that overlap become one.
    pub fn unite(&mut self, into: usize, from: usize) {
        if self.lists[from].len > self.lists[into].len {
            self.lists.swap(into, from);
        }
        let (added, old) = (std::mem::take(&mut self.lists[from]), self.lists[into]);
        if added.len == 1 {
            let segment = self.pool[added.start as usize];
            if extend(&mut self.pool[old.range()], segment) {
                return;
            }
        }
        // They are merged from the end: what is before `unread` is old, and what is from `written` on is done.
        let Range { start, end } = self.lengthen(into, added.len).range();
        let (pool, mut unread, mut written) = (&mut self.pool[..], start + old.len as usize, end);
        for index in added.range().rev() {
            let mut segment = pool[index];
            if unread > start && pool[unread - 1].start >= segment.end {
                let later = start + pool[start..unread].partition_point(|it| it.start < segment.end);
                written -= unread - later;
                pool.copy_within(later..unread, written);
                unread = later;
            }
            while unread > start && pool[unread - 1].end > segment.start {
                unread -= 1;
                (segment.start, segment.end) =
                    (segment.start.min(pool[unread].start), segment.end.max(pool[unread].end));
            }
            if written < end && pool[written].start < segment.end {
                pool[written].start = pool[written].start.min(segment.start);
            } else {
                written -= 1;
                pool[written] = segment;
            }
        }
        if written > unread {
            pool.copy_within(written..end, unread);
            self.lists[into].len -= (written - unread) as u32;
        }
    }
}

/// Most copies carry on a value where its source ends. Then a segment grows, and none has to move.
#[inline]
fn extend(list: &mut [Segment], added: Segment) -> bool {
    let index = added.start.checked_sub(1).map_or(0, |point| ended_by(list, point));
    (index..list.len().min(index + 2)).any(|index| {
        let Segment { start, end, value } = list[index];
        let fits = (value == added.value) & (added.start <= end) & (start <= added.end)
            && (index == 0 || list[index - 1].end <= added.start)
            && list.get(index + 1).is_none_or(|next| added.end <= next.start);
        if fits {
            list[index] = Segment { start: start.min(added.start), end: end.max(added.end), value };
        }
        fits
    })
}

/// How many segments end at or before a point.
#[inline]
fn ended_by(list: &[Segment], point: Point) -> usize {
    let Range { start, end } = if list.len() > LONG_LIST { narrow(list, point) } else { 0..list.len() };
    start + list[start..end].partition_point(|it| it.end <= point)
}

/// Looks outwards from where the point would be if the segments were evenly spread, as those of a long list mostly are.
#[inline(never)]
fn narrow(list: &[Segment], point: Point) -> Range<usize> {
    let (first, last) = (list[0].start, list[list.len() - 1].end);
    let guess = (u64::from(point.clamp(first, last) - first) * list.len() as u64 / u64::from(last - first)) as usize;
    let mut reach = 4;
    loop {
        let (start, end) = (guess.saturating_sub(reach), (guess + reach).min(list.len()));
        if (start == 0 || list[start].end <= point) && (end == list.len() || list[end - 1].end > point) {
            return start..end;
        }
        reach *= 4;
    }
}
