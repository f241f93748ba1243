//! What each column is for.

use crate::Absent;
use crate::model::Columns;

/// The columns that are not plain features, by name. Every other column is one.
///
/// ```
/// use boskage_gbdt_core::task::Roles;
///
/// let roles = Roles { drop: vec!["id".into()], weight: Some("n".into()), ..Roles::label("price") };
/// ```
#[derive(Clone, Debug, Default)]
pub struct Roles {
    /// What to predict: one column, or one for each target, or a survival time's two bounds.
    pub labels: Vec<String>,
    /// How much each row counts.
    pub weight: Option<String>,
    /// Each row's base margin.
    pub offset: Option<String>,
    /// The time or size that each count or amount is for. Its logarithm is the base margin, so it
    /// excludes an offset.
    pub exposure: Option<String>,
    /// Each row's query, or whatever else must not span a split. A group's rows may stand apart.
    pub group: Option<String>,
    /// The column that orders the rows in a split by time. A search may stop using it as a feature.
    pub time: Option<String>,
    /// Columns to leave out.
    pub drop: Vec<String>,
    /// Numeric columns that hold category codes. A label named here holds classes.
    pub categorical: Vec<String>,
    /// Columns of strings that are free text, whatever they look like.
    pub text: Vec<String>,
    /// The positive one of two classes. Default: yes or true, else the second in sorted order.
    pub positive: Option<String>,
    /// Whether rows with no label are left out. Otherwise they are an error.
    pub drop_missing_labels: bool,
    /// Numbers, such as -999, that stand for a missing value. The model remembers them. A table
    /// that was read with its own markers needs none.
    pub missing: Vec<f64>,
    /// What an entry that a sparse row lacks stands for.
    pub absent: Absent,
}

impl Roles {
    /// This column is the label.
    pub fn label(name: impl Into<String>) -> Self {
        Self { labels: vec![name.into()], ..Self::default() }
    }

    /// The column that gives the base margins: the exposure, or else the offset.
    pub fn offset_column(&self) -> Option<&String> {
        self.exposure.as_ref().or(self.offset.as_ref())
    }
}

/// The roles that a model remembers.
impl From<&Columns> for Roles {
    fn from(columns: &Columns) -> Self {
        let Columns { labels, weight, mut offset, group, .. } = columns.clone();
        let exposure = offset.take_if(|_| columns.offset_is_exposure);
        Self { labels, weight, offset, exposure, group, ..Self::default() }
    }
}
