//! A jump table, a constant and calls through the global offset table.

#![no_std]

unsafe extern "C" {
    safe fn helper(n: i64) -> i64;
}

#[unsafe(no_mangle)]
pub extern "C" fn f(n: i64) -> i64 {
    let (mut sum, mut i) = (1, 0);
    while i < helper(8) {
        sum ^= match (n ^ i) & 7 {
            0 => helper(1),
            1 => helper(sum) | 4,
            2 => !helper(3),
            3 => (sum as f64 * 2.75) as i64,
            4 => helper(i) & 9,
            _ => 5,
        };
        i += 1;
    }
    sum
}
