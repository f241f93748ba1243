//! A tree as indented text.

use boskage_tensor_core::calendar::format_timestamp;
use boskage_tensor_core::cell::{Coding, word_code};
use boskage_tensor_core::{Field, Kind};

use crate::{Model, Rule, Side, Split};

/// Deeper lines are indented no further, or a long chain's text would grow with its square.
const MAX_INDENT: usize = 64;
/// A longer list of categories ends in a count.
const MAX_LISTED: usize = 20;

impl Model {
    /// The tree at this position among [`Model::trees`] as text, a line for each node, or `None`
    /// if there are fewer trees.
    ///
    /// ```text
    /// [0] age < 30? (missing: no, gain 8.5, cover 40)
    ///   yes: [1] leaf -0.25 (cover 12)
    ///   no: [2] city in {"Lima", "Oslo"}? (missing: no, gain 2, cover 28)
    ///     yes: [4] leaf 0.5 (cover 20)
    ///     no: [3] leaf 0.125 (cover 8)
    /// ```
    pub fn dump_tree(&self, index: usize) -> Option<String> {
        let tree = self.trees().nth(index)?;
        let mut text = String::new();
        let mut open = vec![(0, 0, "")];
        while let Some((at, depth, answer)) = open.pop() {
            let (node, indent) = (&tree.nodes[at], "  ".repeat(MAX_INDENT.min(depth)));
            let cover = node.cover;
            let body = match &node.split {
                None if tree.width() > 1 => format!("leaf {:?} (cover {cover})", tree.values(at)),
                None => format!("leaf {} (cover {cover})", node.value),
                Some(split) => {
                    let (yes, no) = match split.rule {
                        Rule::Below(_) => (Side::Left, Side::Right),
                        Rule::OneOf(_) => (Side::Right, Side::Left),
                    };
                    open.push((split.child(no), depth + 1, "no: "));
                    open.push((split.child(yes), depth + 1, "yes: "));
                    let question =
                        question(split, &self.parts().schema.fields()[split.feature as usize]);
                    let missing = if split.missing == yes { "yes" } else { "no" };
                    format!("{question}? (missing: {missing}, gain {}, cover {cover})", split.gain)
                }
            };
            text += &format!("{indent}{answer}[{at}] {body}\n");
        }
        Some(text)
    }
}

fn question(split: &Split, field: &Field) -> String {
    let name = field.name.escape_debug();
    match (&split.rule, &field.kind) {
        (&Rule::Below(code), _) if code >= word_code(0) && !field.notation.words.is_empty() => {
            let words = field.notation.words.iter().enumerate();
            let above = words.filter(|&(at, _)| word_code(at) >= code);
            let above = Vec::from_iter(above.map(|(_, word)| format!("{word:?}")));
            format!("{name} not in {{{}}}", above.join(", "))
        }
        (&Rule::Below(days), &Kind::Timestamp { origin }) if days.is_finite() => {
            format!("{name} < {}", format_timestamp(f64::from(origin) + f64::from(days)))
        }
        (Rule::Below(threshold), _) if field.coding == Coding::Plain => {
            format!("{name} < {threshold}")
        }
        (&Rule::Below(coded), _) => format!("{name} < {}", field.coding.decode(coded)),
        (Rule::OneOf(set), kind) => {
            let member = |code: u32| match kind {
                Kind::Category(names) => format!("{:?}", &names[code as usize]),
                _ => code.to_string(),
            };
            let more =
                (set.len() > MAX_LISTED).then(|| format!("and {} more", set.len() - MAX_LISTED));
            let members: Vec<String> =
                set.iter().take(MAX_LISTED).map(member).chain(more).collect();
            format!("{name} in {{{}}}", members.join(", "))
        }
    }
}
