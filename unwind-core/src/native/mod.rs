//! Unwinders for native code: frame pointers, and the three table formats.
