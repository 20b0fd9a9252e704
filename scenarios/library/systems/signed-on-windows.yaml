description: Signed return addresses, described by `pac_sign_lr`.
extends: windows-tables
arch: aarch64
pac: true
