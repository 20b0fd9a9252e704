//! The library and the engines are embedded, and the compiler cannot see that a file was added.

fn main() {
    println!("cargo::rerun-if-changed=library");
    println!("cargo::rerun-if-changed=engines");
}
