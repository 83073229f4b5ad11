//! Code objects: ELF, kernel descriptors and metadata.
