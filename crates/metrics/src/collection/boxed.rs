//! A metric of the user's, with its type erased.

use std::any::Any;
use std::fmt;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use super::Collection;
use crate::{Batch, Error, Metric, Value};

/// What a [`Collection`] can hold: every metric that takes a [`Batch`], can be
/// cloned and stored, and whose result converts into a [`Value`].
pub trait Member:
    for<'a> Metric<Input<'a> = Batch<'a>, Output: Into<Value>>
    + Clone
    + Serialize
    + DeserializeOwned
    + Send
    + Sync
    + 'static
{
}

impl<M> Member for M where
    M: for<'a> Metric<Input<'a> = Batch<'a>, Output: Into<Value>>
        + Clone
        + Serialize
        + DeserializeOwned
        + Send
        + Sync
        + 'static
{
}

pub(super) type BoxedMetric = Box<dyn DynMetric>;

/// Each change gives a new metric, so that a collection can discard it if another member fails.
pub(super) trait DynMetric: Any + Send + Sync {
    fn copied(&self) -> BoxedMetric;
    fn emptied(&self) -> BoxedMetric;
    fn updated(&self, batch: &Batch<'_>) -> Result<BoxedMetric, Error>;
    fn merged(&self, other: &dyn DynMetric) -> Result<BoxedMetric, Error>;
    fn restored(&self, json: &str) -> Result<BoxedMetric, Error>;
    fn saved(&self) -> Result<String, Error>;
    fn value(&self) -> Value;
}

impl<M: Member> DynMetric for M {
    fn copied(&self) -> BoxedMetric {
        Box::new(self.clone())
    }

    fn emptied(&self) -> BoxedMetric {
        Box::new(self.fresh())
    }

    fn updated(&self, batch: &Batch<'_>) -> Result<BoxedMetric, Error> {
        let mut copy = self.clone();
        copy.update(batch)?;
        Ok(Box::new(copy))
    }

    fn merged(&self, other: &dyn DynMetric) -> Result<BoxedMetric, Error> {
        let mut copy = self.clone();
        copy.merge((other as &dyn Any).downcast_ref().ok_or(Error::Mismatch)?)?;
        Ok(Box::new(copy))
    }

    fn restored(&self, json: &str) -> Result<BoxedMetric, Error> {
        let Some(mut nested) = (self as &dyn Any).downcast_ref().map(Collection::fresh) else {
            let restored = M::from_json(json)?;
            // Only a merge can tell whether the saved settings are this member's.
            self.fresh().merge(&restored)?;
            return Ok(Box::new(restored));
        };
        nested.restore_json(json)?;
        Ok(Box::new(nested))
    }

    fn saved(&self) -> Result<String, Error> {
        self.to_json()
    }

    fn value(&self) -> Value {
        // A collection's `compute` leaves out the results that are not one number.
        match (self as &dyn Any).downcast_ref::<Collection>() {
            Some(nested) => nested.summary().into(),
            None => self.compute().into(),
        }
    }
}

impl Clone for BoxedMetric {
    fn clone(&self) -> Self {
        (**self).copied()
    }
}

impl fmt::Debug for dyn DynMetric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}

/// It is saved as a string of JSON, which is parsed later, once its type is known.
impl Serialize for dyn DynMetric {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(&self.saved().map_err(ser::Error::custom)?)
    }
}

impl<'de> Deserialize<'de> for BoxedMetric {
    fn deserialize<D: Deserializer<'de>>(_: D) -> Result<Self, D::Error> {
        Err(de::Error::custom(
            "it holds a metric of your own; build the collection again and call `restore_json`",
        ))
    }
}
