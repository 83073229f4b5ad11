//! LLVM IR: storage, parser, printer, verifier and analyses.
