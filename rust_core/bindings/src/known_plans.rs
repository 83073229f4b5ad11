//! Takes a text through the parser and the pipeline in one call, if its settings and its target have been seen before.

use std::sync::{Arc, Mutex, PoisonError};

use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::module::Module;
use crate::plan::Plan;
use crate::tables::Intrinsics;

const MAX_PLANS: usize = 64;

/// The processor, the features and the optimisation level that the caller asks for.
type Settings<'a> = (Option<&'a str>, &'a str, u8);

/// A plan, with all that it was chosen by.
struct Known {
    cpu: Option<String>,
    features: String,
    opt_level: u8,
    triple: Option<String>,
    attributes: Vec<(String, String)>,
    native: Py<Plan>,
    plan: Py<PyAny>,
}

impl Known {
    fn suits(&self, settings: Settings, triple: Option<&str>, attributes: &[(&str, &str)]) -> bool {
        (self.cpu.as_deref(), &*self.features, self.opt_level) == settings
            && self.triple.as_deref() == triple
            && self.attributes.iter().map(|(cpu, features)| (&**cpu, &**features)).eq(attributes.iter().copied())
    }
}

/// Newest first. The lock is held only with the GIL, so that a fork never finds it taken.
#[pyclass(frozen, module = "amdgpu_cc._core")]
#[derive(Default)]
pub struct KnownPlans(Mutex<Arc<[Arc<Known>]>>);

fn as_text<'a>(object: &'a Bound<PyAny>) -> Option<&'a str> {
    object.cast::<PyString>().ok()?.to_str().ok()
}

fn as_settings<'a>(cpu: &'a Bound<PyAny>, features: &'a Bound<PyAny>, level: &Bound<PyAny>) -> Option<Settings<'a>> {
    Some((if cpu.is_none() { None } else { Some(as_text(cpu)?) }, as_text(features)?, level.extract().ok()?))
}

/// The module, the plan that has started on it, and the step at which that wants Python.
type Started = (Py<Module>, Option<Py<PyAny>>, Option<usize>);

#[pymethods]
impl KnownPlans {
    #[new]
    fn new() -> KnownPlans {
        KnownPlans::default()
    }

    /// Parses a text, and starts its plan if that is known. Leaves arguments of any other kind to the caller.
    #[pyo3(signature = (intrinsics, ir, cpu, features, opt_level, /))]
    fn start(
        &self,
        py: Python,
        intrinsics: &Bound<Intrinsics>,
        ir: &Bound<PyAny>,
        cpu: &Bound<PyAny>,
        features: &Bound<PyAny>,
        opt_level: &Bound<PyAny>,
    ) -> PyResult<Option<Started>> {
        let text = as_text(ir).filter(|text| !text.ends_with(".ll") && !text.ends_with(".bc"));
        let Some((text, settings)) = text.zip(as_settings(cpu, features, opt_level)) else { return Ok(None) };
        let plans = self.0.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let mut module = Module::new(intrinsics.get());
        let (known, pause) = py.detach(|| -> PyResult<_> {
            module.parse("<input>", text.as_bytes())?;
            let (triple, attributes) = (module.triple(), module.target_attributes());
            let Some(known) = plans.iter().find(|known| known.suits(settings, triple, &attributes)) else {
                return Ok((None, None));
            };
            Ok((Some(known), module.run_steps(known.native.get(), 0, false)?))
        })?;
        Ok(Some((Py::new(py, module)?, known.map(|known| known.plan.clone_ref(py)), pause)))
    }

    /// Call it before the plan has run on the module.
    fn add(
        &self,
        module: &Module,
        cpu: Option<String>,
        features: String,
        opt_level: u8,
        plan: Bound<PyAny>,
    ) -> PyResult<()> {
        let attributes = module.target_attributes().into_iter().map(|(cpu, features)| (cpu.into(), features.into()));
        let known = Known {
            cpu,
            features,
            opt_level,
            triple: module.triple().map(String::from),
            attributes: attributes.collect(),
            native: plan.getattr("native")?.extract()?,
            plan: plan.unbind(),
        };
        let mut plans = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let newer = std::iter::once(Arc::new(known)).chain(plans.iter().cloned()).take(MAX_PLANS).collect();
        // Dropping a plan may run Python, and with it another thread.
        let _older = std::mem::replace(&mut *plans, newer);
        drop(plans);
        Ok(())
    }
}
