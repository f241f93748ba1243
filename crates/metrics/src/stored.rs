//! A metric's state as bytes: versioned JSON to keep, and a compact form to send between ranks.

use boskage_tensor_core::{Collective, CollectiveError};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};

use crate::{Error, Metric};

/// Version 2 gave collections more kinds of members. All else reads as in version 1.
const VERSION: u32 = 2;

#[derive(Serialize, Deserialize)]
struct Saved<M> {
    version: u32,
    metric: M,
}

pub(crate) fn to_json(metric: &impl Serialize) -> Result<String, Error> {
    serde_json::to_string(&Saved { version: VERSION, metric }).map_err(failure)
}

pub(crate) fn from_json<M: DeserializeOwned>(json: &str) -> Result<M, Error> {
    let Saved { version, metric: IgnoredAny } = serde_json::from_str(json).map_err(failure)?;
    if !(1..=VERSION).contains(&version) {
        return Err(Error::Version { found: version, supported: VERSION });
    }
    serde_json::from_str(json).map(|saved: Saved<M>| saved.metric).map_err(failure)
}

/// Merges every rank's metric in rank order. A rank that failed to make one still takes part,
/// with its error, so that the others do not wait for it.
///
/// Each is decoded as an `S`, which `complete` turns into the metric; usually it is just `Ok`.
pub(crate) fn merge_ranks<M: Metric + Serialize, S: DeserializeOwned>(
    local: Result<&M, &Error>,
    collective: &dyn Collective,
    complete: impl Fn(S) -> Result<M, Error>,
) -> Result<M, Error> {
    let offer = postcard::to_allocvec(&local.map_err(Error::to_string)).map_err(failure);
    let parts = collective.all_gather(offer.as_deref().unwrap_or_default());
    local.map_err(Error::clone)?;
    offer?;
    let mut metrics = parts?.into_iter().enumerate().map(|(rank, bytes)| {
        let part: Result<S, String> =
            postcard::from_bytes(&bytes).map_err(|_| CollectiveError::OutOfStep)?;
        complete(part.map_err(|reason| Error::OtherRank { rank, reason })?)
    });
    let mut merged = metrics.next().ok_or(CollectiveError::OutOfStep)??;
    metrics.try_for_each(|part| merged.merge(&part?))?;
    Ok(merged)
}

fn failure(reason: impl ToString) -> Error {
    Error::Stored { reason: reason.to_string() }
}

/// Checks that the parts of a restored state belong together.
pub(crate) fn require_consistent(holds: bool) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(failure("its state does not fit its settings")) }
}

/// Completes `#[serde(remote = "Self")]`, so that a restored value passes through its `checked`
/// method as a constructed one does.
macro_rules! checked_serde {
    ($name:ty) => {
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
                Self::serialize(self, to)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                Self::deserialize(from)?.checked().map_err(serde::de::Error::custom)
            }
        }
    };
}
pub(crate) use checked_serde;
