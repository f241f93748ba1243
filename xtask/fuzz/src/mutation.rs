//! The seeded mutation test of every target.

use std::panic::catch_unwind;

use boskage_tensor_core::random::Key;

use crate::targets;

const CASES: u64 = 1000;

/// In a digit's place, these leave a text well formed and its meaning wrong.
const NUMBERS: &[u8] = b"-1|0|1|2|7|69|255|99999|4294967295|18446744073709551615|1e99|NaN|null|";

/// What has a meaning of its own in one of the formats.
const SIGNS: &[u8] =
    b",|;|\t|\"|\"\"|\n|\r| |:|#|.|-|e|/|(|)|]|'|t|h|R|\0|\x01|\x7f|\x80|\x86|\xff|\xc3\xa9|NA|";

fn mutate(seed: &[u8], key: Key) -> Vec<u8> {
    let mut bytes = seed.to_vec();
    for edit in 1..=1 + key.below(0, 2) {
        let draw = |counter, bound: usize| key.child(edit).below(counter, bound as u64) as usize;
        let pick = |list: &'static [u8]| {
            let pieces: Vec<&[u8]> = list.split(|&byte| byte == b'|').collect();
            pieces[draw(2, pieces.len())].to_vec()
        };
        let Some(&old) = bytes.get(draw(0, bytes.len())) else { break };
        let at = draw(0, bytes.len());
        let digit = (at..bytes.len()).find(|&at| bytes[at].is_ascii_digit()).unwrap_or(at);
        // Most edits keep the length, so that the offsets after them still hold.
        let (start, len, new) = match draw(1, 8) {
            0 => (at, 1, vec![draw(2, 256) as u8]),
            1 | 2 => (at, 1, vec![old ^ 1 << draw(2, 8)]),
            3 => (at, 1, pick(SIGNS)),
            4 => (at, draw(3, 30), pick(SIGNS)),
            _ => (digit, 1, pick(NUMBERS)),
        };
        bytes.splice(start..bytes.len().min(start + len), new);
    }
    bytes
}

#[test]
fn damaged_input_is_refused_or_works() {
    boskage_datasets::table::silence_parquet_panics();
    for target in targets() {
        let (name, seeds) = (target.name, (target.seeds)());
        for (number, seed) in seeds.iter().enumerate() {
            assert!((target.run)(seed).is_some(), "{name} refuses its seed {number}");
        }
        let is_accepted = |&case: &u64| {
            let bytes = mutate(&seeds[case as usize % seeds.len()], Key::new(case));
            let outcome = catch_unwind(|| (target.run)(&bytes));
            outcome
                .unwrap_or_else(|_| panic!("{name} panics on {}", bytes.escape_ascii()))
                .is_some()
        };
        let accepted = (0..CASES).filter(is_accepted).count() as u64;
        // Otherwise the mutations never get past the first check, or never meet one.
        assert!((20..CASES - 20).contains(&accepted), "{name} accepts {accepted} of {CASES}");
    }
}
