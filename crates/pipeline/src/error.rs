//! The one error of this crate.

use std::cell::RefCell;
use std::{fmt, io};

use boskage_datasets::table;
use boskage_gbdt_core::task::TaskError;
use boskage_gbdt_core::{Error as TrainError, ModelError};
use boskage_tensor_core::atomic::WriteError;
use boskage_tensor_core::{TableError, TensorError};

use crate::setting::{option, option_with};
use crate::{Setting, Spell};

/// The result of anything here that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// An [`Error`] of this kind whose message names options, for each front end to spell. An argument
/// is an option's own name, as in `advice!(Options, "leave {rounds} out", rounds)`, or is bound to
/// a [`Setting`], as in `valid = option_with("valid", 0.2)`.
macro_rules! advice {
    ($kind:ident, $message:literal, $($name:ident $(= $setting:expr)?),+) => {
        $crate::Error::advising($crate::ErrorKind::$kind, move |spell| {
            format!($message, $($name = spell(&advice!(@setting $name $($setting)?))),+)
        })
    };
    (@setting $name:ident) => { $crate::setting::option(stringify!($name)) };
    (@setting $name:ident $setting:expr) => { $setting };
}
pub(crate) use advice;

/// Why the work was refused or failed. The message names the place, the cause and the fix.
pub struct Error {
    kind: ErrorKind,
    message: Box<dyn Fn(Spell<'_>) -> String + Send + Sync>,
}

/// What is at fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A file could not be read or written.
    Io(io::ErrorKind),
    /// The rows are malformed, or do not suit the task or the model.
    Data,
    /// A file holds several arrays where one is needed.
    SeveralArrays,
    /// An option or a parameter is wrong, or clashes with another.
    Options,
    /// The model is damaged, or cannot do what was asked.
    Model,
    /// The memory limit is too small.
    Memory,
    /// The device, the threads or another rank failed.
    System,
    /// The [`Context`](crate::Context) asked to stop.
    Cancelled,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        let message = message.into();
        Self::advising(kind, move |_| message.clone())
    }

    /// An error whose message names options.
    pub(crate) fn advising(
        kind: ErrorKind,
        message: impl Fn(Spell<'_>) -> String + Send + Sync + 'static,
    ) -> Self {
        Self { kind, message: Box::new(message) }
    }

    /// The same error, prefixed with the file or the step that it is about.
    pub(crate) fn within(self, place: impl Into<String>) -> Self {
        let place = place.into();
        Self::advising(self.kind, move |spell| format!("{place}: {}", self.worded(spell)))
    }

    /// Another crate's error with its causes. A failed system call among them decides the kind.
    fn caused_by(kind: ErrorKind, error: &(dyn std::error::Error + 'static)) -> Self {
        let causes = || std::iter::successors(Some(error), |error| error.source());
        let failed_call = causes().find_map(|cause| cause.downcast_ref::<io::Error>());
        let kind = failed_call.map_or(kind, |call| ErrorKind::Io(call.kind()));
        Self::new(kind, Vec::from_iter(causes().map(ToString::to_string)).join(": "))
    }

    /// What is at fault.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The message, with each option that it names as `spell` writes it.
    pub fn worded(&self, spell: Spell<'_>) -> String {
        (self.message)(spell)
    }

    /// The options that the message names, in its order.
    pub fn settings(&self) -> Vec<Setting> {
        let named = RefCell::new(Vec::new());
        self.worded(&|setting| {
            named.borrow_mut().push(setting.clone());
            String::new()
        });
        named.into_inner()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.worded(&Setting::to_string))
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.kind)
    }
}

impl std::error::Error for Error {}

macro_rules! errors_of_one_kind {
    ($($error:ty => $kind:ident),*) => {$(
        impl From<$error> for Error {
            fn from(error: $error) -> Self {
                Self::caused_by(ErrorKind::$kind, &error)
            }
        }
    )*};
}
errors_of_one_kind!(
    io::Error => System,
    WriteError => System,
    TableError => Data,
    TensorError => Data,
    boskage_metrics::Error => Options
);

impl From<boskage_tensor_core::CollectiveError> for Error {
    fn from(error: boskage_tensor_core::CollectiveError) -> Self {
        TrainError::from(error).into()
    }
}

impl From<table::Error> for Error {
    fn from(error: table::Error) -> Self {
        use table::ErrorKind::{CategoriesOverLimit, ColumnsOverLimit, Io, Job};
        let kind = match error.kind() {
            Io(call) => ErrorKind::Io(call.kind()),
            Job(_) => ErrorKind::System,
            CategoriesOverLimit { .. } | ColumnsOverLimit { .. } => ErrorKind::Memory,
            _ => ErrorKind::Data,
        };
        Self::advising(kind, move |spell| {
            let all = std::iter::once(&error).chain(error.others());
            Vec::from_iter(all.map(|fault| fault.worded(spell))).join("\n")
        })
    }
}

impl From<boskage_tensor_io::Error> for Error {
    fn from(error: boskage_tensor_io::Error) -> Self {
        let kind = match error.kind() {
            boskage_tensor_io::ErrorKind::Io(call) => ErrorKind::Io(call.kind()),
            boskage_tensor_io::ErrorKind::NeedsName { .. } => ErrorKind::SeveralArrays,
            _ => ErrorKind::Data,
        };
        Self::caused_by(kind, &error)
    }
}

impl From<ModelError> for Error {
    fn from(error: ModelError) -> Self {
        let train_for = |error: ModelError, format| {
            advice!(Model, "{error}; train with {fix}", fix = option_with("for_format", format))
        };
        let kind = match error {
            ModelError::OnnxText { .. } => return train_for(error, "onnx"),
            ModelError::Derived { .. } => return train_for(error, "xgboost"),
            ModelError::FeatureCount { .. }
            | ModelError::Table(_)
            | ModelError::Infinite { .. }
            | ModelError::BaseMargin { .. }
            | ModelError::Exposure { .. }
            | ModelError::NeedsExposure { .. }
            | ModelError::NeedsOffset { .. } => ErrorKind::Data,
            ModelError::Threshold { .. } | ModelError::Level { .. } => ErrorKind::Options,
            ModelError::NothingHeldOut => {
                let valid = option_with("valid", 0.2);
                return advice!(
                    Model,
                    "{error}: without {rounds}, or with {fix}",
                    rounds,
                    fix = valid
                );
            }
            ModelError::TooLarge { .. } => ErrorKind::Memory,
            ModelError::Accelerator(_) => ErrorKind::System,
            _ => ErrorKind::Model,
        };
        Self::caused_by(kind, &error)
    }
}

impl From<TrainError> for Error {
    fn from(error: TrainError) -> Self {
        let kind = match error {
            TrainError::Model(error) => return error.into(),
            TrainError::Source(error) => match error.downcast::<table::Error>() {
                Ok(error) => return (*error).into(),
                Err(error) => return Self::caused_by(ErrorKind::Data, &*error),
            },
            TrainError::ForeignParam { name, option: Some(own), .. } => {
                let fault = format!("{name} is not a parameter");
                return advice!(Options, "{fault}; give it with {it}", it = option(own));
            }
            TrainError::Cancelled => ErrorKind::Cancelled,
            TrainError::UnknownParam { .. }
            | TrainError::ForeignParam { .. }
            | TrainError::Idle { .. }
            | TrainError::BadParam { .. }
            | TrainError::NothingToWatch
            | TrainError::ObjectiveClash { .. }
            | TrainError::NoGpu => ErrorKind::Options,
            TrainError::MemoryLimit { .. }
            | TrainError::TreesOutgrowLimit { .. }
            | TrainError::CannotPage { .. } => ErrorKind::Memory,
            TrainError::Threads(_) | TrainError::Device(_) | TrainError::Collective(_) => {
                ErrorKind::System
            }
            TrainError::CannotContinue { .. } => ErrorKind::Model,
            _ => ErrorKind::Data,
        };
        Self::caused_by(kind, &error)
    }
}

impl From<TaskError> for Error {
    fn from(error: TaskError) -> Self {
        let kind = match error {
            TaskError::Train(error) => return error.into(),
            TaskError::NoLabel
            | TaskError::TwoRoles { .. }
            | TaskError::ExposureAndOffset
            | TaskError::ExposureObjective { .. }
            | TaskError::LogLabel { .. }
            | TaskError::NoProbability { .. }
            | TaskError::ThresholdNeedsRows { .. }
            | TaskError::RatioGuides
            | TaskError::Share { .. }
            | TaskError::Scheme { .. } => ErrorKind::Options,
            _ => ErrorKind::Data,
        };
        Self::caused_by(kind, &error)
    }
}
