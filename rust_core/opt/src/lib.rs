//! Native IR passes.
