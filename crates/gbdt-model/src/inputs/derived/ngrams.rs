//! Cuts a text in any script into words, and hashes its n-grams.
//!
//! Invariant: model files hold these hashes, so nothing here may change what a text gives.

const BUCKET_BITS: u32 = 21;

/// Every n-gram falls in one of this many buckets.
pub const NGRAM_BUCKETS: usize = 1 << BUCKET_BITS;

/// The buckets of words have this bit, and those of characters do not.
const OF_WORDS: u32 = 1 << (BUCKET_BITS - 1);

/// The rest of a longer text is not read.
const MOST_CHARACTERS: usize = 1 << 14;

/// Whether a bucket holds words, pairs of words and whole texts, and not runs of characters.
pub fn is_word_ngram(bucket: u32) -> bool {
    bucket & OF_WORDS != 0
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// A letter, a digit or a mark on one.
    InWord,
    /// A word by itself: an ideograph, a syllable of kana, an emoji, or a sign such as `$`.
    Alone,
    Separator,
}

/// By ranges of code points, which unlike Unicode's properties are the same in every release.
#[inline]
fn role(character: char) -> Role {
    match character {
        'a'..='z' | 'A'..='Z' | '0'..='9' => Role::InWord,
        '!' | '?' | '#' | '$' | '%' | '&' | '+' | '@' | '£' | '€' => Role::Alone,
        '\0'..='\u{bf}' | '\u{2000}'..='\u{206f}' | '\u{3000}'..='\u{3004}' => Role::Separator,
        '\u{3008}'..='\u{303f}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}' => Role::Separator,
        '،' | '؛' | '।' | '，' | '．' | '：' | '；' | '（' | '）' => Role::Separator,
        '\u{2190}'..='\u{2bff}' | '\u{2e80}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' => Role::Alone,
        '！' | '？' | '؟' | '\u{1f000}'..='\u{3ffff}' => Role::Alone,
        _ => Role::InWord,
    }
}

/// Calls `visit` with each word of the text.
#[inline]
fn for_each_word<'t>(text: &'t str, mut visit: impl FnMut(&'t str)) {
    let end = text.char_indices().nth(MOST_CHARACTERS).map_or(text.len(), |(end, _)| end);
    let mut start = 0;
    for (at, character) in text[..end].char_indices() {
        let role = role(character);
        if role != Role::InWord {
            if start < at {
                visit(&text[start..at]);
            }
            start = at + character.len_utf8();
            if role == Role::Alone {
                visit(&text[at..start]);
            }
        }
    }
    if start < end {
        visit(&text[start..end]);
    }
}

/// About how many words of a language the text has. Numbers and codes with digits do not count.
pub fn words_in(text: &str) -> usize {
    /// Scripts such as Thai put no space between words, which are about this long.
    const UNSPACED_LETTERS: usize = 6;
    let mut halves = 0;
    for_each_word(text, |word| {
        let letters = word.chars().count();
        let is_unspaced = word
            .starts_with(|first| matches!(first, '\u{e00}'..='\u{109f}' | '\u{1780}'..='\u{17ff}'));
        halves += match letters {
            _ if word.bytes().any(|byte| byte.is_ascii_digit()) => 0,
            1 => usize::from(!word.is_ascii()),
            _ if is_unspaced => 2 * letters.div_ceil(UNSPACED_LETTERS),
            _ => 2,
        };
    });
    halves / 2
}

#[inline]
fn mix(hash: u64, part: u64) -> u64 {
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    let product = (hash ^ part).wrapping_mul(ODD);
    product ^ (product >> 29)
}

/// Calls `visit` with the bucket of each word, each pair of neighbouring words, each run of three and
/// of four characters in a word with its two edges, and the whole text. Letter case is ignored.
#[inline]
pub fn for_each_ngram(text: &str, mut visit: impl FnMut(u32)) {
    const EDGE: u64 = b' ' as u64;
    /// A character takes 21 bits, so three fit a `u64`.
    const BITS: u32 = 21;
    const THREE: u64 = (1 << (3 * BITS)) - 1;
    let bucket = |kind: u64, hash: u64| (mix(mix(kind, hash), 0) >> (65 - BUCKET_BITS)) as u32;
    let (mut previous, mut whole) = (None, 0);
    for_each_word(text, |word| {
        let (mut hash, mut last_three, mut seen) = (1, EDGE, 1);
        let mut push = |character: u64| {
            if seen >= 3 {
                visit(bucket(4, mix(mix(0, last_three), character)));
            }
            last_three = (last_three << BITS | character) & THREE;
            seen += 1;
            if seen >= 3 {
                visit(bucket(3, mix(0, last_three)));
            }
            hash = mix(hash, character);
        };
        if word.is_ascii() {
            word.bytes().for_each(|byte| push(byte.to_ascii_lowercase().into()));
        } else {
            word.chars().flat_map(char::to_lowercase).for_each(|lower| push(lower.into()));
        }
        push(EDGE);
        visit(bucket(1, hash) | OF_WORDS);
        if let Some(previous) = previous.replace(hash) {
            visit(bucket(2, mix(mix(0, previous), hash)) | OF_WORDS);
        }
        whole = mix(whole, hash);
    });
    visit(bucket(5, whole) | OF_WORDS);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ngrams(text: &str) -> Vec<u32> {
        let mut all = Vec::new();
        for_each_ngram(text, |bucket| all.push(bucket));
        all
    }

    #[test]
    fn words_are_found_in_any_script() {
        let mut words = Vec::new();
        for_each_word("Très bien, नमस्ते! 好用👍 x-1", |word| words.push(word));
        assert_eq!(words, ["Très", "bien", "नमस्ते", "!", "好", "用", "👍", "x", "1"]);
        let counts =
            ["7590-VHVEG", "a3f9 77b2", "Senior Data Analyst", "这个应用很好用"].map(words_in);
        assert_eq!(counts, [1, 0, 3, 3]);
    }

    #[test]
    fn case_and_separators_do_not_count_but_order_does() {
        assert_eq!(ngrams("Очень GOOD."), ngrams("очень,  good"));
        assert_ne!(ngrams("not good"), ngrams("good not"));
        // " ab", "abc" and "bc "; " abc" and "abc "; the word; the text.
        let kinds = Vec::from_iter(ngrams("abc").into_iter().map(is_word_ngram));
        assert_eq!(kinds, [false, false, false, false, false, true, true]);
    }
}
