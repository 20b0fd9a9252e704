description: Rust's backtrace crate.
sources: [rust-backtrace.c, rust-backtrace.rs]
# Another architecture needs its standard library: `rustup target add aarch64-unknown-linux-gnu`.
build: |
  cat > Cargo.toml <<END
  package = { name = "adapter", edition = "2024" }
  lib = { path = "rust-backtrace.rs", crate-type = ["staticlib"] }
  dependencies = { backtrace = "=0.3.76" }
  workspace = {}
  END
  cargo build --quiet --release --target "$ARCH-unknown-linux-gnu" --target-dir target
  $CC -O2 -shared -fPIC -Wl,-z,now rust-backtrace.c -o "$OUT" \
    target/*/release/libadapter.a -Wl,--exclude-libs,ALL,--gc-sections -lgcc_s
  rm -r target
unwinder: rust_backtrace_walk
