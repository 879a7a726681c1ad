//! The reconstructor, its events and its tickets.

use std::ffi::CString;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use numpy::{Element, PyReadonlyArray1};
use pyo3::exceptions::PyUserWarning;
use pyo3::prelude::*;
use traccc::{AdaptiveReconstructor, RegionOfInterest, SimulationRecord, io};

use crate::result::Tables;
use crate::{QueueFullError, bad_input, setup_exception, to_exception};

/// The cells or the measurements of one event. The methods of `Reconstructor` create it.
#[pyclass(frozen, module = "traccc")]
pub struct Event(traccc::Event, SimulationRecord);

#[pymethods]
impl Event {
    /// The event number, on which trigger prescales depend.
    #[getter]
    fn number(&self) -> u64 {
        self.0.number()
    }

    /// Returns the event with these seeds or tracks, each a list of indices of measurements, for a reconstructor with
    /// the setting `given`.
    fn with_hit_lists(&self, lists: Vec<Vec<usize>>) -> Self {
        Self(self.0.clone().with_hit_lists(lists), self.1.clone())
    }

    /// Returns the event with these regions of interest, for a reconstructor with `regions=True`. Each is
    /// `(eta_min, eta_max, phi_min, phi_max, z_min, z_max)`. Raises `InputError` if one is empty.
    fn with_regions(&self, regions: Vec<[f64; 6]>) -> PyResult<Self> {
        let regions = regions.iter().enumerate().map(|(i, r)| {
            let region = RegionOfInterest::new([r[0], r[1]], [r[2], r[3]], [r[4], r[5]]);
            region.map_err(|cause| bad_input(format!("region {i}: {cause}")))
        });
        Ok(Self(self.0.clone().with_regions(regions.collect::<PyResult<_>>()?), self.1.clone()))
    }
}

/// The events of a folder or a file, listed but not yet read.
#[pyclass(frozen)]
pub struct EventSource(io::EventSource);

#[pymethods]
impl EventSource {
    fn __len__(&self) -> usize {
        self.0.len()
    }

    fn check_end(&self) -> PyResult<()> {
        self.0.check_end().map_err(bad_input)
    }
}

#[pyclass(frozen)]
pub struct Ticket {
    /// The pending result, or `None` once it has been waited for.
    inner: Mutex<Option<traccc::Ticket>>,
    lines: Arc<[String]>,
}

#[pymethods]
impl Ticket {
    fn is_ready(&self) -> bool {
        let ticket = self.inner.lock().unwrap_or_else(PoisonError::into_inner);
        ticket.as_ref().is_none_or(traccc::Ticket::is_ready)
    }

    fn wait(&self, py: Python<'_>) -> PyResult<Tables> {
        let ticket = self.inner.lock().unwrap_or_else(PoisonError::into_inner).take();
        let ticket = ticket.ok_or_else(|| bad_input("the ticket has been waited for already"))?;
        py.detach(|| Ok(Tables::new(&ticket.wait().map_err(to_exception)?, &self.lines)))
    }
}

/// Copies the arrays, so that no other thread can change them once the GIL is released. Fails
/// unless each has `len` values.
fn copied<T: Element + Copy, const N: usize>(
    arrays: [PyReadonlyArray1<'_, T>; N],
    len: usize,
) -> PyResult<[Vec<T>; N]> {
    let copies = arrays.map(|array| array.as_array().to_vec());
    match copies.iter().find(|copy| copy.len() != len) {
        Some(other) => Err(bad_input(format!(
            "an array has {} values, but `geometry_id` has {len}",
            other.len()
        ))),
        None => Ok(copies),
    }
}

#[pyclass(frozen)]
pub struct Reconstructor {
    inner: AdaptiveReconstructor,
    lines: Arc<[String]>,
}

#[pymethods]
impl Reconstructor {
    #[new]
    fn new(py: Python<'_>, settings: Vec<(String, String)>) -> PyResult<Self> {
        py.detach(|| {
            let settings = settings.iter().map(|(name, value)| (&**name, &**value));
            let inner = AdaptiveReconstructor::new(settings).map_err(setup_exception)?;
            let lines =
                inner.main().config().selections.lines.into_iter().map(|line| line.name).collect();
            Ok(Self { inner, lines })
        })
    }

    fn hardware(&self) -> String {
        self.inner.main().hardware()
    }

    fn set_conditions(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        py.detach(|| self.inner.set_conditions(&path).map_err(setup_exception))
    }

    fn cells(
        &self,
        modules: PyReadonlyArray1<'_, u64>,
        channels: [PyReadonlyArray1<'_, u32>; 2],
        values_and_times: [PyReadonlyArray1<'_, f32>; 2],
        number: u64,
    ) -> PyResult<Event> {
        let (py, ids) = (modules.py(), modules.as_array().to_vec());
        let ([first, second], [values, times]) =
            (copied(channels, ids.len())?, copied(values_and_times, ids.len())?);
        py.detach(|| {
            let mut event = traccc::Event::builder(self.inner.main().detector());
            for (i, &module) in ids.iter().enumerate() {
                let added = event.timed_cell(module, [first[i], second[i]], values[i], times[i]);
                added.map_err(|cause| bad_input(format!("cell {i}: {cause}")))?;
            }
            Ok(Event(event.build().with_number(number), None))
        })
    }

    fn measurements(
        &self,
        modules: PyReadonlyArray1<'_, u64>,
        columns: [PyReadonlyArray1<'_, f64>; 6],
        number: u64,
    ) -> PyResult<Event> {
        let (py, ids) = (modules.py(), modules.as_array().to_vec());
        let [local0, local1, var0, var1, time, var_time] = copied(columns, ids.len())?;
        py.detach(|| {
            let mut event = traccc::Event::of_measurements(self.inner.main().detector());
            for (i, &module) in ids.iter().enumerate() {
                let added = event.timed_measurement(
                    module,
                    [local0[i], local1[i]],
                    [var0[i], var1[i]],
                    [time[i], var_time[i]],
                );
                added.map_err(|cause| bad_input(format!("measurement {i}: {cause}")))?;
            }
            Ok(Event(event.build().with_number(number), None))
        })
    }

    /// Lists the events at `path`, or the built-in event if that is `None`.
    fn open(&self, py: Python<'_>, path: Option<PathBuf>, of_cells: bool) -> PyResult<EventSource> {
        let detector = self.inner.main().detector();
        let kind = if of_cells { io::EventKind::Cells } else { io::EventKind::Measurements };
        let source = py.detach(|| match path {
            Some(path) => io::EventSource::open(&path, &kind, detector),
            None => Ok(io::EventSource::sample(detector)),
        });
        source.map(EventSource).map_err(bad_input)
    }

    fn read(&self, py: Python<'_>, source: &EventSource, index: usize) -> PyResult<Event> {
        let beside = py.detach(|| source.0.path(index).map(|path| self.inner.record_beside(path)));
        let (record, warnings) = beside.transpose().map_err(setup_exception)?.unwrap_or_default();
        for warning in warnings {
            let warning = CString::new(warning).map_err(bad_input)?;
            PyErr::warn(py, &py.get_type::<PyUserWarning>(), &warning, 2)?;
        }
        Ok(Event(py.detach(|| source.0.read_decoded(index)).map_err(bad_input)?, record))
    }

    fn reconstruct(&self, py: Python<'_>, event: &Event) -> PyResult<Tables> {
        py.detach(|| {
            let inner = self.inner.for_record(&event.1).map_err(setup_exception)?;
            Ok(Tables::new(&inner.reconstruct(&event.0).map_err(to_exception)?, &self.lines))
        })
    }

    fn submit(&self, py: Python<'_>, event: &Event, waits: bool) -> PyResult<Ticket> {
        let inner = py.detach(|| self.inner.for_record(&event.1)).map_err(setup_exception)?;
        let event = event.0.clone();
        let ticket =
            py.detach(|| if waits { Ok(inner.submit(event)) } else { inner.try_submit(event) });
        let ticket = ticket.map_err(|full| QueueFullError::new_err(full.to_string()))?;
        Ok(Ticket { inner: Mutex::new(Some(ticket)), lines: Arc::clone(&self.lines) })
    }
}
