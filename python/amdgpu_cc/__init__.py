"""LLVM IR in, a loadable AMD GPU code object out."""
