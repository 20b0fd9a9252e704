//! A branch predictor in the manner of TAGE. It names the next address, so one set of tables serves
//! conditional and indirect branches alike.

/// How many bits of the path each table goes by. A taken branch adds two.
const HISTORIES: [u32; 5] = [0, 8, 24, 56, 128];
const ENTRIES: usize = 1 << 11;
/// As with the caches, it is taken to know this many branches from the start.
const WARM: u32 = 256;
const MOST_CONFIDENCE: u8 = 3;

#[derive(Clone, Copy, Default)]
struct Entry {
    /// The low half of the address.
    target: u32,
    tag: u16,
    confidence: u8,
}

#[derive(Clone)]
pub(super) struct Predictor {
    tables: Vec<[Entry; ENTRIES]>,
    /// The latest taken branches, the last in the low bits.
    path: u128,
    warm: u32,
}

impl Predictor {
    pub(super) fn new() -> Self {
        Self { tables: vec![[Entry::default(); ENTRIES]; HISTORIES.len()], path: 0, warm: WARM }
    }

    #[inline(always)]
    pub(super) fn note_taken(&mut self, from: u64, to: u64) {
        self.path = self.path << 2 ^ u128::from(mix(from ^ to << 16) >> 58);
    }

    /// Whether it foresaw that the branch that ends at `from` would go to `to`. It learns from that.
    #[inline(never)]
    pub(super) fn foresees(&mut self, from: u64, to: u64) -> bool {
        let (tables, target) = (&mut self.tables[..HISTORIES.len()], to as u32);
        let places = HISTORIES.map(|bits| {
            let path = self.path & u128::MAX.unbounded_shr(128 - bits);
            let hash = mix(mix(from ^ (path >> 64) as u64) ^ path as u64);
            ((hash >> 53) as usize % ENTRIES, (hash >> 37) as u16)
        });
        // The longest history has the say, unless it has yet to be right and a shorter one is known.
        let (mut longest, mut guess) = (None, None);
        for (table, &(index, tag)) in places.iter().enumerate() {
            let entry = tables[table][index];
            if entry.tag == tag {
                longest = Some(table);
                guess = guess.filter(|_| entry.confidence == 0).or(Some(entry.target));
            }
        }
        if let Some(table) = longest {
            tables[table][places[table].0].learn(target);
        }
        let is_right = guess.unwrap_or(from as u32) == target;
        if !is_right {
            for table in longest.map_or(0, |table| table + 1)..HISTORIES.len() {
                let (entry, tag) = (&mut tables[table][places[table].0], places[table].1);
                if entry.confidence == 0 {
                    *entry = Entry { target, tag, confidence: 0 };
                    break;
                }
                entry.confidence -= 1;
            }
        }
        let was_known = !is_right && guess.is_none() && self.warm > 0;
        self.warm -= u32::from(was_known);
        is_right || was_known
    }
}

impl Entry {
    fn learn(&mut self, target: u32) {
        match self.confidence {
            _ if self.target == target => {
                self.confidence = MOST_CONFIDENCE.min(self.confidence + 1)
            }
            0 => self.target = target,
            _ => self.confidence -= 1,
        }
    }
}

#[inline(always)]
fn mix(value: u64) -> u64 {
    (value ^ value >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}
