# yaml-language-server: $schema=../schemas/engine.json
description: My JIT's frames.
# Whatever is not said here is as in this built-in engine. `stepwind list engines` names the others.
extends: spidermonkey-frame-pointers

# Slots go from high address to low. Change one, and `cargo insta review` shows it after `cargo test`.
frames:
  baseline:
    slots: [arguments, this, callee-token, descriptor, return-address, saved-fp, reserved: 9]
  ion:
    slots: [arguments, this, callee-token, descriptor, return-address, saved-fp]
