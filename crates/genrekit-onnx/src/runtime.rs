//! Calls into rten.
//!
//! Each call gets threads of its own, which end with it. A rayon worker that waited for rten's
//! pool would start further files in the meantime, and lasting threads do not survive a fork.

use std::sync::{Arc, OnceLock};
use std::thread;

use genrekit_core::{Error, Result};
use ndarray::ArrayView2;
use rten::{LoadErrorKind, Model, ModelOptions, RunOptions, ThreadPool, Value, ValueView};
use rten_tensor::{AsView, Layout, Tensor};

/// WebAssembly has neither threads nor processes.
const HAS_THREADS: bool = !cfg!(target_family = "wasm");

/// Loading with optimization uses rten's global pool, whose threads exist only in the process that
/// started them.
fn has_global_pool() -> bool {
    static FIRST_PROCESS: OnceLock<u32> = OnceLock::new();
    !HAS_THREADS || *FIRST_PROCESS.get_or_init(std::process::id) == std::process::id()
}

fn on_own_thread<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    if !HAS_THREADS {
        return work();
    }
    thread::scope(|scope| scope.spawn(work).join()).map_err(|_| panicked())?
}

pub(crate) fn load(bytes: Vec<u8>) -> Result<Model> {
    on_own_thread(|| {
        let mut options = ModelOptions::with_all_ops();
        options.enable_optimization(has_global_pool()).load(bytes).map_err(|error| {
            match error.kind() {
                LoadErrorKind::OperatorInvalid => Error::Unsupported(error.to_string()),
                _ => Error::Malformed(format!("the graph cannot be loaded: {error}")),
            }
        })
    })
}

/// The whole numbers in each output that does not depend on the values of the inputs.
/// A forked process gets none.
pub(crate) fn constant_outputs(bytes: Vec<u8>) -> Result<Vec<Vec<i64>>> {
    if !has_global_pool() {
        return Ok(Vec::new());
    }
    let model = load(bytes)?;
    let numbers = |&id| match model.run(Vec::new(), &[id], None).ok()?.pop()? {
        Value::Int32Tensor(tensor) => Some(tensor.iter().copied().map(i64::from).collect()),
        _ => None,
    };
    on_own_thread(|| {
        Ok(rten::thread_pool().run(|| model.output_ids().iter().filter_map(numbers).collect()))
    })
}

/// An output of one run, with its shape.
pub(crate) type Values = (Vec<usize>, Vec<f32>);

/// Runs the model on each of `batches`, padded with zeros to `shape`, on up to `threads` threads.
/// One thread computes all of a batch, so the results do not depend on their number.
pub(crate) fn run(
    model: &Model,
    shape: &[usize],
    batches: &[ArrayView2<f32>],
    threads: usize,
) -> Result<Vec<Vec<Values>>> {
    let run_batch = |batch: &ArrayView2<f32>, options: RunOptions| -> Result<Vec<Values>> {
        let mut values = Vec::from_iter(batch.iter().copied());
        values.resize(shape.iter().product(), 0.0);
        let input = ValueView::from_shape(shape, &values[..]).map_err(|error| failed(&error))?;
        let inputs = Vec::from_iter(model.input_ids().first().map(|&id| (id, input.into())));
        let outputs = model.run(inputs, model.output_ids(), Some(options));
        let floats = |output: Value| {
            let tensor = Tensor::<f32>::try_from(output).map_err(|error| failed(&error))?;
            Ok((tensor.shape().to_vec(), tensor.into_data()))
        };
        outputs.map_err(|error| failed(&error))?.into_iter().map(floats).collect()
    };
    let run_part = |part: &[ArrayView2<f32>]| -> Result<Vec<_>> {
        let pool = Arc::new(ThreadPool::with_num_threads(1));
        let options = RunOptions::default().with_thread_pool(Some(pool.clone()));
        pool.run(|| part.iter().map(|batch| run_batch(batch, options.clone())).collect())
    };
    if !HAS_THREADS {
        return run_part(batches);
    }
    thread::scope(|scope| {
        let parts = batches.chunks(batches.len().div_ceil(threads).max(1));
        let running = Vec::from_iter(parts.map(|part| scope.spawn(|| run_part(part))));
        let joined = Vec::from_iter(running.into_iter().map(|part| part.join()));
        let mut results = Vec::with_capacity(batches.len());
        for part in joined {
            results.extend(part.map_err(|_| panicked())??);
        }
        Ok(results)
    })
}

fn failed(cause: &dyn std::fmt::Display) -> Error {
    Error::Malformed(format!("the graph cannot run: {cause}"))
}

fn panicked() -> Error {
    failed(&"its shapes or attributes contradict each other")
}
