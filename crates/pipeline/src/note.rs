//! What a user should know about work that went ahead all the same.

use std::fmt;

use boskage_datasets::table;
use boskage_gbdt_core::model::{Assumption, ColumnDrift, ExportNote};
use boskage_gbdt_core::task::{Leak, Warning};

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
    Drifted(ColumnDrift),
    UnloggedOffset { column: String },
    RolesLast { columns: Vec<String> },
    WeightFile { file: String },
    Assumed(Assumption),
    RoundedForExport { column: String },
    Export(ExportNote),
    LargeExport { bytes: usize, own_bytes: usize },
    Training(Warning),
    Leak(Leak),
}

impl Note {
    /// The message, with each option that it names as `spell` writes it.
    pub fn worded(&self, spell: Spell<'_>) -> String {
        let plural = |count: usize| if count == 1 { "" } else { "s" };
        match self {
            Self::Reading(note) => note.worded(spell),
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
                "column {column:?}: {cells} cell{} with a category that training never saw",
                plural(*cells)
            ),
            Self::Drifted(ColumnDrift { column, change, .. }) => {
                format!("column {column:?} is not as it was in training: {change}")
            }
            Self::UnloggedOffset { column } => format!(
                "the offset {column:?} looks like an exposure that was not logged, which would make \
                 every prediction wrong; if it is one, give it as {} instead",
                option(spell, "exposure")
            ),
            Self::RolesLast { columns } => format!(
                "the data has no header, so it is taken to hold the model's features in order and \
                 then {}; if it does not, give the label's number, counted from 0, with {}",
                columns.join(", "),
                option(spell, "label")
            ),
            Self::WeightFile { file } => format!(
                "the rows are weighted by {file} ({} overrides)",
                option(spell, "unweighted")
            ),
            Self::Assumed(assumed @ Assumption::FirstIndex(_)) => {
                format!("{assumed} ({} overrides)", option(spell, "first_index"))
            }
            Self::Assumed(assumed) => assumed.to_string(),
            Self::RoundedForExport { column } => format!(
                "column {column:?} is rounded to 7 digits, which is all that XGBoost's format \
                 holds; subtract a constant from it to keep the rest"
            ),
            Self::Export(note) => note.to_string(),
            Self::LargeExport { bytes, own_bytes } => format!(
                "the export takes {:.1} MB, {} times as much as the model in Boskage's format",
                *bytes as f64 / 1e6,
                bytes / own_bytes
            ),
            Self::Training(warning) => warning.to_string(),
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
