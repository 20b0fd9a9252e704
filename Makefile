# `make run ARGS="check my.yaml"` passes other arguments to stepwind.
ARGS ?= check
CARGO ?= cargo

.PHONY: run test test-toolchain lint packages toolchain-packages

run: packages
	$(CARGO) run --locked --bin stepwind -- $(ARGS)

test: packages
	$(CARGO) test --locked --workspace

# The tests that need compilers, other unwinders or a browser. Debian and its derivatives only.
test-toolchain: toolchain-packages
	$(CARGO) test --locked --workspace --features toolchain-tests --test toolchain
	$(CARGO) run --locked --features cranelift --example cranelift

lint: packages
	$(CARGO) fmt --all --check
	$(CARGO) clippy --locked --workspace --all-targets --features toolchain-tests -- -D warnings
	RUSTDOCFLAGS="-D warnings" $(CARGO) doc --locked --workspace --no-deps --lib
	CARGO="$(CARGO)" scripts/check-no-std

packages:
	@scripts/install-packages build

toolchain-packages:
	@scripts/install-packages build toolchain
