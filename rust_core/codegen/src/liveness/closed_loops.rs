//! Long loops with one way in and one way out. Cells that such a loop does not name are live in all of it or in none,
//! so liveness can step over it. Without that, a deep nest takes quadratic time.

use super::NONE;

/// A shorter loop is walked as quickly as it is stepped over.
pub(super) const LEAST_BLOCKS: usize = 32;
/// The block is the latch of a long loop that is not closed.
const OPEN: u32 = NONE - 1;

#[derive(Clone, Copy)]
struct Links {
    first_predecessor: u32,
    last_predecessor: u32,
    first_successor: u32,
    last_successor: u32,
}

/// For each block of one graph, the header of the closed loop whose latch it is, or else [`NONE`].
pub(super) fn find(blocks: usize, edges: impl Iterator<Item = (u32, u32)>) -> Vec<u32> {
    let unlinked = Links { first_predecessor: NONE, last_predecessor: 0, first_successor: NONE, last_successor: 0 };
    let mut links = vec![unlinked; blocks];
    for (from, to) in edges {
        let source = &mut links[from as usize];
        (source.first_successor, source.last_successor) =
            (source.first_successor.min(to), source.last_successor.max(to));
        let target = &mut links[to as usize];
        (target.first_predecessor, target.last_predecessor) =
            (target.first_predecessor.min(from), target.last_predecessor.max(from));
    }
    let mut headers = vec![NONE; blocks];
    for latch in 0..blocks {
        let header = links[latch].first_successor;
        if header as usize <= latch && latch - header as usize >= LEAST_BLOCKS {
            headers[latch] = if is_closed(&links, &headers, header, latch as u32) { header } else { OPEN };
        }
    }
    headers.iter_mut().filter(|header| **header == OPEN).for_each(|header| *header = NONE);
    headers
}

/// `headers` is known for the loops inside this one.
fn is_closed(links: &[Links], headers: &[u32], header: u32, latch: u32) -> bool {
    let comes_from_inside = |it: &Links| it.first_predecessor >= header && it.last_predecessor <= latch;
    let stays_inside = |it: &Links| it.first_successor > header && it.last_successor <= latch;
    let mut block = latch - 1;
    while block > header {
        let it = &links[block as usize];
        let is_dead_end = it.first_successor == NONE && it.first_predecessor != NONE;
        if !comes_from_inside(it) || !stays_inside(it) || is_dead_end {
            return false;
        }
        block = match headers[block as usize] {
            OPEN => return false,
            NONE => block - 1,
            inner_header => inner_header,
        };
    }
    comes_from_inside(&links[latch as usize]) && stays_inside(&links[header as usize])
}
