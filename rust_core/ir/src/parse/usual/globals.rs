//! The usual lines outside functions.

use super::Line;
use crate::parse::Parser;
use crate::{AddressSpace, EntityRef, SymbolId};

impl Parser<'_> {
    /// The list with which HIP keeps the variable that names its unit.
    pub(in crate::parse) fn usual_kept_variable(&mut self) -> Option<()> {
        let mut line = Line::new(&self.text);
        line.eat(b"@llvm.compiler.used = appending ")?;
        line.eat(b"addrspace(1) global [1 x ptr] [")?;
        line.eat(b"ptr addrspacecast (")?;
        line.eat(b"ptr addrspace(1) @")?;
        let symbol = &mut self.module.context.symbols[SymbolId::new(self.symbols.get(line.name()?)?)];
        line.eat(b" to ptr)], section \"")?;
        line.eat(b"llvm.metadata\"")?;
        (line.is_within() && symbol.address_space == AddressSpace::GLOBAL).then_some(())?;
        let after = self.text.moved_to(self.text.at + line.at);
        matches!(after.peek(), b'd' | b'@').then(|| (symbol.is_kept, self.text) = (true, after))
    }
}
