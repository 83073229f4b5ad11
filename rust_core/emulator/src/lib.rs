//! Runs AMD GPU code objects on the CPU, from their bytes and descriptors alone.
//!
//! Workgroups run one after another, and their waves take turns. Whatever hardware would let pass in silence is
//! an error here, and whatever it leaves undefined is poison.

mod address_space;
mod arithmetic;
mod dispatch;
mod instructions;
mod memory;
mod processor;
mod program;
mod scoreboard;
mod wave;

use amdgpu_isa::Isa;
use amdgpu_object::CodeObject;

use dispatch::{BUFFER_ALIGN, Dispatch, IMAGE_ALIGN, Region};
pub use instructions::{Indexing, register_half};
use memory::{Memory, fill_with_poison};
pub use processor::RegisterCounts;
use processor::{Machine, Traits};
use program::{Program, Progress};
pub use program::{decode, describe};
use wave::{Shared, Status, Wave, fault};

/// How long a wave runs before the next has its turn.
const TURN: u64 = 1 << 14;
/// How often the caller is asked whether to go on. Starting a wave counts as `WAVE_START` steps.
const POLL_INTERVAL: u64 = 1 << 16;
const WAVE_START: u64 = 64;
/// Of code and variables. A damaged header must not exhaust the host's memory.
const LARGEST_IMAGE: u64 = 1 << 29;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The code object, or the launch, is not valid.
    #[error("{0}")]
    Launch(String),
    /// The kernel did something that it must not.
    #[error("{0}")]
    Fault(String),
    #[error("the launch was interrupted")]
    Interrupted,
}

#[derive(Debug, Clone)]
pub enum Argument {
    /// A pointer into one of the launch's buffers.
    Buffer {
        index: usize,
        offset: u64,
    },
    Bytes(Vec<u8>),
    Null,
}

#[derive(Debug, Clone)]
pub struct Buffer {
    /// For errors.
    pub name: String,
    pub bytes: Vec<u8>,
    pub writable: bool,
}

#[derive(Debug, Clone)]
pub struct Launch<'a> {
    pub kernel: &'a str,
    /// In workgroups.
    pub grid: [u32; 3],
    pub block: [u32; 3],
    /// In workgroups. One on its own is no cluster.
    pub cluster: [u32; 3],
    pub arguments: &'a [Argument],
    pub dynamic_lds: u32,
    /// Bytes for each lane, if the kernel has a dynamic stack.
    pub dynamic_stack: u32,
    /// The most instructions that the waves of one workgroup may run.
    pub step_limit: u64,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Counts {
    /// Run by all waves, less waits, nops and hints.
    pub instructions: u64,
    /// An estimate: each wave alone, with fixed issue costs and latencies, summed.
    pub cycles: u64,
}

/// Runs a kernel to its end, or until `interrupted`, which is asked now and then.
pub fn launch(
    isa: &Isa,
    code: &CodeObject,
    launch: &Launch,
    buffers: &mut [Buffer],
    interrupted: &mut dyn FnMut() -> bool,
) -> Result<Counts, Error> {
    let kernel = code.kernel(launch.kernel).map_err(|error| Error::Launch(error.0))?;
    let machine =
        Machine { isa, traits: Traits::new(isa, code.flags), registers: RegisterCounts::new(isa, &kernel.descriptor) };
    let dispatch = Dispatch::new(&machine, &kernel, launch).map_err(Error::Launch)?;

    if let Some(end) =
        code.segments.iter().map(|segment| segment.address + segment.size).find(|&end| end > LARGEST_IMAGE)
    {
        return Err(Error::Launch(format!("the loaded code object takes {end} bytes; the limit is {LARGEST_IMAGE}")));
    }
    let mut image = code.load(Region::Image.base()).map_err(|error| Error::Launch(error.0))?;
    // The last variable can be read as a whole dword.
    image.resize(image.len().next_multiple_of(4), 0);
    let (mut arguments, mut packet, mut queue) = (dispatch.arguments.clone(), dispatch.packet(), dispatch.queue());
    let writable = code.segments.iter().filter(|segment| segment.writable);
    let writable =
        writable.map(|segment| segment.address as usize..(segment.address + segment.size).next_multiple_of(4) as usize);
    let mut memory = Memory::default();
    memory.add("the code object".into(), IMAGE_ALIGN, &mut image, writable.collect());
    memory.add("the kernel's arguments".into(), BUFFER_ALIGN, &mut arguments, Vec::new());
    memory.add("the dispatch packet".into(), BUFFER_ALIGN, &mut packet, Vec::new());
    memory.add("the queue".into(), BUFFER_ALIGN, &mut queue, Vec::new());
    for buffer in buffers {
        let writable = buffer.writable.then_some(0..buffer.bytes.len());
        memory.add(buffer.name.clone(), BUFFER_ALIGN, &mut buffer.bytes, writable.into_iter().collect());
    }

    let mut run = Run {
        program: Program::new(&machine, code, Region::Image.base()),
        shared: Shared { memory, lds: vec![0; dispatch.lds_bytes.next_multiple_of(4) as usize], barriers_begun: 0 },
        progress: Progress::default(),
        next_poll: POLL_INTERVAL,
        interrupted,
    };
    let (mut waves, mut cycles, [width, height, depth]) = (dispatch.waves(), 0, launch.grid);
    for workgroup in (0..depth).flat_map(|z| (0..height).flat_map(move |y| (0..width).map(move |x| [x, y, z]))) {
        waves.iter_mut().enumerate().for_each(|(index, wave)| dispatch.start(wave, workgroup, index));
        run.workgroup(&mut waves, launch.step_limit).map_err(|stop| {
            let Some((index, fault)) = stop else { return Error::Interrupted };
            let lane = fault.lane.or_else(|| wave::lanes_of(waves[index].exec()).next()).unwrap_or(0);
            let ([x, y, z], instruction) = (workgroup, describe(isa, code, run.progress.address));
            Error::Fault(format!(
                "{instruction}, workgroup ({x}, {y}, {z}), wave {index}, lane {lane}: {}",
                fault.message
            ))
        })?;
        cycles += waves.iter().map(|wave| wave.scoreboard.clock).sum::<u64>();
    }
    Ok(Counts { instructions: run.progress.instructions, cycles })
}

struct Run<'a> {
    program: Program<'a>,
    shared: Shared<'a>,
    progress: Progress,
    next_poll: u64,
    interrupted: &'a mut dyn FnMut() -> bool,
}

/// The wave that faulted, or `None` for an interruption.
type Stop = Option<(usize, Box<wave::Fault>)>;

impl Run<'_> {
    fn workgroup(&mut self, waves: &mut [Wave], step_limit: u64) -> Result<(), Stop> {
        fill_with_poison(&mut self.shared.lds);
        self.shared.barriers_begun = 0;
        self.progress.steps += WAVE_START * waves.len() as u64;
        let last_step = self.progress.steps.saturating_add(step_limit);
        // A wave signals before it waits, so the one that is furthest behind can always go on.
        while let Some(passed) =
            waves.iter().filter(|wave| wave.status != Status::Ended).map(|wave| wave.barrier_signals).min()
        {
            for (index, wave) in waves.iter_mut().enumerate() {
                if wave.status == Status::Ended || (wave.status == Status::AtBarrier && wave.barrier_waits > passed) {
                    continue;
                }
                let turn = TURN.min(last_step.saturating_sub(self.progress.steps)).max(1);
                self.program
                    .run(wave, &mut self.shared, turn, &mut self.progress)
                    .map_err(|fault| Some((index, fault)))?;
                if wave.status == Status::Ended {
                    let clock = wave.scoreboard.clock;
                    wave.scoreboard.wait_for_all(&mut self.shared.lds);
                    wave.scoreboard.clock = clock;
                } else if self.progress.steps >= last_step {
                    return Err(Some((
                        index,
                        fault(None, format!("the workgroup has not ended within the step limit of {step_limit}")),
                    )));
                }
                if self.progress.steps >= self.next_poll {
                    self.next_poll = self.progress.steps + POLL_INTERVAL;
                    if (self.interrupted)() {
                        return Err(None);
                    }
                }
            }
        }
        Ok(())
    }
}
