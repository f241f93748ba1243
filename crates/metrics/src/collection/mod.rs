//! Several metrics that are fed together.

mod any;
mod boxed;

use std::any::Any;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use self::any::AnyMetric;
use self::any::TableMetric;
use self::boxed::BoxedMetric;
pub use self::boxed::Member;
use crate::error::mismatch_unless;
use crate::{Batch, Collective, Error, Metric, Summary, Value, stored};

type ByName<T> = BTreeMap<String, T>;

/// Named metrics that take the same batches. If one refuses a batch, none counts it.
///
/// [`compute`](Metric::compute) gives the results that are one number, and
/// [`summary`](Self::summary) all of them.
///
/// ```
/// use boskage_metrics::{Batch, Collection, ConfusionMatrix, Mean, Metric, Task};
///
/// let mut metrics = Collection::new()
///     .with("accuracy", Mean::accuracy())?
///     .with("confusion", ConfusionMatrix::new(Task::multiclass(2))?)?;
/// metrics.update(&Batch::new(&[0, 1], &[1, 1]))?;
/// assert_eq!(metrics.compute()["accuracy"], 0.5);
/// assert_eq!(metrics.member::<ConfusionMatrix>("confusion").unwrap().compute()[[1, 0]], 1.0);
/// # Ok::<(), boskage_metrics::Error>(())
/// ```
///
/// To update a metric that is not a [`Member`] together with it, use a pair, `(collection, other)`.
/// If the collection holds a metric of your own, sync and restore the two halves separately.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
#[must_use]
pub struct Collection(Members<BoxedMetric>);

/// `O` is a user's metric: a [`BoxedMetric`], or its JSON while it is being restored.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Members<O> {
    #[serde(rename = "members")]
    scalars: ByName<AnyMetric>,
    #[serde(default)]
    tables: ByName<TableMetric>,
    #[serde(default = "ByName::new")]
    own: ByName<O>,
}

impl<O> Default for Members<O> {
    fn default() -> Self {
        Self { scalars: ByName::new(), tables: ByName::new(), own: ByName::new() }
    }
}

impl Collection {
    /// A collection with no members.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a member: any metric of the catalogue, or one of your own. Yours is cloned at each
    /// update, so that a refused batch can be undone.
    ///
    /// # Errors
    /// When the name is taken.
    pub fn with(mut self, name: &str, metric: impl Member) -> Result<Self, Error> {
        let name = name.to_owned();
        if self.find(&name).is_some() {
            return Err(Error::DuplicateName { name });
        }
        if let Some(scalar) = AnyMetric::recognise(&metric) {
            self.0.scalars.insert(name, scalar);
        } else if let Some(table) = TableMetric::recognise(&metric) {
            self.0.tables.insert(name, table);
        } else {
            self.0.own.insert(name, Box::new(metric));
        }
        Ok(self)
    }

    /// The member of this name, if it is of the catalogue and its value is one number.
    pub fn get(&self, name: &str) -> Option<&AnyMetric> {
        self.0.scalars.get(name)
    }

    /// The member of this name, if it is an `M`.
    pub fn member<M: Member>(&self, name: &str) -> Option<&M> {
        self.find(name)?.downcast_ref()
    }

    /// The result of every member, to print or serialise.
    pub fn summary(&self) -> Summary {
        let mut values = map(&self.0.scalars, |metric| Value::from(metric.compute()));
        values.extend(map(&self.0.tables, Metric::compute));
        values.extend(map(&self.0.own, |metric| metric.value()));
        Summary(values)
    }

    /// Restores the state that [`to_json`](Metric::to_json) wrote. Unlike `from_json`, it can restore
    /// metrics of your own, whose types it learns from this collection's members.
    ///
    /// # Errors
    /// When the text is damaged, or is of a collection with other members.
    pub fn restore_json(&mut self, json: &str) -> Result<(), Error> {
        let restored = self.complete(stored::from_json(json)?)?;
        self.fresh().check_fits(&restored)?;
        *self = restored;
        Ok(())
    }

    fn complete(&self, Members { scalars, tables, own }: Members<String>) -> Result<Self, Error> {
        let own = self.zip_own(&own, |ours, json| ours.restored(json))?;
        Ok(Self(Members { scalars, tables, own }))
    }

    fn find(&self, name: &str) -> Option<&dyn Any> {
        let Members { scalars, tables, own } = &self.0;
        (scalars.get(name).map(AnyMetric::as_any))
            .or_else(|| tables.get(name).map(TableMetric::as_any))
            .or_else(|| own.get(name).map(|metric| &**metric as &dyn Any))
    }

    /// Maps each of the user's metrics, together with the item of the same name in `others`.
    fn zip_own<T>(
        &self,
        others: &ByName<T>,
        change: impl Fn(&BoxedMetric, &T) -> Result<BoxedMetric, Error>,
    ) -> Result<ByName<BoxedMetric>, Error> {
        mismatch_unless(self.0.own.keys().eq(others.keys()))?;
        let pairs = self.0.own.iter().zip(others.values());
        pairs.map(|((name, ours), other)| Ok((name.clone(), change(ours, other)?))).collect()
    }

    /// Does the part of an update that can fail. In the result, the catalogue's members have seen
    /// only this batch, and are merged in later. The user's members are updated copies.
    fn stage_update(&self, batch: &Batch<'_>) -> Result<Self, Error> {
        let mut staged = self.fresh();
        staged.0.scalars.values_mut().try_for_each(|metric| metric.update(batch))?;
        staged.0.tables.values_mut().try_for_each(|metric| metric.update(batch))?;
        staged.0.own = self.zip_own(&self.0.own, |ours, _| ours.updated(batch))?;
        self.check_fits(&staged).map(|()| staged)
    }

    fn commit_update(&mut self, mut staged: Self) -> Result<(), Error> {
        let own = std::mem::take(&mut staged.0.own);
        self.commit(&staged, own)
    }

    /// Does the part of a merge that can fail, and returns merged copies of the user's metrics.
    fn stage_merge(&self, other: &Self) -> Result<ByName<BoxedMetric>, Error> {
        self.check_fits(other)?;
        self.zip_own(&other.0.own, |ours, theirs| ours.merged(&**theirs))
    }

    fn commit(&mut self, other: &Self, own: ByName<BoxedMetric>) -> Result<(), Error> {
        self.0.own = own;
        merge_each(&mut self.0.scalars, &other.0.scalars)?;
        merge_each(&mut self.0.tables, &other.0.tables)
    }

    fn check_fits(&self, other: &Self) -> Result<(), Error> {
        mismatch_unless(
            all_fit(&self.0.scalars, &other.0.scalars, AnyMetric::fits)
                && all_fit(&self.0.tables, &other.0.tables, TableMetric::fits),
        )
    }

    /// The value of a staged batch alone.
    fn value_of(&self, staged: &Self, batch: &Batch<'_>) -> Result<ByName<f64>, Error> {
        let own = self.zip_own(&self.0.own, |ours, _| ours.emptied().updated(batch))?;
        Ok(numbers(&staged.0.scalars, &own))
    }
}

fn map<M, T>(members: &ByName<M>, each: impl Fn(&M) -> T) -> ByName<T> {
    members.iter().map(|(name, metric)| (name.clone(), each(metric))).collect()
}

fn all_fit<M>(ours: &ByName<M>, theirs: &ByName<M>, fits: fn(&M, &M) -> bool) -> bool {
    ours.keys().eq(theirs.keys()) && ours.values().zip(theirs.values()).all(|(a, b)| fits(a, b))
}

fn merge_each<M: Metric>(ours: &mut ByName<M>, theirs: &ByName<M>) -> Result<(), Error> {
    ours.values_mut().zip(theirs.values()).try_for_each(|(a, b)| a.merge(b))
}

fn numbers(scalars: &ByName<AnyMetric>, own: &ByName<BoxedMetric>) -> ByName<f64> {
    let mut numbers = map(scalars, Metric::compute);
    for (name, metric) in own {
        if let Value::Number(number) = metric.value() {
            numbers.insert(name.clone(), number);
        }
    }
    numbers
}

impl Metric for Collection {
    type Input<'a> = Batch<'a>;
    type Output = BTreeMap<String, f64>;

    fn fresh(&self) -> Self {
        Self(Members {
            scalars: map(&self.0.scalars, Metric::fresh),
            tables: map(&self.0.tables, Metric::fresh),
            own: map(&self.0.own, |metric| metric.emptied()),
        })
    }

    fn update(&mut self, batch: &Batch<'_>) -> Result<(), Error> {
        self.commit_update(self.stage_update(batch)?)
    }

    fn merge(&mut self, other: &Self) -> Result<(), Error> {
        self.commit(other, self.stage_merge(other)?)
    }

    fn compute(&self) -> Self::Output {
        numbers(&self.0.scalars, &self.0.own)
    }

    fn forward(&mut self, batch: &Batch<'_>) -> Result<Self::Output, Error> {
        let staged = self.stage_update(batch)?;
        let value = self.value_of(&staged, batch)?;
        self.commit_update(staged).map(|()| value)
    }

    fn synced(&self, collective: &dyn Collective) -> Result<Self, Error> {
        stored::merge_ranks(Ok(self), collective, |members| self.complete(members))
    }
}

/// The collection changes last, once it cannot fail, so both sides take a batch or neither does.
impl<M: for<'a> Metric<Input<'a> = Batch<'a>>> Metric for (Collection, M) {
    type Input<'a> = Batch<'a>;
    type Output = (BTreeMap<String, f64>, M::Output);

    fn fresh(&self) -> Self {
        (self.0.fresh(), self.1.fresh())
    }

    fn update(&mut self, batch: &Batch<'_>) -> Result<(), Error> {
        let staged = self.0.stage_update(batch)?;
        self.1.update(batch)?;
        self.0.commit_update(staged)
    }

    fn merge(&mut self, other: &Self) -> Result<(), Error> {
        let own = self.0.stage_merge(&other.0)?;
        self.1.merge(&other.1)?;
        self.0.commit(&other.0, own)
    }

    fn compute(&self) -> Self::Output {
        (self.0.compute(), self.1.compute())
    }

    fn forward(&mut self, batch: &Batch<'_>) -> Result<Self::Output, Error> {
        let staged = self.0.stage_update(batch)?;
        let values = (self.0.value_of(&staged, batch)?, self.1.forward(batch)?);
        self.0.commit_update(staged).map(|()| values)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{ConfusionMatrix, Mean, Scores, Task};

    #[test]
    fn a_batch_that_one_of_a_pair_refuses_counts_in_neither() {
        let loss = Collection::new().with("loss", Mean::log_loss(Scores::Probabilities)).unwrap();
        let mut both = (loss, ConfusionMatrix::new(Task::binary(0.5)).unwrap());
        let before = both.to_json().unwrap();
        // The matrix takes no shares as labels, and the loss no probability above 1.
        for (prediction, label) in [(0.9, 0.5), (1.5, 1.0)] {
            both.update(&Batch::new(&[prediction], &[label])).unwrap_err();
            assert_eq!(both.to_json().unwrap(), before);
        }
    }
}
