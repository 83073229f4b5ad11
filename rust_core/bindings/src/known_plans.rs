//! Takes a text through the parser and the pipeline in one call. Python's own work counts in a small compile.

use std::sync::{Arc, Mutex, PoisonError};

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBytes, PyString};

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
    target_id: Py<PyAny>,
}

impl Known {
    fn suits(&self, settings: Settings, triple: Option<&str>, attributes: &[(&str, &str)]) -> bool {
        (self.cpu.as_deref(), &*self.features, self.opt_level) == settings
            && self.triple.as_deref() == triple
            && self.attributes.iter().map(|(cpu, features)| (&**cpu, &**features)).eq(attributes.iter().copied())
    }
}

#[pyclass(frozen, module = "amdgpu_cc._core")]
pub struct KnownPlans {
    /// Newest first. The lock is held only with the GIL, so that a fork never finds it taken.
    plans: Mutex<Arc<[Arc<Known>]>>,
    intrinsics: PyOnceLock<Py<Intrinsics>>,
    load_intrinsics: Py<PyAny>,
    /// Gives the plan for a module and settings.
    choose_plan: Py<PyAny>,
}

fn as_text<'a>(object: &'a Bound<PyAny>) -> Option<&'a str> {
    object.cast::<PyString>().ok()?.to_str().ok()
}

fn as_settings<'a>(cpu: &'a Bound<PyAny>, features: &'a Bound<PyAny>, level: &Bound<PyAny>) -> Option<Settings<'a>> {
    Some((if cpu.is_none() { None } else { Some(as_text(cpu)?) }, as_text(features)?, level.extract().ok()?))
}

/// The module, its target's ID, and its code object.
type Compiled<'py> = (Bound<'py, Module>, Py<PyAny>, Bound<'py, PyBytes>);

impl KnownPlans {
    #[cold]
    fn learn(&self, module: &Bound<Module>, settings: Settings) -> PyResult<Arc<Known>> {
        let (cpu, features, opt_level) = settings;
        let plan = self.choose_plan.bind(module.py()).call1((module, cpu, features, opt_level))?;
        let module = module.try_borrow()?;
        let attributes = module.target_attributes().into_iter().map(|(cpu, features)| (cpu.into(), features.into()));
        let known = Arc::new(Known {
            cpu: cpu.map(String::from),
            features: features.into(),
            opt_level,
            triple: module.triple().map(String::from),
            attributes: attributes.collect(),
            native: plan.getattr("native")?.extract()?,
            target_id: plan.getattr("target_id")?.unbind(),
            plan: plan.unbind(),
        });
        let mut plans = self.plans.lock().unwrap_or_else(PoisonError::into_inner);
        let newer = std::iter::once(&known).chain(plans.iter()).take(MAX_PLANS).cloned().collect();
        // Dropping a plan may run Python, and with it another thread.
        let _older = std::mem::replace(&mut *plans, newer);
        drop(plans);
        Ok(known)
    }
}

#[pymethods]
impl KnownPlans {
    #[new]
    fn new(load_intrinsics: Py<PyAny>, choose_plan: Py<PyAny>) -> KnownPlans {
        KnownPlans { plans: Mutex::default(), intrinsics: PyOnceLock::new(), load_intrinsics, choose_plan }
    }

    /// Leaves all but a text with plain settings to the caller.
    #[pyo3(signature = (ir, cpu, features, opt_level, /))]
    fn compile<'py>(
        &self,
        ir: &Bound<'py, PyAny>,
        cpu: &Bound<PyAny>,
        features: &Bound<PyAny>,
        opt_level: &Bound<PyAny>,
    ) -> PyResult<Option<Compiled<'py>>> {
        let (py, text) = (ir.py(), as_text(ir).filter(|text| !text.ends_with(".ll") && !text.ends_with(".bc")));
        let Some((text, settings)) = text.zip(as_settings(cpu, features, opt_level)) else { return Ok(None) };
        if self.intrinsics.get(py).is_none() {
            // Loading runs Python, which must not happen while other threads wait for the cell.
            let _ = self.intrinsics.set(py, self.load_intrinsics.bind(py).call0()?.extract()?);
        }
        let plans = self.plans.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let mut module = Module::new(self.intrinsics.get(py).expect("they have been loaded").get());
        let started = py.detach(|| {
            module.parse("<input>", text.as_bytes())?;
            let (triple, attributes) = (module.triple(), module.target_attributes());
            let known = plans.iter().find(|known| known.suits(settings, triple, &attributes));
            known.map(|known| module.run_steps(known.native.get(), 0, false).map(|pause| (known, pause))).transpose()
        })?;
        let (module, learned) = (Bound::new(py, module)?, &mut None);
        let known = match started {
            Some((known, None)) => known,
            Some((known, Some(pause))) => {
                known.plan.call_method1(py, intern!(py, "resume"), (&module, pause)).map(|_| known)?
            }
            None => {
                let known = &*learned.insert(self.learn(&module, settings)?);
                known.plan.call_method1(py, "run", (&module,)).map(|_| known)?
            }
        };
        let binary = PyBytes::new(py, module.try_borrow()?.unit.binary.as_deref().expect("the plan makes a binary"));
        Ok(Some((module, known.target_id.clone_ref(py), binary)))
    }
}
