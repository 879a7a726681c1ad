//! Converts a reconstruction result to Python objects.

use numpy::IntoPyArray;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use serde_json::json;
use traccc::Reconstruction;
use traccc::io::{Column, ResultTable};

/// A result, prepared without the GIL. In Python it becomes a pair: a JSON summary like an event's
/// entry in `run.json`, and a dictionary of tables.
pub struct Tables {
    summary: String,
    tables: Vec<(&'static str, Vec<(String, Column)>)>,
}

impl Tables {
    /// Extracts the tables of `result`. `lines` holds the names of the trigger lines.
    pub fn new(result: &Reconstruction, lines: &[String]) -> Self {
        let decision = result.decision().map(|decision| {
            json!({
                "accepted": decision.is_accepted(),
                "passes_global_cut": decision.passes_global_cut(),
                "fired": Vec::from_iter(decision.fired().map(|line| &lines[line])),
                "accepted_by": Vec::from_iter(decision.accepted_by().map(|line| &lines[line])),
            })
        });
        let (number, counts) = (result.number(), result.counts());
        let summary = json!({ "number": number, "counts": counts, "is_crowded": counts.is_crowded(), "decision": decision });
        let tables = ResultTable::all_of(result).map(|table| (table.kind(), table.columns(result)));
        Self { summary: summary.to_string(), tables: tables.collect() }
    }
}

impl<'py> IntoPyObject<'py> for Tables {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        let tables = PyDict::new(py);
        for (kind, columns) in self.tables {
            let table = PyDict::new(py);
            for (name, column) in columns {
                let values = match column {
                    Column::Ids(values) => values.into_pyarray(py).into_any(),
                    Column::Whole(values) => values.into_pyarray(py).into_any(),
                    Column::Single(values) => values.into_pyarray(py).into_any(),
                    Column::Double(values) => values.into_pyarray(py).into_any(),
                    Column::Words(words) => {
                        py.import("numpy")?.call_method1("array", (words, "U"))?
                    }
                    _ => return Err(crate::Error::new_err(format!("`{name}` has no NumPy type"))),
                };
                table.set_item(name, values)?;
            }
            tables.set_item(kind, table)?;
        }
        (self.summary, tables).into_bound_py_any(py)
    }
}
