//! Notes and warnings, which do not stop the work.

use std::fmt;

use boskage_datasets::table;
use boskage_gbdt_core::Model;
use boskage_gbdt_core::model::{Assumption, ColumnDrift, ExportNote};
use boskage_gbdt_core::task::{Leak, Warning};

use crate::setting::{option, option_with};
use crate::{Setting, Spell};

/// Something that the user should know: a guess that was made, data that was left out, or a reason
/// to doubt a result.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum Note {
    Reading(table::Note),
    Unlabelled { rows: usize },
    MayBeRanking,
    MayBeClasses,
    NothingHeldOut,
    CommonPositive { positive: String, other: String, share: f32 },
    IntervalsDropped,
    TextNotExported { column: String },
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
    /// The note for a threshold on a model whose positive class is by far the commoner one. A
    /// threshold is nearly always meant for the rare class.
    pub fn on_threshold(model: &Model) -> Option<Self> {
        const LARGE_MAJORITY: f32 = 0.75;
        let classes = model.classes().filter(|_| model.parts().takes_threshold())?;
        let [other, positive] = <[String; 2]>::try_from(classes.to_vec()).ok()?;
        // The intercept is the log-odds of the positive class among the training rows.
        let share = 1.0 / (1.0 + (-model.parts().intercepts[0]).exp());
        (share >= LARGE_MAJORITY).then_some(Self::CommonPositive { positive, other, share })
    }

    /// The message, with each option that it names as `spell` writes it.
    pub fn worded(&self, spell: Spell<'_>) -> String {
        let plural = |count: usize| if count == 1 { "" } else { "s" };
        let option = |name| spell(&option(name));
        let option_with = |name, value: &str| spell(&option_with(name, value));
        match self {
            Self::Reading(note) => note.worded(spell),
            Self::Unlabelled { rows } => {
                format!("left out {rows} row{} with no label", plural(*rows))
            }
            Self::MayBeRanking => format!(
                "the rows have query ids; to train a ranking model, pass {}",
                option_with("objective", "rank:ndcg")
            ),
            Self::MayBeClasses => format!(
                "the labels are whole numbers, and are fitted by regression; if they are classes, pass {}",
                option_with("objective", "multi:softprob")
            ),
            Self::NothingHeldOut => {
                "there are too few rows or groups to hold any out, so there is no validation score"
                    .to_owned()
            }
            Self::CommonPositive { positive, other, share } => format!(
                "the threshold applies to the class {positive:?}, which about {:.0}% of the training \
                 rows have; to detect the rare class, train with {}",
                100.0 * share,
                option_with("positive", other)
            ),
            Self::IntervalsDropped => format!(
                "the earlier model's prediction intervals no longer hold, and are dropped; to \
                 calibrate new ones, pass {}",
                option_with("valid", "0.2")
            ),
            Self::TextNotExported { column } => format!(
                "column {column:?} is left out, because the export format cannot hold free text; \
                 a model in Boskage's own format may learn from its words"
            ),
            Self::Resumed { rounds } => {
                format!("resumed with {rounds} round{} from the checkpoint", plural(*rounds))
            }
            Self::PastBestRound { rounds, best } => format!(
                "using all {rounds} rounds; to stop at the best one, as early stopping found it, pass {}",
                option_with("rounds", &best.to_string())
            ),
            Self::Unseen { column, cells } => format!(
                "column {column:?}: {cells} cell{} with a category that training never saw",
                plural(*cells)
            ),
            Self::Drifted(ColumnDrift { column, change, .. }) => {
                format!("column {column:?} has drifted since training: {change}")
            }
            Self::UnloggedOffset { column } => format!(
                "the offset {column:?} looks like a raw exposure, but an offset must be its \
                 logarithm, or every prediction will be wrong; if it is an exposure, give it as {}",
                option("exposure")
            ),
            Self::RolesLast { columns } => format!(
                "the data has no header, so its columns are assumed to be the model's features in \
                 order and then {}; if they are not, give the label's position, counted from 0, with {}",
                columns.join(", "),
                option("label")
            ),
            Self::WeightFile { file } => format!(
                "the rows are weighted by {file}; to ignore it, pass {}",
                option("unweighted")
            ),
            Self::Assumed(assumed @ Assumption::FirstIndex(_)) => {
                format!("{assumed} ({} overrides)", option("first_index"))
            }
            Self::Assumed(assumed) => assumed.to_string(),
            Self::RoundedForExport { column } => format!(
                "column {column:?} is rounded to 7 digits, the most that XGBoost's format holds; \
                 to keep the other digits, subtract a constant from it"
            ),
            Self::Export(note) => note.to_string(),
            Self::LargeExport { bytes, own_bytes } => format!(
                "the export takes {:.1} MB, {} times as much as the model in Boskage's format",
                *bytes as f64 / 1e6,
                bytes / own_bytes
            ),
            Self::Training(warning) => warning.to_string(),
            Self::Leak(Leak { feature, explained, .. }) => format!(
                "{feature:?} may leak the label: alone it explains {:.0}% of it. If the column will \
                 not be known when you predict, leave it out with {}",
                (100.0 * explained).floor(),
                option("drop")
            ),
        }
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.worded(&Setting::to_string))
    }
}
