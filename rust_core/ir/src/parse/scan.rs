//! Looks at eight bytes of text at a time, so that the length of a token costs no branch.
//!
//! A test of eight bytes gives a word in which the top bit of each byte says whether that byte passes.

const fn each(byte: u8) -> u64 {
    u64::from_le_bytes([byte; 8])
}

#[inline(always)]
pub fn between(bytes: u64, least: u8, greatest: u8) -> u64 {
    let ascii = bytes & each(0x7f);
    (ascii + each(0x80 - least)) & !(ascii + each(0x7f - greatest)) & !bytes
}

#[inline(always)]
pub fn are_digits(bytes: u64) -> u64 {
    between(bytes, b'0', b'9')
}

#[inline(always)]
pub fn are_in_word(bytes: u64) -> u64 {
    are_digits(bytes) | between(bytes | each(0x20), b'a', b'z') | between(bytes, b'_', b'_')
}

#[inline(always)]
pub fn are_in_name(bytes: u64) -> u64 {
    are_in_word(bytes) | between(bytes, b'-', b'.') | between(bytes, b'$', b'$') | between(bytes, b'\\', b'\\')
}

/// Brackets, what opens a string or a comment, zero, and a few others.
#[inline(always)]
pub fn may_nest(bytes: u64) -> u64 {
    let round = between(bytes, b'"', b')') | between(bytes, b';', b';') | between(bytes, 0, 0);
    round | between(bytes | each(0x20), b'{', b'}')
}

/// How many of the first bytes have passed a test.
#[inline(always)]
pub fn run_length(passed: u64) -> usize {
    (!passed & each(0x80)).trailing_zeros() as usize / 8
}

/// The bytes before the first that comes before `-` in ASCII, as spaces and commas do, and their number.
#[inline(always)]
pub fn until_gap(bytes: u64) -> (u64, usize) {
    let gaps = bytes.wrapping_sub(each(b'-')) & !bytes & each(0x80);
    (bytes & ((gaps & gaps.wrapping_neg()) >> 7).wrapping_sub(1), gaps.trailing_zeros() as usize / 8)
}

/// A bit for each of 64 bytes that is this one, the first lowest.
pub fn places_of(byte: u8, bytes: &[u8; 64]) -> u64 {
    bytes.as_chunks().0.iter().rfold(0, |places, &eight| {
        let passed = between(u64::from_le_bytes(eight), byte, byte) & each(0x80);
        places << 8 | passed.wrapping_mul(0x0002_0408_1020_4081) >> 56
    })
}

/// The first `length` of sixteen bytes, and zeros.
#[inline(always)]
pub fn first_bytes(bytes: &[u8; 16], length: usize) -> u128 {
    const MASKS: &[u8; 32] = &{
        let mut masks = [0; 32];
        *masks.first_chunk_mut().unwrap() = [0xff; 16];
        masks
    };
    let mask = MASKS[16 - length.min(16)..].first_chunk().expect("there are sixteen bytes more");
    u128::from_le_bytes(*bytes) & u128::from_le_bytes(*mask)
}

/// A byte that is likely to differ between spellings.
#[inline(always)]
pub const fn hash(spelling: u64) -> u8 {
    (spelling.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as u8
}

/// The number that the first `length` bytes spell. There are at most seven, and all are digits.
#[inline(always)]
pub fn decimal(bytes: u64, length: usize) -> u64 {
    let digits = (bytes & each(0x0f)) << 8 << (56 - 8 * length);
    let pairs = (digits * 10 + (digits >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    (fours & 0xffff) * 10_000 + (fours >> 32)
}

/// The number that eight hexadecimal digits spell, if their letters are capitals.
#[inline(always)]
pub fn hexadecimal(bytes: u64) -> Option<u64> {
    let letters = between(bytes, b'A', b'F') & each(0x80);
    let digits = ((bytes & each(0x0f)) + (letters >> 7) * 9).swap_bytes();
    let pairs = (digits | digits >> 4) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs | pairs >> 8) & 0x0000_ffff_0000_ffff;
    (run_length(are_digits(bytes) | letters) == 8).then_some((fours | fours >> 16) & 0xffff_ffff)
}
