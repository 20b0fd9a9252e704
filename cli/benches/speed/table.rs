//! Prints rates, and ratios beside their targets.

pub enum Target {
    AtLeast(f64),
    AtMost(f64),
}

pub fn heading(title: &str, columns: &str) {
    println!("\n{title:<60}{columns}");
}

pub fn rate(name: &str, per_second: f64) {
    println!("{name:<60}{per_second:>12.0}");
}

pub fn row(name: &str, value: f64, target: Target) {
    let (bound, limit, met) = match target {
        Target::AtLeast(limit) => ("at least", limit, value >= limit),
        Target::AtMost(limit) => ("at most", limit, value <= limit),
    };
    println!("{name:<60}{value:>12.2}  {bound} {limit}{}", if met { "" } else { "  MISSED" });
}
