//! Numbers as reports write them.

use crate::model::report::Share;

/// `1,234,567`.
pub fn grouped(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

/// `1 stop`, `2 stops`.
pub fn counted(number: impl TryInto<u64>, noun: &str) -> String {
    let number = number.try_into().unwrap_or(u64::MAX);
    format!("{} {noun}{}", grouped(number), if number == 1 { "" } else { "s" })
}

/// A share that reads `0%` only for nothing, and `100%` only for everything.
pub fn percent(part: u64, whole: u64) -> String {
    match 100.0 * part as f64 / whole as f64 {
        _ if part == 0 => "0%".into(),
        _ if part >= whole => "100%".into(),
        ..0.1 => "<0.1%".into(),
        99.9.. => ">99.9%".into(),
        share => format!("{share:.1}%"),
    }
}

/// A share of cycles. An instruction that issues with its neighbour costs none, but a sample can
/// still land on it, so some of the stops are never none or all of the time.
pub(crate) fn percent_of_time(part: Share, whole: Share) -> String {
    match percent(part.cycles, whole.cycles).as_str() {
        "0%" if part.stops > 0 => "<0.1%".into(),
        "100%" if part.stops < whole.stops => ">99.9%".into(),
        share => share.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_never_hides_a_fault() {
        let shares = [0, 1, 125_000, 999_999, 1_000_000].map(|part| percent(part, 1_000_000));
        assert_eq!(shares, ["0%", "<0.1%", "12.5%", ">99.9%", "100%"]);
        assert_eq!(percent(0, 0), "0%");
        let share =
            |stops, cycles| percent_of_time(Share { stops, cycles }, Share { stops: 9, cycles: 5 });
        assert_eq!([share(1, 0), share(8, 5), share(9, 5)], ["<0.1%", ">99.9%", "100%"]);
    }

    #[test]
    fn thousands_keep_their_zeros() {
        assert_eq!(counted(1_002_003, "stop"), "1,002,003 stops");
    }
}
