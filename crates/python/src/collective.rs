//! A Python object as the `Collective` that joins the ranks of a training.

use std::sync::Mutex;

use boskage_tensor_core::{Collective, CollectiveError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::job::lock;

/// Calls the methods of a `boskage.distributed.Collective`, with the GIL taken for each call.
pub struct PyCollective {
    object: Py<PyAny>,
    rank: usize,
    ranks: usize,
    /// What the object raised. No call is made after that.
    exception: Mutex<Option<PyErr>>,
}

impl PyCollective {
    pub fn new(object: Bound<'_, PyAny>) -> PyResult<Self> {
        let (rank, ranks) =
            (object.getattr("rank")?.extract()?, object.getattr("ranks")?.extract()?);
        Ok(Self { object: object.unbind(), rank, ranks, exception: Mutex::default() })
    }

    /// What the object raised, which is the cause of any error that followed.
    pub fn into_exception(self) -> Option<PyErr> {
        lock(&self.exception).take()
    }

    /// The bytes from each rank that `call` returns.
    fn call(
        &self,
        call: impl for<'py> FnOnce(&Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>>,
    ) -> Result<Vec<Vec<u8>>, CollectiveError> {
        let mut exception = lock(&self.exception);
        let stopped =
            || CollectiveError::Aborted { rank: self.rank, reason: "a call failed".into() };
        if exception.is_some() {
            return Err(stopped());
        }
        let received = Python::attach(|py| {
            let parts = call(self.object.bind(py))?.try_iter()?;
            parts.map(|part| Ok(part?.cast_into::<PyBytes>()?.as_bytes().to_vec())).collect()
        });
        let received: Vec<Vec<u8>> = PyResult::map_err(received, |error| {
            *exception = Some(error);
            stopped()
        })?;
        (received.len() == self.ranks).then_some(received).ok_or(CollectiveError::OutOfStep)
    }
}

impl Collective for PyCollective {
    fn rank(&self) -> usize {
        self.rank
    }

    fn ranks(&self) -> usize {
        self.ranks
    }

    fn all_gather(&self, bytes: &[u8]) -> Result<Vec<Vec<u8>>, CollectiveError> {
        self.call(|object| object.call_method1(intern!(object.py(), "all_gather"), (bytes,)))
    }

    fn all_to_all(&self, parts: &[&[u8]]) -> Result<Vec<Vec<u8>>, CollectiveError> {
        // This rank's own part need not pass through Python.
        let mut sent = parts.to_vec();
        sent[self.rank] = &[];
        let mut received =
            self.call(|object| object.call_method1(intern!(object.py(), "all_to_all"), (sent,)))?;
        received[self.rank] = parts[self.rank].to_vec();
        Ok(received)
    }

    /// `train_share` tells the object, once the error has become an exception.
    fn abort(&self, _reason: &str) {}
}
