//! What a user should know about work that went ahead all the same.

use std::fmt;

use boskage_datasets::table;
use boskage_gbdt_core::task::Leak;

use crate::setting::{option, option_with};
use crate::{Setting, Spell};

/// A guess, a loss or a doubt that is not passed over in silence.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum Note {
    Reading(table::Note),
    Unlabelled { rows: usize },
    MayBeRanking,
    MayBeClasses,
    NothingHeldOut,
    Resumed { rounds: usize },
    PastBestRound { rounds: usize, best: usize },
    Unseen { column: String, cells: usize },
    Leak(Leak),
}

impl Note {
    /// The message, with each option that it names as `spell` writes it.
    pub fn worded(&self, spell: Spell<'_>) -> String {
        let plural = |count: usize| if count == 1 { "" } else { "s" };
        match self {
            Self::Reading(note) => note.to_string(),
            Self::Unlabelled { rows } => {
                format!("left out {rows} row{} with no label", plural(*rows))
            }
            Self::MayBeRanking => format!(
                "the rows are in queries; to rank them, pass {}",
                option_with(spell, "objective", "rank:ndcg")
            ),
            Self::MayBeClasses => format!(
                "the labels are taken as amounts; if they are classes, pass {}",
                option_with(spell, "objective", "multi:softprob")
            ),
            Self::NothingHeldOut => {
                "there are too few rows or groups to hold any out, so there is no score".to_owned()
            }
            Self::Resumed { rounds } => {
                format!("resumed with {rounds} round{} from the checkpoint", plural(*rounds))
            }
            Self::PastBestRound { rounds, best } => format!(
                "using all {rounds} rounds; {} stops at the best",
                option_with(spell, "rounds", best)
            ),
            Self::Unseen { column, cells } => format!(
                "column {column:?}: {cells} cells with a category that training never saw, scored \
                 as XGBoost scores them"
            ),
            Self::Leak(Leak { feature, explained, .. }) => format!(
                "{feature:?} all but gives the label away: alone it explains {:.0}% of it. If that \
                 is a leak, and the column will not be known when you predict, leave it out with {}",
                (100.0 * explained).floor(),
                option(spell, "drop")
            ),
        }
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.worded(&Setting::to_string))
    }
}
