//! The source line of each piece of a program, from the IR's debug information.

use amdgpu_ir::{DebugLines, Loc, Sources};
use rustc_hash::FxHashMap;

use crate::finalize::{LineTable, SourcePlace};
use crate::mir::Module;

/// Absent if the IR has no debug information.
pub fn line_table(program: &Module, sources: &Sources) -> Option<LineTable> {
    let (lines, mut table) = (DebugLines::new(sources), LineTable::default());
    let mut file_numbers = FxHashMap::default();
    for function in &program.functions {
        let blocks = function.blocks.iter();
        let inside = blocks.flat_map(|block| block.insts.iter().map(|inst| inst.loc).chain([block.loc]));
        for location in [function.loc].into_iter().chain(inside).map(|loc| loc.0) {
            table.places.entry(location).or_insert_with(|| {
                let Some(found) = lines.find(Loc(location)) else { return SourcePlace::default() };
                let file = *file_numbers.entry((found.directory, found.file)).or_insert_with_key(|file| {
                    table.files.push(file.clone());
                    table.files.len() as u32 - 1
                });
                SourcePlace { file, line: found.line, column: found.column }
            });
        }
    }
    (!table.files.is_empty()).then_some(table)
}
