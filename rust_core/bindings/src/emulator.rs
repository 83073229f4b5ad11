//! Launches on the emulator, and checks of code objects.

use amdgpu_checker::Rules;
use amdgpu_emulator::{Argument, Buffer, Error, Launch};
use amdgpu_object::{CodeObject, ObjectError};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::errors::guarded;
use crate::tables::{Instructions, thaw};

pyo3::import_exception!(amdgpu_cc.errors, CodeObjectError);
pyo3::import_exception!(amdgpu_cc.errors, LaunchError);
pyo3::import_exception!(amdgpu_cc.errors, KernelFault);

fn bad_object(error: ObjectError) -> PyErr {
    CodeObjectError::new_err(error.0)
}

fn without_panic<T>(stage: &str, work: impl FnOnce() -> T) -> PyResult<T> {
    guarded(stage, || Ok(work())).map_err(|error| CodeObjectError::new_err(error.message))
}

/// A kernel's name, its wave size, and the kind and size of each explicit argument.
type KernelSummary = (String, u32, Vec<(String, u32)>);

/// The ELF flags and the kernels.
#[pyfunction]
fn summarise_code_object(binary: &[u8]) -> PyResult<(u32, Vec<KernelSummary>)> {
    let code = CodeObject::parse(binary).map_err(bad_object)?;
    let kernels = code.metadata.kernels.iter().map(|metadata| {
        let wave_size = if code.kernel(&metadata.name)?.descriptor.wave32 { 32 } else { 64 };
        let explicit = metadata.args.iter().filter(|argument| !argument.is_hidden());
        Ok((
            metadata.name.clone(),
            wave_size,
            explicit.map(|argument| (argument.value_kind.to_string(), argument.size)).collect(),
        ))
    });
    Ok((code.flags, kernels.collect::<Result<_, _>>().map_err(bad_object)?))
}

#[derive(FromPyObject)]
enum GivenArgument {
    /// A buffer's index, and an offset into it.
    Pointer(usize, u64),
    Bytes(PyBackedBytes),
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Request {
    kernel: String,
    grid: [u32; 3],
    block: [u32; 3],
    cluster: [u32; 3],
    arguments: Vec<Option<GivenArgument>>,
    /// Each with its name, and whether it can be written.
    buffers: Vec<(String, PyBackedBytes, bool)>,
    dynamic_lds: u32,
    dynamic_stack: u32,
    step_limit: u64,
}

/// Gives the instructions, the cycles and what the buffers hold at the end.
#[pyfunction]
fn launch(
    py: Python,
    instructions: &Instructions,
    binary: &[u8],
    request: Request,
) -> PyResult<(u64, u64, Vec<Vec<u8>>)> {
    let code = CodeObject::parse(binary).map_err(bad_object)?;
    let argument = |given: &Option<GivenArgument>| match given {
        Some(GivenArgument::Pointer(index, offset)) => Argument::Buffer { index: *index, offset: *offset },
        Some(GivenArgument::Bytes(bytes)) => Argument::Bytes(bytes.to_vec()),
        None => Argument::Null,
    };
    let arguments: Vec<Argument> = request.arguments.iter().map(argument).collect();
    let buffer =
        |(name, bytes, writable): (String, PyBackedBytes, bool)| Buffer { name, bytes: bytes.to_vec(), writable };
    let mut buffers: Vec<Buffer> = request.buffers.into_iter().map(buffer).collect();
    let Request { kernel, grid, block, cluster, dynamic_lds, dynamic_stack, step_limit, .. } = request;
    let launch =
        Launch { kernel: &kernel, grid, block, cluster, arguments: &arguments, dynamic_lds, dynamic_stack, step_limit };
    let mut signal = Ok(());
    let outcome = py.detach(|| {
        let mut interrupted = || {
            signal = Python::attach(|py| py.check_signals());
            signal.is_err()
        };
        without_panic("the emulator", || {
            amdgpu_emulator::launch(&instructions.isa, &code, &launch, &mut buffers, &mut interrupted)
        })
    });
    signal?;
    match outcome? {
        Ok(counts) => {
            Ok((counts.instructions, counts.cycles, buffers.into_iter().map(|buffer| buffer.bytes).collect()))
        }
        Err(Error::Fault(message)) => Err(KernelFault::new_err(message)),
        Err(error) => Err(LaunchError::new_err(error.to_string())),
    }
}

/// The checker's rules for one target.
#[pyclass(frozen, module = "amdgpu_cc._core")]
struct Checker(Rules);

#[pymethods]
impl Checker {
    #[new]
    fn new(frozen: &[u8]) -> PyResult<Self> {
        thaw("checker's rules", frozen).map(Self)
    }

    /// Each finding's address, rule and message.
    fn check(
        &self,
        py: Python,
        instructions: &Instructions,
        binary: &[u8],
        kernels: Vec<String>,
    ) -> PyResult<Vec<(u64, String, String)>> {
        let code = CodeObject::parse(binary).map_err(bad_object)?;
        let kernels: Vec<_> =
            kernels.iter().map(|name| code.kernel(name)).collect::<Result<_, _>>().map_err(bad_object)?;
        let findings = py.detach(|| {
            without_panic("the checker", || amdgpu_checker::check(&instructions.isa, &self.0, &code, &kernels))
        })?;
        Ok(findings.into_iter().map(|finding| (finding.address, finding.rule, finding.message)).collect())
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Checker>()?;
    module.add_function(wrap_pyfunction!(launch, module)?)?;
    module.add_function(wrap_pyfunction!(summarise_code_object, module)?)
}
