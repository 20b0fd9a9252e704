# yaml-language-server: $schema=../schemas/engine.json
description: My JIT's frames.
# Whatever is not said here is as in this built-in engine. `stepwind list engines` names the others.
extends: spidermonkey-frame-pointers

# Slots go from high address to low. Change one, and `cargo insta review` shows it after `cargo test`.
# A running function can move between these tiers, so they must agree above the return address.
frames:
  baseline:
    slots: &baseline [arguments, this, callee-token, descriptor, return-address, saved-fp, reserved: 9]
  baseline-interpreter:
    slots: *baseline
  ion:
    slots: &ion [arguments, this, callee-token, descriptor, return-address, saved-fp]
  rectifier:
    slots: *ion
