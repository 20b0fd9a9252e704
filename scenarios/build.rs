//! The library, the engines and the recipes are embedded, and the compiler cannot see that a file was added.

fn main() {
    println!("cargo::rerun-if-changed=library");
    println!("cargo::rerun-if-changed=engines");
    println!("cargo::rerun-if-changed=recipes");
}
