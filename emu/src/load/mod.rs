//! Turns ELF, PE and Mach-O files into programs.
